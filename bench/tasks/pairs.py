"""Pairs: is each pair of a list one person? A fold is judged at a threshold set on others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array
from bench.comparisons.listed import Side
from bench.errors import InputError, UndefinedError
from bench.metrics.space import Space
from bench.protocols.pair_folds import HELD, PairSplit
from bench.protocols.split import Split
from bench.statistics.query_scores import QueryScores
from bench.tasks.listed import tally_fields
from bench.tasks.setup import Setup
from bench.tasks.tally import CURVES, FALSE_ACCEPT_RATES, MEASURES, Tally, tally_scores
from bench.tasks.task import Measure, Task

if TYPE_CHECKING:
    from bench.data.faces import Faces

_ACCURACY = Measure(
    "Accuracy", "Share of pairs judged rightly, each fold at the threshold that is best on others."
)
# Pairs measured by one call of a distance that only gives whole matrices.
_AT_ONCE = 16
_BATCH_VALUES = 2**17


@dataclass(frozen=True, eq=False, kw_only=True)
class Paired(Tally):
    """A tally, with every pair that was scored.

    Attributes:
        sides, same, fold, group: As in :class:`bench.protocols.pair_folds.PairSplit`.
        distance, limit: Each pair's distance, and the threshold of its fold.
        scale: For a fold that was fitted apart, the middle and spread of the held pairs' distances.
    """

    sides: Array
    same: Array
    fold: Array
    distance: Array
    limit: Array
    group: Array | None = None
    scale: Array | None = None

    def fold_accuracies(self) -> Array:
        return _fold_accuracies(self.fold, (self.distance <= self.limit) == self.same)


def _fold_accuracies(fold: Array, right: Array) -> Array:
    sizes = np.bincount(fold)
    return np.bincount(fold, right)[sizes > 0] / sizes[sizes > 0]


def paired(pairs: dict[str, Array], person: Array, threshold: float | None) -> Paired:
    """The outcome from the fields that it has for each pair."""
    same, distance = pairs["same"], pairs["distance"]
    queries, position = np.unique(pairs["sides"], return_inverse=True)
    position = position.reshape(2, -1)
    people, who = np.unique(person[queries], return_inverse=True)
    names = None
    groups: list[Array | None] = [None, None]
    if "group" in pairs:
        names, group = np.unique(pairs["group"], return_inverse=True)
        groups = [group[same], group[~same]]
    genuine = Side(distance[same], (position[0, same],), groups[0])
    impostors = Side(distance[~same], tuple(who[position[:, ~same]]), groups[1])
    fields = tally_fields(genuine, impostors, person[queries], names, threshold)
    accepted = distance <= pairs["limit"]
    hits, alarms = position[0, accepted & same], who[position[:, accepted & ~same]].ravel()
    fields["query_accepted"]["accuracy"] = np.bincount(hits, minlength=len(queries))
    fields["person_accepted"]["accuracy"] = np.bincount(alarms, minlength=len(people))
    fields["exact"]["accuracy"] = np.array(_fold_accuracies(pairs["fold"], accepted == same).mean())
    fields.update(pairs)
    return Paired(queries=queries, **fields)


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


def _distances(space: Space, sides: Array) -> Array:
    from bench.ranking.exact.blocks import checked_distances, is_built_in

    first, second = np.searchsorted(space.query_rows, sides)
    distance, rows, found = space.distance, space.queries, np.empty(len(first))
    if is_built_in(distance):
        from bench.metrics.fixed.kernels.pair_values import reduce_ranges

        distance.check(rows, rows)
        step = max(1, _BATCH_VALUES // rows.shape[1])
        for start in range(0, len(first), step):
            a, b = (distance.embed(rows[side[start : start + step]]) for side in (first, second))
            own = np.arange(len(a), dtype=np.int64)
            reduce_ranges(int(distance.reduction), a, b, own, own + 1, 0 * own, found[start:])
        return distance.finish(found)
    for start in range(0, len(first), _AT_ONCE):
        a, b = (rows[side[start : start + _AT_ONCE]] for side in (first, second))
        found[start : start + _AT_ONCE] = checked_distances(distance, a, b, _AT_ONCE).diagonal()
    return found


class Pairs(Task[Paired]):
    name = "pairs"
    outcome = Paired
    main = "accuracy"
    leading = ("auc", "eer", "tar_at_0.01")
    curves = MappingProxyType(CURVES)

    def measures(self, ranks: Iterable[int] = ()) -> dict[str, Measure]:
        return {"accuracy": _ACCURACY} | MEASURES

    def run(self, setup: Setup) -> Paired:
        if setup.stages.searcher or setup.stages.reranks:
            raise UndefinedError("a pair is judged on its own, with no searcher or re-ranker")
        split = setup.split
        assert isinstance(split, PairSplit)
        measured = np.flatnonzero(np.isin(split.fold, [*split.scored, HELD]))
        distance, limit = np.full((2, len(split.same)), np.nan)
        distance[measured] = _distances(setup.search().space, split.sides[:, measured])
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
        outcome, held = paired(kept, setup.faces.person, setup.threshold), split.fold == HELD
        return replace(
            outcome, scale=_scale(distance[held], split.same[held]) if held.any() else None
        )

    def scores(self, outcome: Paired, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        scores, folds = tally_scores(outcome, person), outcome.fold_accuracies()
        error = folds.std(ddof=1) / np.sqrt(len(folds)) if len(folds) > 1 else np.nan
        limit = np.median(outcome.limit)
        columns = {"accuracy_se": float(error), "accuracy_threshold": float(limit)}
        return replace(scores, thresholds=columns | scores.thresholds)

    def chance(self, outcome: Paired, person: Array, searched: int, measure: str) -> float:
        """With random distances, the best threshold calls every pair of the commoner kind."""
        if measure != "accuracy":
            return FALSE_ACCEPT_RATES.get(measure, 0.5)
        return float(outcome.pair_totals.max() / outcome.pair_totals.sum())

    def group_counts(
        self, outcome: Paired, faces: Mapping[str, Array], threshold: float | None
    ) -> dict[str, Array]:
        return outcome.groups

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
