"""The equal error rate with every person weighing the same.

Pairs grow as the square of a person's photos, so among all pairs a few people can outweigh the
rest. Here both error rates are found for each person, and averaged over people.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array
from bench.statistics.query_scores import FalseAlarms, QueryScores
from bench.tasks.tally import Tally
from bench.tasks.task import BY_PERSON

if TYPE_CHECKING:
    from bench.ranking.exact.pairs import PairCounts

EER_BY_PERSON = f"eer{BY_PERSON}"
# Thresholds tried between the two sides of the crossing; each costs a sum over the genuine pairs.
_TRIED = 12
# The curve's slope is taken from this factor below the rate to as far above.
_SPAN = 3


def equal_error_fields(pairs: PairCounts, tally: Tally, query_people: Array) -> dict[str, Array]:
    """There, each query's ``missed`` pairs, each person's rate of ``alarms``; the ``slope``."""
    who, asked = np.searchsorted(pairs.people, query_people), tally.query_genuine
    own = np.bincount(who, asked)
    weights = 1 / np.maximum(own[who], 1) / np.count_nonzero(own)
    # People's false accepts are known at a grid, and follow everyone's between its values.
    genuine, within = pairs.genuine, pairs.impostors_within
    counts = np.append(0, within[np.searchsorted(genuine, pairs.grid)])
    alarms = np.pad(pairs.person_within, ((0, 0), (1, 0))) / pairs.person_impostors.clip(1)[:, None]
    rates = alarms.mean(axis=0)
    # The rates cross between the usual threshold, and where false accepts reach its false rejects.
    usual = np.searchsorted(genuine, tally.pair_thresholds["eer"])
    rejects = weights @ (asked - tally.query_accepted["eer"])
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


def person_scores(tally: Tally, stored: dict[str, Array], person: Array) -> QueryScores:
    """From what :func:`equal_error_fields` gave."""
    _, who, photos = np.unique(person[tally.queries], return_inverse=True, return_counts=True)
    asked, attempts, slope = tally.query_genuine, tally.person_impostors, stored["slope"]
    # A person sways the rate through their own, and as the other face in everyone else's pairs.
    shares = 1 / len(photos) + attempts / tally.pair_totals[1] - attempts / attempts.sum()
    gains = np.array([[1], [slope]]) / (1 + slope)
    return QueryScores(
        (EER_BY_PERSON,),
        tally.queries,
        stored["missed"][None] / np.maximum(asked, 1),
        asked / np.bincount(who, asked).clip(1)[who],
        false_alarms=FalseAlarms((shares / photos)[who], stored["alarms"][None, who], *gains),
    )
