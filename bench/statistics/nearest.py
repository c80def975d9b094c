"""The chance that the nearest of ``size`` other people lies within a threshold.

Up to the number of people in the sample this is measured, as an exact mean over every choice of
``size`` of them. Beyond it, it is forecast. As the crowd grows, each quantile of the nearest
distance falls; the forecast continues the fall that was measured over the last eightfold growth.
It does so quantile by quantile, because people who attract matches close in at their own pace.
Two laws bracket how a tail thins out: a power of the distance, and a normal curve. The estimate
lies midway between them, and the band spans both as well as the sampling error.
"""

import bisect
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, expit, ndtri

from bench.arrays import Array

# With fewer people, an eighth of them is no crowd to start from.
FEWEST_TO_FORECAST = 20
_GROWTH = 8
_HANDFUL = 10
_LEVELS = expit(np.linspace(-12, 7, 381))
_GRID_POINTS = 120
_EXACT_RANKS, _RANK_STEP = 32, 1.08


class Band(NamedTuple):
    """An estimate and the interval around it."""

    estimate: float
    low: float
    high: float


UNKNOWN = Band(np.nan, np.nan, np.nan)


def kept_ranks(others: int) -> Array:
    """The ranks, from 1, at which a row keeps its distances: all the first, then ever fewer."""
    steps = np.arange(np.log(max(others / _EXACT_RANKS, 1)) / np.log(_RANK_STEP) + 1)
    ranks = np.append(np.arange(1, _EXACT_RANKS), np.ceil(_EXACT_RANKS * _RANK_STEP**steps))
    return np.unique(np.minimum(ranks, others)).astype(int)


@dataclass(frozen=True, eq=False)
class Nearest:
    """Each person's distances to ``others`` other people, in one or more rounds."""

    # (rounds, people, kept ranks). Forecasts are linear in these, so give logarithms if possible.
    distances: Array
    others: int
    confidence: float

    def rate(self, threshold: float, size: int) -> Band:
        if size <= self.others:
            return Band(*self._measured([threshold], size)[:, 0].tolist())
        estimate, low, high = (
            float(np.interp(threshold, quantiles, _LEVELS, left=0, right=1))
            for quantiles in self._forecast(size)
        )
        # Whatever the tail does, a larger crowd holds a match at least as often.
        reached = self.rate(threshold, self.others)
        estimate = max(estimate, reached.estimate)
        low, high = min(max(low, reached.low), estimate), max(high, reached.high, estimate)
        return Band(estimate, low, high)

    def first_beyond(self, rate: float, size: int) -> float:
        """The lowest threshold at which the band passes ``rate``; -inf if it always does."""
        if self.rate(-np.inf, size).high > rate:
            return -np.inf
        within, ascending = min(size, self.others), self._ascending[0]

        def high(threshold: float) -> float:
            return self.rate(threshold, within).high

        # The answer is nearly always among the first few, which are also the quickest to count.
        stop = min(self.others, len(ascending))
        stop = stop if high(ascending[stop - 1]) > rate else len(ascending)
        place = bisect.bisect(ascending, rate, hi=stop, key=high)
        found = float(ascending[min(place, len(ascending) - 1)])
        forecast = np.interp(rate, _LEVELS, self._forecast(size)[2]) if size > within else np.inf
        return min(found, float(forecast))

    @cached_property
    def _ascending(self) -> tuple[Array, Array]:
        """All the distances, and the search that each belongs to."""
        order = np.argsort(self.distances, axis=None)
        return self.distances.take(order), np.floor_divide(order, self.distances.shape[2], order)

    def _measured(self, thresholds: ArrayLike, size: int) -> Array:
        """At each of some ascending thresholds: the estimate, and its band's low and high edge."""
        (rounds, people, _), (ascending, search) = self.distances.shape, self._ascending
        steps = np.split(search, np.searchsorted(ascending, thresholds, "right"))[:-1]
        counts = np.cumsum([np.bincount(step, minlength=rounds * people) for step in steps], axis=0)
        by_person = _chances(self.others, size)[counts].reshape(-1, rounds, people).mean(axis=1)
        share = size / self.others
        # A person sways the rate twice, as seeker and as sought. In a small crowd the two effects
        # are one, which doubles the deviation; in the whole crowd, matches come in mutual pairs.
        return mean_and_band(by_person, self.confidence, 4 - 2 * share, unseen=2 * share)

    @cached_property
    def _quantiles(self) -> tuple[Array, Array]:
        """At each level: the whole crowd's three quantiles, and their fall from an eighth's."""
        ranks = kept_ranks(self.others)
        shares = expit(np.linspace(-10, 7, _GRID_POINTS))
        columns = np.minimum(np.searchsorted(ranks, [1, _GROWTH, 8 * _GROWTH]), len(ranks) - 1)
        grid = np.unique(np.quantile(self.distances[..., columns], shares, axis=(0, 1)))
        pieces = np.array_split(grid, len(grid) * self.distances[..., 0].size // 2**16 + 1)
        whole, part = (
            np.hstack([self._measured(piece, size) for piece in pieces if len(piece)])
            for size in (self.others, self._part)
        )
        curves = np.maximum.accumulate([*whole, part[0]], axis=1)
        estimate, low, high, start = (np.interp(_LEVELS, curve, grid) for curve in curves)
        # Levels that fewer than a handful of people reach are continued, not read off.
        thin = min(_HANDFUL / self.distances.shape[1], 0.5)
        bottom, top = np.searchsorted(_LEVELS, [thin, 1 - thin])
        pace = (start[bottom] - estimate[bottom]) / np.log(self.others / self._part)
        further = pace * np.log(_LEVELS[:bottom] / _LEVELS[bottom])
        estimate[:bottom], start[:bottom] = estimate[bottom] + further, start[bottom] + further
        quantiles = np.array([estimate, low, high])
        falls = np.maximum(start - quantiles, 0)
        falls[:, top:] = falls[:, [top]]
        return quantiles, falls

    @property
    def _part(self) -> int:
        return max(self.others // _GROWTH, 1)

    def _forecast(self, size: int) -> Array:
        quantiles, falls = self._quantiles
        sizes = np.array([self._part, self.others, size])[:, None]
        per_pair = -np.expm1(np.log1p(-_LEVELS) / sizes)
        power, normal = ((c - b) / (b - a) for a, b, c in (np.log(per_pair), ndtri(per_pair)))
        onward = np.array([(power + normal) / 2, normal, power])
        estimate, low, high = quantiles - onward * falls
        # Noise can put quantiles out of order; each edge of the band is mended outwards.
        outwards = np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])[::-1]
        return np.array([np.sort(estimate), *outwards])


