"""Verification: is this pair of faces one person? A pair is accepted up to a distance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.protocols.groups import groupings
from bench.ranking.searcher import Search
from bench.statistics.query_scores import FalseAlarms, QueryScores
from bench.statistics.staircase import Staircase
from bench.tasks import tally
from bench.tasks.cases import Cases
from bench.tasks.ranked import CMC, Ranked
from bench.tasks.setup import Setup
from bench.tasks.tally import PairTask, Tally, by_measure
from bench.tasks.task import BY_PERSON, Arrays

if TYPE_CHECKING:
    from bench.ranking.exact.pairs import PairCounts

_AUC_MARKS = 2048
EER_BY_PERSON = f"eer{BY_PERSON}"
# Thresholds tried between the two sides of the crossing; each costs a sum over the genuine pairs.
_TRIED = 12
# The curve's slope is taken from this factor below the rate to as far above.
_SPAN = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Verified(Ranked, Tally):
    """The queries' rankings, and the tally of all their pairs."""

    # From the third format on, at the equal error rate with every person weighing the same: each
    # query's "missed" pairs, each person's rate of "alarms", and the curve's "slope".
    by_person: dict[str, Array] = field(default_factory=dict)
    # Likewise, the pairs that ``examining.all_pairs.kept_cases`` gives.
    cases: dict[str, Array] = field(default_factory=dict)

    def person_scores(self, person: Array) -> QueryScores:
        _, who, photos = np.unique(person[self.queries], return_inverse=True, return_counts=True)
        asked, attempts, slope = self.query_genuine, self.person_impostors, self.by_person["slope"]
        # A person sways the rate through their own, and as the other face in everyone else's pairs.
        shares = 1 / len(photos) + attempts / self.pair_totals[1] - attempts / attempts.sum()
        alarms, gains = self.by_person["alarms"][None, who], np.array([[1], [slope]]) / (1 + slope)
        raised = FalseAlarms((shares / photos)[who], alarms, *gains)
        missed = self.by_person["missed"][None] / np.maximum(asked, 1)
        weights = asked / np.bincount(who, asked).clip(1)[who]
        return QueryScores((EER_BY_PERSON,), self.queries, missed, weights, false_alarms=raised)


