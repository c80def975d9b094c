"""What a metric or a representation is worth on average: often clear where single cells are not."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bench.results.deciding import deciding
from bench.results.run import Run
from bench.results.standings import boards
from bench.statistics.estimates import ALPHA

COLUMNS = (
    *("dataset", "protocol", "task", "measure", "kind", "name", "against", "cells"),
    *("effect", "effect_low", "effect_high", "verdict"),
)
# The one that the others are set against, if it was run; otherwise the one with the most cells.
_PLAIN = {"representation": "raw", "metric": "l2"}


def effects(run: Run, cells: list[int] | None = None) -> pd.DataFrame:
    """A row for each representation and metric of one board, or of all, the most helpful first.

    ``effect`` is the mean change in the measure when it takes the place of ``against``, over the
    ``cells`` that have both. Its 95 % interval is paired by person, and holds for that row alone.
    """
    rows = [
        row
        for board in ([cells] if cells else boards(run))
        for kind in _PLAIN
        for _, row in sorted(_effects(run, board, kind), key=lambda found: -found[0])
    ]
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _effects(run: Run, board: list[int], kind: str) -> Iterator[tuple[float, dict[str, Any]]]:
    [other] = _PLAIN.keys() - {kind}
    places: dict[str, dict[str, int]] = defaultdict(dict)
    specs = {}
    for place, number in sorted(enumerate(board), key=lambda pair: pair[1]):
        cell = run.manifest.cells[number]
        places[getattr(cell, kind)][getattr(cell, other)] = place
        specs[getattr(cell, kind)] = getattr(cell, f"{kind}_spec")
    against = max(places, key=lambda name: (specs[name] == _PLAIN[kind], len(places[name])))
    judged = deciding(run, board)
    rivals, measure = judged.rivals, judged.name
    for name, own in places.items():
        partners = own.keys() & places[against]
        if name == against or not partners:
            continue
        weights = np.zeros(len(board))
        weights[[own[partner] for partner in partners]] = 1 / len(partners)
        weights[[places[against][partner] for partner in partners]] = -1 / len(partners)
        gain, error = rivals.contrast(weights)
        half = stdtrit(rivals.freedom, 1 - ALPHA / 2) * max(error, rivals.resolution)
        effect = rivals.sign * gain
        verdict = "no clear difference" if abs(gain) <= half else "better" if gain > 0 else "worse"
        where = (run.manifest.data.name, cell.protocol, cell.task, measure)
        found = (kind, name, against, len(partners), effect, effect - half, effect + half, verdict)
        yield gain, dict(zip(COLUMNS, (*where, *found), strict=True))
