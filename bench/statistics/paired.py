"""Whether cells that were scored on the same people differ by more than chance.

docs/guides/verdict.md gives the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from bench.arrays import Array
from bench.statistics.estimates import ALPHA, Estimate

_DRAWS = 4000
_LEVELS = np.linspace(0, 1, _DRAWS)
# With more units than this, sums of flipped signs are as good as normal.
_MOST_FLIPPED_UNITS = 200
# With more cells than this, Bonferroni's bound stands in for the draws, whose cost is quadratic.
_MOST_DRAWN_CELLS = 400
# The lower end for a cell that is behind, but by no amount that can be stated.
_JUST_BEHIND = 1e-9


class Difference(NamedTuple):
    """With its 95 % interval and two-sided p-value, neither corrected for other comparisons."""

    value: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Rivals:
    """``k`` cells' scores on the same ``u`` units, turned so that higher is better."""

    values: Array
    influence: Array  # (k, u), as in Estimate
    seed_variance: Array
    freedom: float
    resolution: float  # one query's worth: nothing is known more finely, even if all people agree
    sign: int = 1  # -1 if the scores are error rates, and so were negated

    @classmethod
    def of(cls, estimates: Sequence[Estimate], measure: str, sign: int = 1) -> "Rivals":
        # Aligned by unit, since a method that samples the faces may have scored other people.
        units = np.unique(np.concatenate([one.units for one in estimates]))
        influence = np.zeros((len(estimates), len(units)))
        values, seeds = np.zeros((2, len(estimates)))
        for k, one in enumerate(estimates):
            at = one.names.index(measure)
            influence[k, np.searchsorted(units, one.units)] = one.influence[at]
            values[k], seeds[k] = one.values[at], one.seed_variance[at]
        freedom, resolution = estimates[0].freedom, 1 / estimates[0].photos.sum()
        return cls(sign * values, sign * influence, seeds, freedom, resolution, sign)

    def contrast(self, weights: Array) -> tuple[float, float]:
        """A weighted sum of the scores, and its standard error."""
        variance = np.square(weights @ self.influence).sum() + weights**2 @ self.seed_variance
        return float(weights @ self.values), float(np.sqrt(variance))

    def difference(self, weights: Array) -> Difference:
        """Student's test of such a sum, paired by person."""
        value, error = self.contrast(weights)
        error = max(error, self.resolution)
        half = stdtrit(self.freedom, 1 - ALPHA / 2) * error
        p_value = 2 * stdtr(self.freedom, -abs(value) / error)
        return Difference(value, value - half, value + half, p_value)

    def beats(self, cell: int, level: float) -> bool:
        """Whether a cell is above ``level`` by more than the luckiest of this many would be."""
        value, error = self.contrast(np.arange(len(self.values)) == cell)
        luck = max(stdtrit(self.freedom, 1 - ALPHA / 2), ndtri(1 - ALPHA / 2 / len(self.values)))
        return bool(value - level > luck * max(error, self.resolution))


def difference(first: Estimate, second: Estimate, measure: str) -> Difference:
    """``first`` minus ``second``."""
    found = Rivals.of([first, second], measure).difference(np.array([1, -1]))
    return found._replace(low=max(found.low, -1.0), high=min(found.high, 1.0))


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


def against_best(rivals: Rivals, best: int) -> Array:
    """Holm's p-value for "as good as the best", for each cell; 1 for the best itself."""
    cells = np.eye(len(rivals.values))
    p_values = [rivals.difference(cell - cells[best]).p_value for cell in np.delete(cells, best, 0)]
    return np.insert(holm(p_values), best, 1.0)


@dataclass(frozen=True, eq=False)
class BestSet:
    """For each cell."""

    holds: Array  # whether it is in the set that holds the truly best cell 95 % of the time
    p_values: Array  # for "no rival is better", allowing for their number
    # A 95 % interval on how far it is behind the truly best. The upper ends hold for all cells at
    # once, so a cell may be picked by them.
    gap_low: Array
    gap_high: Array


def best_set(rivals: Rivals) -> BestSet:
    """Hsu's multiple comparisons with the best: a cell is tested by the largest of its paired t
    statistics, whose distribution comes from flipping the sign of each person's influence."""
    count, freedom = len(rivals.values), rivals.freedom
    p_values, (low, high) = np.ones(count), np.zeros((2, count))
    noise = _noise(rivals) if 1 < count <= _MOST_DRAWN_CELLS else None
    for cell in range(count if count > 1 else 0):
        variance = np.square(rivals.influence - rivals.influence[cell]).sum(axis=1)
        variance += rivals.seed_variance + rivals.seed_variance[cell]
        errors = np.maximum(np.sqrt(variance), rivals.resolution)
        leads = rivals.values - rivals.values[cell]
        largest = np.delete(leads / errors, cell).max()
        # Between what one rival alone would need, and Bonferroni's bound for all of them.
        p_alone = stdtr(freedom, -largest)
        p_value = min(1.0, p_alone * (count - 1))
        alone, critical = stdtrit(freedom, 1 - ALPHA / 2 / np.array([1, count - 1]))
        if noise is not None:
            drawn = np.sort(_largest_t(noise, cell, errors, freedom))
            p_value = np.clip(np.mean(drawn >= largest), p_alone, p_value)
            critical = np.clip(np.interp(1 - ALPHA / 2, _LEVELS, drawn), alone, critical)
        p_values[cell] = p_value if largest > 0 else 1.0
        low[cell] = max((leads - critical * errors).max(), _JUST_BEHIND * (p_value < ALPHA))
        if largest <= critical:  # it may be the best, and then the others are this far behind
            behind = critical * errors - leads
            behind[cell] = 0
            high = np.maximum(high, behind)
    holds = p_values >= ALPHA
    return BestSet(holds, p_values, np.where(holds, 0, low), np.clip(high, low, 1))


def _noise(rivals: Rivals) -> Array:
    """``(k, draws)`` errors that the scores might have had. A fixed seed keeps a table the same."""
    rng = np.random.default_rng(0)
    count, units = rivals.influence.shape
    if units <= _MOST_FLIPPED_UNITS:
        noise = rivals.influence @ rng.choice([-1.0, 1.0], (units, _DRAWS))
    else:
        spread, axes = np.linalg.eigh(rivals.influence @ rivals.influence.T)
        noise = axes * np.sqrt(spread.clip(min=0)) @ rng.normal(size=(count, _DRAWS))
    noise += np.sqrt(rivals.seed_variance)[:, None] * rng.normal(size=(count, _DRAWS))
    return noise.astype(np.float32)


def _largest_t(noise: Array, cell: int, errors: Array, freedom: float) -> Array:
    leads = noise - noise[cell]
    leads /= errors[:, None].astype(np.float32)
    leads[cell] = -np.inf
    z = leads.max(axis=0).astype(float)
    # Flipping keeps the sum of squares, so the flipped sample's own t follows from its mean.
    return z * np.sqrt(freedom / np.maximum(freedom + 1 - z**2, 1e-9))
