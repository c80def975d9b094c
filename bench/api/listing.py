"""What is registered."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.plugins import load_plugins
from bench.registry import Component, components


def methods(plugins: Sequence[str | Path] = ()) -> pd.DataFrame:
    """Every representation, metric and protocol, with its arguments and their defaults."""
    load_plugins(plugins)
    return pd.DataFrame(
        {
            "kind": component.kind,
            "role": component.role,
            "name": component.name,
            "signature": component.signature,
            "needs": _needs(component),
            "summary": component.summary,
        }
        for component in components()
    )


def _needs(component: Component) -> str:
    needs = {
        "images": component.images,
        "training faces": component.learned,
        "non-negative features": component.non_negative,
        f"the [{component.extra and component.extra[0]}] extra": component.extra,
    }
    return ", ".join(need for need, applies in needs.items() if applies)
