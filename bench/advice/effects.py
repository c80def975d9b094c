"""What a metric or a representation is worth on average: often clear where single cells are not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bench.results.conditions import Condition

COLUMNS = (
    *("dataset", "protocol", "task", "measure", "kind", "name", "against", "cells"),
    *("effect", "effect_low", "effect_high", "verdict"),
)
# The one that the others are set against, if it was run; otherwise the one with the most cells.
_PLAIN = {"representation": "raw", "metric": "l2"}


def effects(conditions: Iterable[Condition]) -> pd.DataFrame:
    """A row for each representation and metric of each condition, the most helpful first.

    ``effect`` is the mean change in the measure when it takes the place of ``against``, over the
    ``cells`` that have both. Its 95 % interval is paired by person, and holds for that row alone.
    """
    rows = [row for one in conditions for kind in _PLAIN for row in _effects(one, kind)]
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _effects(condition: Condition, kind: str) -> Iterator[tuple[object, ...]]:
    [other], rivals = _PLAIN.keys() - {kind}, condition.rivals
    places: dict[str, dict[str, int]] = defaultdict(dict)
    specs, found = {}, []
    for place, row in enumerate(sorted(condition.rows, key=lambda row: row.cell)):
        places[getattr(row, kind)][getattr(row, other)] = place
        specs[getattr(row, kind)] = getattr(row, f"{kind}_spec")
    against = max(places, key=lambda name: (specs[name] == _PLAIN[kind], len(places[name])))
    for name, own in places.items():
        if name != against and (partners := own.keys() & places[against]):
            weights = np.zeros(len(condition.rows))
            weights[[own[partner] for partner in partners]] = 1 / len(partners)
            weights[[places[against][partner] for partner in partners]] = -1 / len(partners)
            found.append((name, len(partners), rivals.difference(weights)))
    where = row.dataset, row.protocol, row.task, row.ranked_by
    for name, cells, gain in sorted(found, key=lambda one: -one[2].value):
        verdict = "better" if gain.low > 0 else "worse" if gain.high < 0 else "no clear difference"
        low, high = sorted(rivals.sign * end for end in (gain.low, gain.high))
        yield *where, kind, name, against, cells, rivals.sign * gain.value, low, high, verdict
