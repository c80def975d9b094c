"""Multiple comparisons with the best (Hsu): which cells may be best, and how far behind is each?

Each cell is tested against all its rivals at once, by the largest of its paired t statistics. The
distribution of that largest one comes from flipping the sign of each person's influence.
docs/guides/verdict.md gives the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from bench.arrays import Array
from bench.statistics.estimates import ALPHA, Estimate

_DRAWS = 4000
# With more units than this, sums of flipped signs are as good as normal.
_MOST_FLIPPED_UNITS = 200
# With more cells than this, Bonferroni's bound stands in for the draws, whose cost is quadratic.
_MOST_DRAWN_CELLS = 400
# The lower end for a cell that is behind, but by no amount that can be stated.
_JUST_BEHIND = 1e-9


@dataclass(frozen=True, eq=False)
class Rivals:
    """``k`` cells' scores on the same ``u`` units, turned so that higher is better.

    Attributes:
        influence: ``(k, u)``, as in :class:`Estimate`.
        resolution: One query's worth: nothing is known more finely, even if all people agree.
        sign: -1 if the scores are error rates, and so were negated.
    """

    values: Array
    influence: Array
    seed_variance: Array
    freedom: float
    resolution: float
    sign: int = 1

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
        first = estimates[0]
        return cls(
            sign * values, sign * influence, seeds, first.freedom, 1 / first.photos.sum(), sign
        )

    def errors_against(self, cell: int) -> Array:
        """The standard error of each cell's difference from this one."""
        variance = np.square(self.influence - self.influence[cell]).sum(axis=1)
        variance += self.seed_variance + self.seed_variance[cell]
        return np.maximum(np.sqrt(variance), self.resolution)

    def contrast(self, weights: Array) -> tuple[float, float]:
        """A weighted sum of the scores, and its standard error."""
        variance = np.square(weights @ self.influence).sum() + weights**2 @ self.seed_variance
        return float(weights @ self.values), float(np.sqrt(variance))

    def beats(self, cell: int, level: float) -> bool:
        """Whether a cell is above ``level`` by more than the luckiest of this many would be."""
        value, error = self.contrast(np.arange(len(self.values)) == cell)
        luck = max(stdtrit(self.freedom, 1 - ALPHA / 2), ndtri(1 - ALPHA / 2 / len(self.values)))
        return bool(value - level > luck * max(error, self.resolution))


@dataclass(frozen=True, eq=False)
class BestSet:
    """For each cell.

    Attributes:
        holds: Whether it is in the set that holds the truly best cell 95 % of the time.
        p_values: For "no rival is better", allowing for their number.
        gap_low, gap_high: A 95 % interval on how far it is behind the truly best. The upper ends
            hold for all cells at once, so a cell may be picked by them.
    """

    holds: Array
    p_values: Array
    gap_low: Array
    gap_high: Array


def best_set(rivals: Rivals) -> BestSet:
    count, freedom = len(rivals.values), rivals.freedom
    p_values, (low, high) = np.ones(count), np.zeros((2, count))
    noise = _noise(rivals) if 1 < count <= _MOST_DRAWN_CELLS else None
    for cell in range(count if count > 1 else 0):
        errors, leads = rivals.errors_against(cell), rivals.values - rivals.values[cell]
        largest = np.delete(leads / errors, cell).max()
        # Between what one rival alone would need, and Bonferroni's bound for all of them.
        p_alone = stdtr(freedom, -largest)
        p_value = min(1.0, p_alone * (count - 1))
        alone, critical = stdtrit(freedom, 1 - ALPHA / 2 / np.array([1, count - 1]))
        if noise is not None:
            drawn = _largest_t(noise, cell, errors, freedom)
            p_value = np.clip(np.mean(drawn >= largest), p_alone, p_value)
            critical = np.clip(np.quantile(drawn, 1 - ALPHA / 2), alone, critical)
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