@lru_cache(maxsize=64)
def _chances(others: int, size: int) -> Array:
    """By how many of the kept ranks match: that ``size`` of the others hold a match."""
    missed = np.cumprod(np.maximum(1 - size / np.arange(others, 0, -1), 0))
    ranks = kept_ranks(others)
    return np.append(0, 1 - missed[(ranks + np.append(ranks[1:] - 1, others)) // 2 - 1])


def mean_and_band(
    values: Array, confidence: float, inflation: float = 1, unseen: float = 1
) -> Array:
    """The mean of each person's share in [0, 1], with Clopper and Pearson's interval.

    The number of trials is as many as the variance between people, times ``inflation``, is worth.
    ``unseen`` is how many people's worth of errors one event that the sample missed would bring.
    """
    people, mean = values.shape[-1], np.minimum(values.mean(axis=-1), 1)
    variance = inflation * values.var(axis=-1) * people + unseen**2
    trials = people * (people * mean * (1 - mean) + unseen) / variance
    events, tail = mean * trials, (1 - confidence) / 2
    low = betaincinv(np.maximum(events, 1e-9), trials - events + 1, tail)
    high = betaincinv(events + 1, np.maximum(trials - events, 1e-9), 1 - tail)
    return np.array([mean, np.minimum(low, mean), np.maximum(high, mean)])


def people_needed(rate: float, size: int, confidence: float) -> int:
    """The fewest people among whom no match at all keeps the band under ``rate``."""
    trials = np.log((1 - confidence) / 2) / np.log1p(-rate)
    return int(np.ceil(min(2 * trials, 0.5 + np.sqrt(0.25 + 2 * trials * size))))
