"""Pairs: is each pair of a list one person? A fold is judged at a threshold set on others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.arrays import Array, looked_up, marked
from bench.comparisons.listed import Comparisons, pair_distances
from bench.errors import InputError, UndefinedError
from bench.protocols.pair_folds import HELD, PairSplit
from bench.protocols.split import Split
from bench.statistics.query_scores import QueryScores
from bench.tasks.cases import Cases
from bench.tasks.setup import Setup
from bench.tasks.tally import FALSE_ACCEPT_RATES, PairTask, Tally, tally_fields
from bench.tasks.task import Arrays, Measure

if TYPE_CHECKING:
    from bench.data.faces import Faces

_ACCURACY = Measure(
    "Accuracy", "Share of pairs judged rightly, each fold at the threshold that is best on others."
)
# Once one kind has more of the pairs than this, accuracy mostly rewards always naming that kind.
_MOST_OF_A_KIND = 0.6
# Of a longer list, only the genuine pairs, the errors and this share of the impostors are kept.
_MOST_KEPT, _NEAREST_SHARE = 10**6, 0.01
# So many pairs for each genuine one are sorted at first, in the search for a threshold.
_NEAR_PAIRS = 4
_PER_PAIR = ("sides", "same", "fold", "distance", "limit", "group")


@dataclass(frozen=True, eq=False, kw_only=True)
class Paired(Tally):
    """A tally, with the pairs that were scored: ``PairSplit``'s fields, and their distance."""

    sides: Array
    same: Array
    fold: Array
    distance: Array
    limit: Array  # the threshold of the pair's fold
    group: Array | None = None
    # For a fold that was fitted apart, the middle and spread of the held pairs' distances.
    scale: Array | None = None
    fold_sizes: Array | None = None  # if only some of the pairs are kept

    def per_pair(self) -> dict[str, Array]:
        return {name: values for name in _PER_PAIR if (values := getattr(self, name)) is not None}

    def fold_accuracies(self) -> Array:
        sizes = np.bincount(self.fold) if self.fold_sizes is None else self.fold_sizes
        wrong = (self.distance <= self.limit) != self.same
        right = sizes - np.bincount(self.fold[wrong], minlength=len(sizes))
        return right[sizes > 0] / sizes[sizes > 0]

    def for_keeping(self) -> Paired:
        """Without the far impostors of a long list, which the tally has counted."""
        if len(self.same) <= _MOST_KEPT:
            return self
        genuine, impostors = self.pair_totals
        reach = _reach(self.distance, genuine + int(_NEAREST_SHARE * impostors) + 1)
        reach = max(reach, float(self.groups.get("threshold", reach)))
        kept = np.flatnonzero(self.same | (self.distance <= reach) | (self.distance <= self.limit))
        pairs: dict[str, Any] = {name: own[..., kept] for name, own in self.per_pair().items()}
        return replace(self, **pairs, fold_sizes=np.bincount(self.fold))


def _reach(distances: Array, count: int) -> float:
    """The distance within which so many of them lie."""
    return float(np.partition(distances, count - 1)[count - 1])


def paired(
    pairs: dict[str, Any], person: Array, threshold: float | None, threads: int = 1
) -> Paired:
    """The outcome from the fields that it has for each pair."""
    same, distance = pairs["same"], pairs["distance"]
    queries = np.flatnonzero(marked(pairs["sides"], len(person)))
    asking = np.searchsorted(queries, pairs["sides"][0][same])
    people = looked_up(person, pairs["sides"])
    found = Comparisons.of_pairs(distance, same, people, pairs.get("group"))
    del people
    fields = tally_fields(found, found.labels, threshold, threads, (asking, len(queries)))
    accepted = distance <= pairs["limit"]
    hits, falsely = asking[accepted[same]], accepted[~same]
    alarms = np.concatenate([owner[falsely] for owner in found.impostors.owners])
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
    parts = [one.per_pair() for one in folds]
    pairs = {name: np.concatenate([part[name] for part in parts], -1) for name in parts[0]}
    own_middle, own_spread = np.repeat(scales, [len(one.same) for one in folds], axis=0).T
    for name in ("distance", "limit"):
        pairs[name] = (pairs[name] - own_middle) * (spread / own_spread) + middle
    return paired(pairs, person, threshold).for_keeping()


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


