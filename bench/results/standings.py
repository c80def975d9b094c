"""Where each cell stands among its rivals: its rank, its gap to the best, and which to use."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from bench.results.deciding import deciding
from bench.results.manifest import Cell
from bench.results.run import Run
from bench.results.scores import once_per_run
from bench.statistics.best_set import best_set
from bench.statistics.estimates import ALPHA
from bench.statistics.paired import against_best
from bench.tasks.task import Measure

# Unless a margin is stated, a cheaper pipeline may add this share to the best one's error.
_ADDED_ERROR = 0.1
# Savings count from these factors on, and in time from so many seconds: less is timing noise.
_SMALLER, _FASTER, _LEAST_SECONDS = 1.5, 2, 0.2


@dataclass(frozen=True)
class Standing:
    """A scored cell among its rivals; docs/verdict.md explains the fields that are columns.

    Attributes:
        score, low, high: The measure that it is ``ranked_by``, with its 95 % interval.
        merit: That score, turned so that higher is better.
        margin: How far behind the truly best a pipeline may be, and still do.
        failed: The share of attempts that it gave no answer to.
    """

    cell: int
    pipeline: str
    ranked_by: str
    measure: Measure
    score: float
    low: float
    high: float
    merit: float
    chance: float
    rank: int
    best: bool
    ties_best: bool
    p_value: float
    gap_low: float
    gap_high: float
    margin: float
    failed: float
    recommended: bool

    @property
    def is_behind(self) -> bool:
        """Shown not to be the best, and not shown to be near enough."""
        return not self.ties_best and self.gap_high > self.margin


@dataclass(frozen=True)
class Cost:
    """What the searcher holds for a face, or else its features as float32; and its times."""

    bytes_per_face: float
    seconds: float
    query_seconds: float

    @classmethod
    def of(cls, cell: Cell) -> Self:
        return cls(
            max(t.bytes_per_face or 4 * t.feature_size for t in cell.trials),
            fmean(t.feature_seconds + t.fit_seconds + t.query_seconds for t in cell.trials),
            fmean(t.query_seconds for t in cell.trials),
        )

    def is_smaller(self, other: Self) -> bool:
        return 0 < _SMALLER * self.bytes_per_face <= other.bytes_per_face

    def is_cheaper(self, other: Self) -> bool:
        """Clearly smaller or faster, and not clearly the worse in the other way."""
        faster = _is_less(self.seconds, other.seconds) - _is_less(other.seconds, self.seconds)
        return faster + self.is_smaller(other) - other.is_smaller(self) > 0

    def undercuts(self, other: Self) -> bool:
        """Smaller or quicker to answer a query, and the worse in neither."""
        if self.bytes_per_face == other.bytes_per_face:
            return _is_less(self.query_seconds, other.query_seconds)
        slower = _is_less(other.query_seconds, self.query_seconds)
        return self.bytes_per_face < other.bytes_per_face and not slower


def _is_less(seconds: float, others: float) -> bool:
    return _FASTER * seconds <= others and others - seconds >= _LEAST_SECONDS


def boards(run: Run) -> list[list[int]]:
    """The scored cells that share a protocol and a task."""
    found = defaultdict(list)
    for index, cell in enumerate(run.manifest.cells):
        if cell.status == "ok":
            found[cell.protocol, cell.task].append(index)
    return list(found.values())


def standings(run: Run, cells: Iterable[int]) -> list[Standing]:
    """Those of one board's cells, the best first."""
    return _every_standing(run)[min(cells)]


@once_per_run
def _every_standing(run: Run) -> dict[int, list[Standing]]:
    return {cells[0]: _standings(run, cells) for cells in boards(run)}


def _standings(run: Run, cells: list[int]) -> list[Standing]:
    judged = deciding(run, cells)
    rivals, found = judged.rivals, best_set(judged.rivals)
    # Equal scores from different ranks can differ in their last bit.
    merits = judged.measure.merit(rivals.sign * rivals.values).round(12)
    ranks = len(cells) + 1 - np.searchsorted(np.sort(merits), merits, side="right")
    order = np.lexsort((judged.failed, ranks)).tolist()
    best, margin = order[0], run.manifest.margin
    margin = _ADDED_ERROR * float(1 - merits[best]) if margin is None else margin
    if run.manifest.comparison == "holm":  # the first format keeps the tests that it stored
        p_values = against_best(judged.estimates, best, judged.name)
        holds = p_values >= ALPHA
        found = replace(found, holds=holds, p_values=p_values, gap_low=found.gap_low * ~holds)
    pick = None
    if rivals.beats(best, rivals.sign * judged.chance):
        costs = [Cost.of(run.manifest.cells[cell]) for cell in cells]
        fit = [k for k in order if ranks[k] == 1 or found.gap_high[k] <= margin]
        pick = _cheapest(costs, ranks.tolist(), fit)
    return [
        Standing(
            cells[k],
            run.manifest.cells[cells[k]].pipeline,
            judged.name,
            judged.measure,
            score=float(judged.estimates[k].values[0]),
            low=float(low[0]),
            high=float(high[0]),
            merit=float(merits[k]),
            chance=judged.chance,
            rank=int(ranks[k]),
            best=k == best,
            ties_best=bool(found.holds[k]),
            p_value=float(found.p_values[k]),
            gap_low=float(found.gap_low[k]),
            gap_high=float(found.gap_high[k]),
            margin=margin,
            failed=judged.failed[k],
            recommended=k == pick,
        )
        for k in order
        for low, high in [judged.estimates[k].intervals()]
    ]


def _cheapest(costs: list[Cost], ranks: list[int], fit: list[int]) -> int:
    """Going down those that would do, one takes over only if it is clearly cheaper."""
    first, *others = (
        k
        for k in fit
        if not any(
            r <= ranks[k] and c.undercuts(costs[k]) for r, c in zip(ranks, costs, strict=True)
        )
    )
    pick = first
    for k in others:
        if costs[k].is_cheaper(costs[pick]) and costs[k].is_cheaper(costs[first]):
            pick = k
    return pick
