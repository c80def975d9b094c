"""Pairs: is each pair of a list one person? A fold is judged at a threshold set on others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.arrays import Array
from bench.comparisons.listed import Comparisons, pair_distances
from bench.errors import InputError, UndefinedError
from bench.protocols.pair_folds import HELD, PairSplit
from bench.protocols.split import Split
from bench.statistics.query_scores import QueryScores
from bench.tasks.setup import Setup
from bench.tasks.tally import FALSE_ACCEPT_RATES, PairTask, Tally, tally_fields
from bench.tasks.task import Measure

if TYPE_CHECKING:
    from bench.data.faces import Faces

_ACCURACY = Measure(
    "Accuracy", "Share of pairs judged rightly, each fold at the threshold that is best on others."
)
# Once one kind has more of the pairs than this, accuracy mostly rewards always naming that kind.
_MOST_OF_A_KIND = 0.6


@dataclass(frozen=True, eq=False, kw_only=True)
class Paired(Tally):
    """A tally, with every pair that was scored: the fields of ``PairSplit``, and its distance."""

    sides: Array
    same: Array
    fold: Array
    distance: Array
    limit: Array  # the threshold of the pair's fold
    group: Array | None = None
    # For a fold that was fitted apart, the middle and spread of the held pairs' distances.
    scale: Array | None = None

    def fold_accuracies(self) -> Array:
        sizes, right = np.bincount(self.fold), (self.distance <= self.limit) == self.same
        return np.bincount(self.fold, right)[sizes > 0] / sizes[sizes > 0]


def paired(pairs: dict[str, Any], person: Array, threshold: float | None) -> Paired:
    """The outcome from the fields that it has for each pair."""
    same, distance = pairs["same"], pairs["distance"]
    queries, position = np.unique(pairs["sides"], return_inverse=True)
    position = position.reshape(2, -1)
    found = Comparisons.of_pairs(distance, same, person[pairs["sides"]], pairs.get("group"))
    fields = tally_fields(found, found.labels, threshold, queries=(position[0, same], len(queries)))
    accepted = distance <= pairs["limit"]
    hits = position[0, accepted & same]
    alarms = np.array(found.impostors.owners)[:, accepted[~same]].ravel()
    outcome = Paired(queries=queries, **fields, **pairs)
    outcome.query_accepted["accuracy"] = np.bincount(hits, minlength=len(queries))
    outcome.person_accepted["accuracy"] = np.bincount(alarms, minlength=len(found.labels))
    outcome.exact["accuracy"] = np.array(outcome.fold_accuracies().mean())
    return outcome


def joined(folds: Sequence[Paired], person: Array, threshold: float | None) -> Paired:
    """One outcome from those of folds that were fitted apart.

    Each fit has units of its own, so its distances are brought to the folds' average scale.
    """
    scales = np.array([one.scale for one in folds])
    middle, spread = scales.mean(axis=0)
    names = ("sides", "same", "fold", "distance", "limit", "group")
    kept = [name for name in names if getattr(folds[0], name) is not None]
    pairs = {name: np.concatenate([getattr(one, name) for one in folds], -1) for name in kept}
    own_middle, own_spread = np.repeat(scales, [len(one.same) for one in folds], axis=0).T
    for name in ("distance", "limit"):
        pairs[name] = (pairs[name] - own_middle) * (spread / own_spread) + middle
    return paired(pairs, person, threshold)


def _scale(distances: Array, same: Array) -> Array:
    """Their mean and standard deviation, were both kinds of pair equally common."""
    weights = np.where(same, 1 / same.sum(), 1 / np.sum(~same)) * np.isfinite(distances)
    distances = np.where(weights > 0, distances, 0)
    middle = np.average(distances, weights=weights)
    return np.array([middle, np.sqrt(np.average((distances - middle) ** 2, weights=weights)) or 1])


def best_threshold(distances: Array, same: Array) -> float:
    """For ascending distances, the middle of the first gap at which the most are judged rightly."""
    edges = np.concatenate([[-np.inf], distances, [np.inf]])
    gaps = np.flatnonzero(edges[:-1] < edges[1:])
    gap = gaps[np.argmax(np.append(0, np.cumsum(2 * same.astype(np.int64) - 1))[gaps])]
    low, high = edges[gap], edges[gap + 1]
    middle = low / 2 + high / 2 if np.isfinite(high) else low
    return float(middle if middle < high else low)


class Pairs(PairTask[Paired]):
    name = "pairs"
    outcome = Paired
    measured = {"accuracy": _ACCURACY} | PairTask.measured
    main = "accuracy"
    leading = ("auc", "eer", "tar_at_0.01")

    def ranked_by(self, outcomes: Sequence[Paired]) -> str:
        return task_for_list(outcomes[0].same).main

    def run(self, setup: Setup) -> Paired:
        if setup.stages.searcher or setup.stages.reranks:
            raise UndefinedError("a pair is judged on its own, with no searcher or re-ranker")
        split = setup.split
        assert isinstance(split, PairSplit)
        measured = np.flatnonzero(np.isin(split.fold, [*split.scored, HELD]))
        distance, limit = np.full((2, len(split.same)), np.nan)
        space = setup.search().space
        sides = np.searchsorted(space.query_rows, split.sides[:, measured])
        distance[measured] = pair_distances(space.distance, space.queries, sides)
        order = measured[np.argsort(distance[measured])]
        for fold in split.scored:
            others = order[split.for_threshold(fold)[order]]
            limit[split.fold == fold] = best_threshold(distance[others], split.same[others])
        pairs = {"sides": split.sides.astype(np.int32), "same": split.same, "fold": split.fold}
        pairs |= {"distance": distance, "limit": limit}
        pairs |= {} if split.group is None else {"group": split.group}
        scored = np.isin(split.fold, split.scored)
        if split.same[scored].all() or not split.same[scored].any():
            raise UndefinedError("a learned step needs both kinds of pair in every fold")
        kept = {name: values[..., scored] for name, values in pairs.items()}
        held = split.fold == HELD
        scale = _scale(distance[held], split.same[held]) if held.any() else None
        return replace(paired(kept, setup.faces.person, setup.threshold), scale=scale)

    def scores(self, outcome: Paired, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        scores, folds = super().scores(outcome, person), outcome.fold_accuracies()
        error = folds.std(ddof=1) / np.sqrt(len(folds)) if len(folds) > 1 else np.nan
        limit = np.median(outcome.limit)
        columns = {"accuracy_se": float(error), "accuracy_threshold": float(limit)}
        return replace(scores, thresholds=columns | scores.thresholds)

    def chance(self, outcome: Paired, person: Array, searched: int, measure: str) -> float:
        """With random distances, the best threshold calls every pair of the commoner kind."""
        if measure != "accuracy":
            return FALSE_ACCEPT_RATES.get(measure, 0.5)
        return float(outcome.pair_totals.max() / outcome.pair_totals.sum())

    def check(self, faces: Faces, split: Split) -> None:
        if not isinstance(split, PairSplit):
            raise InputError("The task 'pairs' needs a list of them: give --pairs FILE.")

    def describe(self, faces: Faces, splits: Sequence[Split]) -> str:
        split = splits[0]
        assert isinstance(split, PairSplit)
        tests = [split.fold == fold for fold in split.scored]
        thresholds = [split.for_threshold(fold) for fold in split.scored]
        apart = [split.apart_from(tested) for tested in tests]
        if any((used & ~free).any() for used, free in zip(thresholds, apart, strict=True)):
            where = "the other folds, although these hold many of its people"
        elif all((tested | free).all() for tested, free in zip(tests, apart, strict=True)):
            where = "the other folds, which hold none of its people"
        else:
            where = "the other folds' pairs of other people"
        rule = (
            f"Each fold is judged at the threshold that is best on {where}. A pipeline that learns "
            "is fitted without the people of this fold and the next, and takes its threshold from "
            "the next."
        )
        return " ".join([split.remarks[0], rule, *split.remarks[1:]])

    def validation_splits(self, faces: Faces, split: Split, seed: int) -> list[Split]:
        assert isinstance(split, PairSplit)
        if (validation := split.for_validation()) is None:
            raise UndefinedError("the list has too few pairs of training people to validate on")
        return [validation]


class _Lopsided(Pairs):
    main = "eer"


def task_for_list(same: Array) -> Pairs:
    """Its main measure ranks the pipelines on this list, and tunes them on any part of it."""
    return _Lopsided() if np.bincount(same).max() > _MOST_OF_A_KIND * len(same) else Pairs()
