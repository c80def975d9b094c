"""Grouping: do the test faces fall into their people, when nobody says how many those are?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.protocols.pair_folds import PairSplit
from bench.protocols.split import Split
from bench.statistics.partitions import Partition
from bench.statistics.query_scores import QueryScores
from bench.tasks.setup import Setup
from bench.tasks.task import Curve, Measure, Outcome, Task

if TYPE_CHECKING:
    from bench.data.faces import Faces

# With more faces, the curve ends just past a stated threshold: the merges above it cost the most.
_WHOLE_CURVE, _PAST = 20_000, 0.1
_POINTS = 50
# Of the thresholds this near the peak, the middle one is chosen. Those within _GOOD are reported.
_EQUAL, _GOOD = 0.002, 0.01
_PAIRS = "Of the pairs of faces that {}, the share that {}."
_MEASURES = {
    "bcubed_f": Measure("BCubed F", "The harmonic mean of BCubed precision and recall."),
    "bcubed_precision": Measure(
        "BCubed precision", "For the average face, the share of its group that is the same person."
    ),
    "bcubed_recall": Measure(
        "BCubed recall", "For the average face, the share of its person's faces in its group."
    ),
    "pairwise_f": Measure("Pairwise F", "The harmonic mean of pairwise precision and recall."),
    "pairwise_precision": Measure("Pairwise precision", _PAIRS.format("share a group", "match")),
    "pairwise_recall": Measure("Pairwise recall", _PAIRS.format("match", "share a group")),
    "split_people": Measure(
        "People split", "Of the people with several faces, the share in several groups.", False
    ),
    "mixed_groups": Measure(
        "Groups mixed", "Of the groups of several faces, the share with several people.", False
    ),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Grouped(Outcome):
    """Each face's group at the ``threshold``, and the BCubed F at each of the ``tried``."""

    clusters: Array
    threshold: Array
    tried: Array
    tried_f: Array

    def partition(self, person: Array) -> Partition:
        return Partition(person[self.queries], self.clusters)


def _mean_curve(outcomes: Sequence[Grouped], points: int) -> tuple[Array, Array]:
    tried = np.concatenate([one.tried for one in outcomes])
    thresholds = np.linspace(tried.min(), tried.max(), points)
    curves = [np.interp(thresholds, one.tried, one.tried_f) for one in outcomes]
    return thresholds, np.mean(curves, axis=0)


def _rounded(threshold: float, digits: int) -> float:
    return float(f"{threshold:.{digits}g}")


def _against_threshold(outcomes: Sequence[Grouped], person: Array) -> pd.DataFrame:
    return pd.DataFrame(
        dict(zip(("distance", "bcubed_f"), _mean_curve(outcomes, 200), strict=True))
    )


class Grouping(Task[Grouped]):
    name = "grouping"
    outcome = Grouped
    measured = _MEASURES
    main = "bcubed_f"
    leading = ("pairwise_f", "split_people", "mixed_groups")
    curves: ClassVar = {
        "f_by_threshold": Curve(
            "BCubed F against the threshold", "Threshold", "BCubed F", _against_threshold, "log"
        )
    }
    role = "grouper"
    with_failures = ("bcubed_f",)
    chooses = "threshold"
    baseline = "leaving every face alone", "leaving every face alone scores"

    def rows(self, split: Split) -> tuple[Array, Array]:
        if isinstance(split, PairSplit):
            raise UndefinedError("grouping takes labelled faces, not a list of pairs")
        tested = np.setdiff1d(np.union1d(split.query, split.gallery), split.train)
        return tested, tested

    def tuning_splits(self, faces: Faces, split: Split, seed: int, fits: bool) -> list[Split]:
        """As many faces at once as can be spared, since a small library allows more distance."""
        known = (
            split.train if split.validation is None else np.union1d(split.train, split.validation)
        )
        tested, _ = self.rows(split)
        if not len(known):
            raise UndefinedError(
                "a threshold is chosen on training faces, and this protocol has none: state one, "
                "as in threshold=0.5, or use --protocol disjoint"
            )
        if fits:
            return self.validation_splits(faces, replace(split, gallery=tested), seed)
        if not 1 < len(np.unique(faces.person[known])) < len(known):
            raise UndefinedError("the training side has too few people or photos to validate on")
        return [replace(split, train=known[:0], query=known, gallery=known, validation=None)]

    def run(self, setup: Setup) -> Grouped:
        """With no threshold yet, which happens on validation faces only, all are left alone."""
        from bench.metrics.fitting import build, space

        assert setup.stages.decision is not None
        rows, features = self.rows(setup.split), setup.queries
        grouper, person = build(setup.stages.decision, features, setup.seed), setup.faces.person
        faces, notes = space(setup.stages, features, features, rows, setup.seed, setup.threads)
        setup.notes += notes
        stated = [] if grouper.threshold is None else [float(grouper.threshold)]
        limits = [t + _PAST * abs(t) for t in stated if len(features) > _WHOLE_CURVE]
        tree = grouper.hierarchy(faces, min(limits, default=None))
        # Evenly spread, and also as the merges are, which a few outliers cannot stretch.
        heights, shares = np.r_[tree.height, stated, limits], np.linspace(0, 1, _POINTS)
        heights = heights if len(heights) else np.zeros(1)
        even = heights.min() + shares * np.ptp(heights)
        tried = np.unique(np.r_[even, np.quantile(heights, shares), stated])
        found = [Partition(person[rows[0]], tree.cut(t)).totals().measures() for t in tried]
        return Grouped(
            queries=rows[0],
            clusters=tree.cut(*stated) if stated else np.arange(len(features)),
            threshold=np.array(min(stated, default=np.nan)),
            tried=tried,
            tried_f=np.array([measures[self.main] for measures in found]),
        )

    def choose(self, outcomes: Sequence[Grouped]) -> tuple[float, float]:
        thresholds, curve = _mean_curve(outcomes, 2000)
        best = np.flatnonzero(curve >= curve.max() - _EQUAL)
        middle = best[len(best) // 2]
        return float(curve[middle]), _rounded(thresholds[middle], 4)

    def scores(self, outcome: Grouped, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        scores = outcome.partition(person).scores(outcome.queries)
        return replace(scores, thresholds={f"{self.main}_threshold": float(outcome.threshold)})

    def chance(self, outcome: Grouped, person: Array, searched: int, measure: str) -> float:
        alone = replace(outcome, clusters=np.arange(len(outcome.queries)))
        return float(alone.partition(person).totals().measures()[measure])

    def remarks(self, outcomes: Sequence[Grouped], person: Array) -> list[str]:
        counts = np.mean([one.partition(person).totals() for one in outcomes], axis=0)
        people, split, groups, mixed = (f"{count:,.0f}" for count in counts[-4:])
        thresholds, curve = _mean_curve(outcomes, 2000)
        low, high = thresholds[curve >= curve.max() - _GOOD][[0, -1]]
        threshold = float(np.mean([one.threshold for one in outcomes]))
        return [
            f"At the threshold {_rounded(threshold, 4):g}, {split} of the "
            f"{people} people with several faces are split, and {mixed} of the {groups} groups of "
            f"several faces mix people{', in the average trial' * (len(outcomes) > 1)}.",
            f"On these faces, thresholds from {_rounded(low, 3):g} to {_rounded(high, 3):g}"
            f"{' or more' * int(high == thresholds[-1])} come within {_GOOD} of the best.",
        ]
