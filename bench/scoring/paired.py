"""Whether cells that were scored on the same faces differ by more than chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from bench.arrays import Array
from bench.scoring.estimates import ALPHA, Estimate


class Difference(NamedTuple):
    """With its 95 % interval and two-sided p-value, neither corrected for other comparisons."""

    value: float
    low: float
    high: float
    p_value: float


def difference(first: Estimate, second: Estimate, measure: str) -> Difference:
    """``first`` minus ``second``: a t test, paired by person."""
    i, j = first.names.index(measure), second.names.index(measure)
    value = first.values[i] - second.values[j]
    # Aligned by unit, since a method that samples the faces may have scored other people.
    unit = np.unique(np.append(first.units, second.units), return_inverse=True)[1]
    variance = np.sum(np.bincount(unit, np.append(first.influence[i], -second.influence[j])) ** 2)
    variance += first.seed_variance[i] + second.seed_variance[j]
    # Nothing is known more finely than one query's worth, even if all people agree.
    error = max(np.sqrt(variance), 1 / first.photos.sum())
    half = stdtrit(first.freedom, 1 - ALPHA / 2) * error
    p_value = 2 * stdtr(first.freedom, -abs(value) / error)
    return Difference(value, max(value - half, -1.0), min(value + half, 1.0), p_value)


def _step_down(p_values: Array, family_sizes: Array) -> Array:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * family_sizes)
    return np.minimum(adjusted, 1)


def holm(p_values: Sequence[float]) -> Array:
    """Holm's adjusted p-values for comparisons that were fixed in advance."""
    return _step_down(np.array(p_values, float), np.arange(len(p_values), 0, -1))


def against_best(estimates: Sequence[Estimate], best: int, measure: str) -> Array:
    """Each cell's adjusted p-value for "as good as the best"; 1 for the best itself.

    The best was picked by its score, so any pair might have been the one compared. Holm's
    steps therefore count all pairs among the cells that have not yet been ruled out.
    """
    others = [cell for index, cell in enumerate(estimates) if index != best]
    p_values = np.array([difference(cell, estimates[best], measure).p_value for cell in others])
    left = np.arange(len(estimates), 1, -1)
    return np.insert(_step_down(p_values, left * (left - 1) / 2), best, 1.0)
