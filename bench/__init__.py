"""Which representation and which distance find the right face best, by how much, at what cost?

The names below are the whole public interface; the modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.api import (
        audit,
        calibrate,
        compare,
        export,
        fit,
        inspect,
        load,
        load_pipeline,
        methods,
        prepare,
        run,
        search,
        write_report,
    )
    from bench.data.faces import Faces
    from bench.errors import (
        Caution,
        DataCaution,
        InputError,
        LeakCaution,
        MethodCaution,
        SampleCaution,
        SelectionCaution,
        UndefinedError,
    )
    from bench.protocols.split import Split
    from bench.registry import detector, metric, protocol, representation

__all__ = [
    "Caution",
    "DataCaution",
    "Faces",
    "InputError",
    "LeakCaution",
    "MethodCaution",
    "SampleCaution",
    "SelectionCaution",
    "Split",
    "UndefinedError",
    "audit",
    "calibrate",
    "compare",
    "detector",
    "export",
    "fit",
    "inspect",
    "load",
    "load_pipeline",
    "methods",
    "metric",
    "prepare",
    "protocol",
    "representation",
    "run",
    "search",
    "write_report",
]

_HOMES = {
    "Faces": "data.faces",
    "Split": "protocols.split",
    **{name: "errors" for name in __all__ if name.endswith(("Error", "Caution"))},
    **dict.fromkeys(("detector", "metric", "protocol", "representation"), "registry"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for the numerical libraries.
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
    return getattr(import_module(f"bench.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