def _fold_limits(split: PairSplit, distance: Array) -> Array:
    """By scored fold, its threshold. Only the nearest pairs need sorting: once the impostors
    among them outnumber all genuine pairs, any farther threshold does worse than accepting none."""
    genuine, limits = int(split.same.sum()), np.full(max(split.scored) + 1, np.nan)
    count, left = _NEAR_PAIRS * max(genuine, 1), [*split.scored]
    while left:
        is_all = count >= len(distance)
        near = np.flatnonzero(distance <= (np.inf if is_all else _reach(distance, count)))
        near = near[np.argsort(distance[near])]
        for fold in [*left]:
            others = near[split.for_threshold(fold, near)]
            if is_all or np.count_nonzero(~split.same[others]) > genuine:
                limits[fold] = best_threshold(distance[others], split.same[others])
                left.remove(fold)
        count *= _NEAR_PAIRS
    return limits


class Pairs(PairTask[Paired]):
    name = "pairs"
    outcome = Paired
    measured = {"accuracy": _ACCURACY} | PairTask.measured
    main = "accuracy"
    leading = ("auc", "eer", "tar_at_0.01")
    with_failures = ("accuracy",)

    def ranked_by(self, outcomes: Sequence[Paired]) -> str:
        return task_for_list(outcomes[0].same).main

    def run(self, setup: Setup) -> Paired:
        if setup.stages.searcher or setup.stages.reranks:
            raise UndefinedError("a pair is judged on its own, with no searcher or re-ranker")
        split = setup.split
        assert isinstance(split, PairSplit)
        if len(split.scored) == 1:  # a fit's: its other folds are only there to validate on
            split = split.only(np.isin(split.fold, [*split.scored, HELD]))
        space, place = setup.search().space, np.zeros(len(setup.faces), np.int32)
        place[space.query_rows] = np.arange(len(space.query_rows))
        measure = partial(pair_distances, space.distance, space.queries, threads=setup.threads)
        distance = measure(looked_up(place, split.sides))
        limits, held, scale = _fold_limits(split, distance), split.fold == HELD, None
        if held.any():
            scale = _scale(distance[held], split.same[held])
            split, distance = split.only(~held), distance[~held]
        if split.same.all() or not split.same.any():
            raise UndefinedError("a learned step needs both kinds of pair in every fold")
        pairs = {"sides": split.sides.astype(np.int32, copy=False), "same": split.same}
        pairs |= {"fold": split.fold, "distance": distance, "limit": looked_up(limits, split.fold)}
        pairs |= {} if split.group is None else {"group": split.group}
        outcome = paired(pairs, setup.faces.person, setup.threshold, setup.threads)
        return outcome.for_keeping() if scale is None else replace(outcome, scale=scale)

    def scores(self, outcome: Paired, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        scores, folds = super().scores(outcome, person), outcome.fold_accuracies()
        error = folds.std(ddof=1) / np.sqrt(len(folds)) if len(folds) > 1 else np.nan
        limit = np.median(outcome.limit)
        columns = {"accuracy_se": float(error), "accuracy_threshold": float(limit)}
        return replace(scores, thresholds=columns | scores.thresholds)

    def cases(self, outcome: Paired, faces: Arrays, threshold: float | None) -> Cases:
        same, limit = outcome.same, outcome.limit if threshold is None else np.array(threshold)
        wrong = (outcome.distance <= limit) != same
        totals = np.array([np.sum(wrong & same), np.sum(wrong & ~same), outcome.pair_totals[1]])
        each = {"genuine": same, "wrong": wrong, "distance": outcome.distance, "threshold": limit}
        return Cases.of("fnmr", outcome.sides, faces["person"], totals, **each)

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
        if not all(split.keeps_apart):
            where = "the other folds, although these hold many of its people"
        elif not split.shares_people:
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
