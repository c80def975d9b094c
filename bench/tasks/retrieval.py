"""Retrieval: how near the top of its ranking are a query's true matches?"""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.statistics.query_scores import QueryScores
from bench.tasks.cases import Cases
from bench.tasks.ranked import CMC, Ranked
from bench.tasks.setup import Setup
from bench.tasks.task import Arrays, Curve, Measure, Task

_RANKS = (1, 5, 10)
_RECALL_TENTHS = np.arange(11)
# Ranks handled at a time: the temporaries stay in the processor's cache.
_BLOCK = 2**16

_PRECISION_MEASURES = {
    "map": Measure("mAP", "Precision at each true match, averaged over matches, then queries."),
    "map11": Measure(
        "mAP-11",
        "Best precision at or beyond recall 0, 0.1, ... 1, averaged over these, then queries.",
    ),
    "map_at_r": Measure(
        "MAP@R", "mAP in which a query's R true matches count only within the first R."
    ),
    "r_precision": Measure(
        "R-precision", "Share of a query's R true matches that are among the first R."
    ),
    "minp": Measure("mINP", "Precision at the last true match, averaged over queries."),
}


def _blocks(outcome: Ranked) -> Iterator[tuple[Array, Array, Array, Array, Array]]:
    """Matched queries, where their ranks start, how many they have, the ranks, the precisions."""
    offsets = outcome.offsets.astype(np.int64, copy=False)
    matched = np.flatnonzero(offsets[1:] > offsets[:-1])
    cuts = np.flatnonzero(np.diff(offsets[matched] // _BLOCK)) + 1
    for queries in np.split(matched, cuts) if len(matched) else ():
        begin = offsets[queries[0]]
        starts, counts = offsets[queries] - begin, offsets[queries + 1] - offsets[queries]
        ranks = outcome.ranks[begin : offsets[queries[-1] + 1]]
        precision = np.arange(1.0, len(ranks) + 1)
        precision -= np.repeat(starts.astype(float), counts)
        precision /= ranks
        yield queries, starts, counts, ranks, precision


def _interpolated(starts: Array, counts: Array, precision: Array) -> Array:
    # In integers, because 3 / 10 >= 3 * 0.1 is false in floats.
    needed = np.maximum(-(-counts[:, None] * _RECALL_TENTHS // 10), 1)
    peaks = np.maximum.reduceat(precision, (starts[:, None] + needed - 1).ravel())
    return np.maximum.accumulate(peaks.reshape(-1, 11)[:, ::-1], axis=1)[:, ::-1]


def precision_recall(outcomes: Sequence[Ranked], person: Array) -> pd.DataFrame:
    """The best ``precision`` at or beyond each tenth of ``recall``, over the matched queries."""
    if outcomes[0].depth is not None:
        return pd.DataFrame({"recall": [], "precision": []})
    by_query = ([_interpolated(s, c, p) for _, s, c, _, p in _blocks(one)] for one in outcomes)
    curves = [np.concatenate(blocks).mean(axis=0) for blocks in by_query]
    return pd.DataFrame({"recall": _RECALL_TENTHS / 10, "precision": np.mean(curves, axis=0)})


_PRECISION_RECALL = Curve(
    "Precision and recall down each ranking", "Recall", "Interpolated precision", precision_recall
)


class Retrieval(Task[Ranked]):
    name = "retrieval"
    outcome = Ranked
    main = "map"
    leading = ("rank1", "rank10", "map11")
    curves: ClassVar = {"cmc": CMC, "precision_recall": _PRECISION_RECALL}
    divisible = True
    with_failures = ("rank1", "map")

    def measures(self, ranks: Iterable[int] = ()) -> dict[str, Measure]:
        found = {}
        for k in sorted({*_RANKS, *ranks}):
            where = "ranked first" if k == 1 else f"among the first {k}"
            found[f"rank{k}"] = Measure(f"Rank-{k}", f"Share of queries with a true match {where}.")
        return found | _PRECISION_MEASURES

    def run(self, setup: Setup) -> Ranked:
        return Ranked.found(setup, setup.search())

    def scores(self, outcome: Ranked, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        cutoffs, first = sorted({*_RANKS, *ranks}), outcome.first_match
        values = np.zeros((len(cutoffs) + len(_PRECISION_MEASURES), len(first)))
        values[: len(cutoffs)] = (first > 0) & (first <= np.array(cutoffs)[:, None])
        for queries, starts, counts, places, precision in _blocks(outcome):
            early = places <= np.repeat(counts.astype(places.dtype), counts)
            values[len(cutoffs) :, queries] = (
                np.add.reduceat(precision, starts) / counts,
                _interpolated(starts, counts, precision).mean(axis=1),
                np.add.reduceat(precision * early, starts) / counts,
                np.add.reduceat(early, starts, dtype=np.int32) / counts,
                precision[starts + counts - 1],
            )
        if outcome.depth is not None:
            values[np.searchsorted(cutoffs, outcome.depth, side="right") :] = np.nan
        names, rivals = tuple(self.measures(cutoffs)), outcome.nearest_wrong_person(person)
        return QueryScores(names, outcome.queries, values, (first > 0).astype(float), rivals)

    def cases(self, outcome: Ranked, faces: Arrays, threshold: float | None) -> Cases:
        first = outcome.first_match
        each = {"genuine": first > 0, "wrong": first > 1, "distance": outcome.distances[:, 0]}
        return Cases.of("rank1_error", outcome.first_answers, faces["person"], **each)

    def chance(self, outcome: Ranked, person: Array, searched: int, measure: str) -> float:
        matches = np.diff(outcome.offsets)
        matches = matches[matches > 0]
        if measure != self.main:  # rank-1
            return float(np.mean(matches / searched))
        # The expected average precision of a random order, in closed form.
        harmonic = np.sum(1 / np.arange(1, searched + 1))
        expected = matches - 1 + harmonic / searched * (searched - matches)
        return float(np.mean(expected / (searched - 1))) if searched > 1 else 1.0
