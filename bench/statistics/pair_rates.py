"""Bounds on the rate of an event between two people, from some or all pairs of a sample.

Pairs that share a person are not independent trials, so the total is treated as a U-statistic: its
variance comes from how unevenly the events fall on people. A sample that happens to lack the most
prone people understates the total and its variance at once. So, as in Fay and Feuer's (1997) gamma
interval for weighted counts, the bound allows for what was not seen: one more pair of people, each
as prone as the worst in the sample.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from bench.arrays import Array
from bench.statistics.nearest import Band

_UNSEEN_PEOPLE = 2


class RunningRate:
    """The rate over pairs of people before any event, and after each one."""

    def __init__(self, first: Array, second: Array, weights: Array, met: Array) -> None:
        """Events between ``first < second``, in order. A pair's weights add up to at most 1.

        ``met`` says for each person with how many others they are paired.
        """
        pairs, totals, both = float(met.sum()) / 2, np.cumsum(weights), np.repeat(weights, 2)
        people, rates = np.column_stack([first, second]).ravel(), totals / pairs
        of_person = _running_sums(people, both)
        of_pair = _running_sums(first.astype(np.int64) * len(met) + second, weights)
        # The squares of each person's sum less what the rate would give them, multiplied out.
        between_people = _running_squares(of_person, both)[1::2] + rates**2 * np.sum(met**2)
        between_people -= 2 * rates * np.cumsum(both * met[people])[1::2]
        between_pairs = _running_squares(of_pair, weights) - totals**2 / pairs
        # Each pair's own noise is in the sums of both its people, and must count once.
        variances = np.maximum(between_people - between_pairs, between_pairs)
        worst = np.maximum.accumulate(of_person)[1::2]  # the most that one person has gathered
        steps = (np.append(0.0, values) for values in (totals, variances, worst))
        self.totals, self.variances, self.worst = steps
        self.pairs = pairs

    def band(self, confidence: float, events: int) -> Band:
        """After so many events. Each of its edges holds with the confidence."""
        total, spread, unseen = self.totals[events], self.variances[events], self.worst[events]
        unseen = max(unseen, 1)
        mean, variance = total + _UNSEEN_PEOPLE * unseen, spread + _UNSEEN_PEOPLE * unseen**2
        high = gammaincinv(mean**2 / variance, confidence) * variance / mean
        low = gammaincinv(total**2 / variance, 1 - confidence) * variance / total if events else 0
        return Band(*(min(float(count / self.pairs), 1.0) for count in (total, low, high)))


def pairs_needed(rate: float, confidence: float) -> float:
    """The fewest pairs of people among which no event at all bounds the rate."""
    return float(gammaincinv(_UNSEEN_PEOPLE, confidence)) / rate


def people_needed(rate: float, confidence: float) -> int:
    return math.ceil(0.5 + math.sqrt(0.25 + 2 * pairs_needed(rate, confidence)))


def _running_sums(keys: Array, weights: Array) -> Array:
    """For each item, the sum of the weights so far that have its key."""
    return pd.Series(weights).groupby(keys, sort=False).cumsum().to_numpy(float)


def _running_squares(sums: Array, weights: Array) -> Array:
    """The sum over all keys of their squared running sums, after each item."""
    return np.cumsum(weights * (2 * sums - weights))