def verify(search: Search, ranked: Ranked) -> tuple[Verified, float]:
    """Count every pair of the search. Also gives the threshold that groups share by default."""
    from bench.ranking.exact.pairs import pair_counts

    pairs = pair_counts(search)
    genuine = pairs.genuine
    if not (len(genuine) and pairs.impostors):
        raise UndefinedError("verification needs pairs of one person and pairs of two")
    stairs = Staircase(genuine, pairs.impostors_below, pairs.impostors_within, pairs.impostors)
    _, limits, nearby = tally.operating_points(stairs)

    # For the AUC's interval, a pair's place among the impostors is read from a thinned ROC.
    marks = np.arange(len(genuine) - 1, -1, -(len(genuine) // _AUC_MARKS + 1))[::-1]
    farther = 1 - (stairs.below[marks] + stairs.within[marks]) / (2 * stairs.impostors)
    limits = np.append(np.inf, limits)[:, None]
    edges = genuine[marks[:-1]]
    *counts, placed = pairs.sum_by_query(
        lambda found: np.vstack([found <= limits, farther[np.searchsorted(edges, found)]])
    )
    asked, *accepted = np.array(counts, np.int32)
    alarms = pairs.person_within[:, np.searchsorted(pairs.grid, nearby)].T
    # Each grid value stands for the genuine pairs that are nearest to it in their order.
    reached = np.searchsorted(genuine, pairs.grid, side="right") / len(genuine)
    shares = np.diff(np.concatenate([[0], (reached[:-1] + reached[1:]) / 2, [1]]))
    outcome = Verified(
        **vars(ranked),
        **tally.roc_fields(stairs),
        query_genuine=asked,
        query_accepted=by_measure(accepted) | {"auc": placed},
        person_impostors=pairs.person_impostors,
        person_accepted=by_measure(alarms) | {"auc": pairs.person_within @ shares},
    )
    by_person = _by_person(pairs, outcome, search.query_people)
    return replace(outcome, by_person=by_person), tally.shared_threshold(stairs)


def _by_person(pairs: PairCounts, kept: Tally, query_people: Array) -> dict[str, Array]:
    """Pairs grow as the square of a person's photos, so both rates are averaged over people."""
    who, asked = np.searchsorted(pairs.people, query_people), kept.query_genuine
    own = np.bincount(who, asked)
    weights = 1 / np.maximum(own[who], 1) / np.count_nonzero(own)
    # People's false accepts are known at a grid, and follow everyone's between its values.
    genuine, within = pairs.genuine, pairs.impostors_within
    counts = np.append(0, within[np.searchsorted(genuine, pairs.grid)])
    alarms = np.pad(pairs.person_within, ((0, 0), (1, 0))) / pairs.person_impostors.clip(1)[:, None]
    rates = alarms.mean(axis=0)
    # The rates cross between the usual threshold, and where false accepts reach its false rejects.
    usual = np.searchsorted(genuine, kept.pair_thresholds["eer"])
    rejects = weights @ (asked - kept.query_accepted["eer"])
    ends = np.interp(rejects * np.array([1, 1 / _SPAN, _SPAN]), rates, counts)
    reached, *wide = np.searchsorted(within, ends.astype(np.int64) + 1)
    between = np.linspace(min(usual, reached) - 1, max(usual, reached), _TRIED).astype(np.int64)
    tried = np.union1d(between, wide).clip(max=len(genuine) - 1)
    limits = np.where(tried < 0, -np.inf, genuine[tried])  # before the first, nothing is accepted
    missed = pairs.sum_by_query(lambda found: found > limits[:, None])
    to_grid = _blend(within[tried] * (tried >= 0), counts)
    fmr, fnmr = to_grid @ rates, missed @ weights
    [mix] = _blend(np.zeros(1), fmr - fnmr)
    # Such curves are nearly straight against the logarithm of the rate.
    least, rate = 0.5 / pairs.impostors, mix @ fmr
    span = np.log((fmr[-1] + 2 * least) / (fmr[0] + least)) * (rate + least)
    slope = np.array((fnmr[0] - fnmr[-1]) / span)
    return {"missed": mix @ missed, "alarms": alarms @ (mix @ to_grid), "slope": slope}


def _blend(values: Array, ascending: Array) -> Array:
    """A row for each value, of the weights that interpolate it among ``ascending``."""
    places = np.arange(len(ascending))
    return np.maximum(1 - abs(places - np.interp(values, ascending, places)[:, None]), 0)


class Verification(PairTask[Verified]):
    name = "verification"
    outcome = Verified
    leading = ("tar_at_0.01",)
    curves = PairTask.curves | {"cmc": CMC}
    verb = "are paired with"

    def ranked_by(self, outcomes: Sequence[Verified]) -> str:
        uneven = any(one.by_person and np.ptp(one.person_impostors) for one in outcomes)
        return EER_BY_PERSON if uneven else self.main

    def run(self, setup: Setup) -> Verified:
        from bench.tasks.examining.all_pairs import group_counts, kept_cases

        if setup.stages.searcher:
            raise UndefinedError("verification compares every pair, so it takes no searcher")
        search, faces = setup.search(), setup.faces
        outcome, usual = verify(search, Ranked.found(setup, search))
        if not setup.examines:
            return outcome
        limit = usual if setup.threshold is None else setup.threshold
        groups = groupings(faces)
        counts = group_counts(search, groups, faces.person, limit) if groups else {}
        return replace(outcome, groups=counts, cases=kept_cases(search, outcome, limit))

    def cases(self, outcome: Verified, faces: Arrays, threshold: float | None) -> Cases | None:
        if not (kept := outcome.cases):
            return None
        first, second = faces["person"][kept["photos"]]
        return Cases.of("fnmr", person=faces["person"], genuine=first == second, **kept)
