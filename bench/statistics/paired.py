"""Whether cells that were scored on the same faces differ by more than chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from bench.arrays import Array
from bench.statistics.estimates import ALPHA, Estimate


class Difference(NamedTuple):
    """With its 95 % interval and two-sided p-value, neither corrected for other comparisons."""

    value: float
    low: float
    high: float
    p_value: float


def difference(first: Estimate, second: Estimate, measure: str) -> Difference:
    """``first`` minus ``second``: a t test, paired by person."""
    first, second = first.of(measure), second.of(measure)
    value = first.values[0] - second.values[0]
    # Aligned by unit, since a method that samples the faces may have scored other people.
    unit = np.unique(np.append(first.units, second.units), return_inverse=True)[1]
    variance = np.sum(np.bincount(unit, np.append(first.influence, -second.influence)) ** 2)
    variance += first.seed_variance[0] + second.seed_variance[0]
    # Nothing is known more finely than one query's worth, even if all people agree.
    error = max(np.sqrt(variance), 1 / first.photos.sum())
    half = stdtrit(first.freedom, 1 - ALPHA / 2) * error
    p_value = 2 * stdtr(first.freedom, -abs(value) / error)
    return Difference(value, max(value - half, -1.0), min(value + half, 1.0), p_value)


def identical(first: Estimate, second: Estimate) -> bool:
    """Whether every person scores the same in every measure that both have."""
    shared = [name for name in first.names if name in second.names]
    own, other = ([one.of(name).influence for name in shared] for one in (first, second))
    return np.array_equal(np.round(own, 12), np.round(other, 12), equal_nan=True)


def holm(p_values: Sequence[float]) -> Array:
    """Holm's adjusted p-values."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def against_best(estimates: Sequence[Estimate], best: int, measure: str) -> Array:
    """Each cell's adjusted p-value for "as good as the best"; 1 for the best itself."""
    others = [cell for index, cell in enumerate(estimates) if index != best]
    p_values = [difference(cell, estimates[best], measure).p_value for cell in others]
    return np.insert(holm(p_values), best, 1.0)
