"""The exact ROC of genuine and impostor distances, and what is read from it."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.arrays import Array
from bench.threads import in_parts, in_threads

# With fewer false alarms allowed than this, a threshold rests on a few stray impostors.
MIN_FALSE_ALARMS = 5
# Searching a part at a time keeps its stretch of the impostors in the processor's cache.
_PART = 2**14
_WORTH_SHARING = 2**17


def allowed_false_alarms(rate: float | Array, attempts: int) -> Array:
    """The most impostor attempts that may be accepted without exceeding ``rate``."""
    return np.floor(np.round(rate * attempts, 6)).astype(np.int64)


def is_measurable(rate: float | Array, attempts: int) -> Array:
    return allowed_false_alarms(rate, attempts) >= MIN_FALSE_ALARMS


def lowest_rate(attempts: int) -> float:
    """The lowest that can be measured, where a curve starts."""
    return min(MIN_FALSE_ALARMS / attempts, 1)


def rate_at(false_alarms: Array, accepted: Array, allowed: Array) -> Array:
    """The height of a rising staircase, which starts at (0, 0), at ``allowed`` false alarms."""
    return np.append(0.0, accepted)[np.searchsorted(false_alarms, allowed, side="right")]


def slope_at(false_alarms: Array, accepted: Array, attempts: int, rate: float) -> float:
    """The staircase's gain per unit of false-alarm rate, over a wide span around ``rate``."""
    middle = max(rate * attempts, 1.0)
    low, high = np.floor(middle / 3), min(np.ceil(middle * 3), attempts)
    below, above = rate_at(false_alarms, accepted, np.array([low, high]))
    # Such curves are nearly straight against the logarithm of the rate.
    return float((above - below) / np.log((high + 0.5) / (low + 0.5)) * attempts / (middle + 0.5))


def sway_at(false_alarms: Array, accepted: Array, allowed: int) -> float:
    """The root mean square of how far the height at the true threshold is from that at ``allowed``.

    The number of impostors within that threshold is Poisson's. With ``n`` of them, the height lies
    between those at ``n - 1`` and at ``n`` false alarms, and each stands for half of the cases.
    """
    counts = np.arange(4 * allowed)
    chances = np.cumprod(np.append(np.exp(-allowed), allowed / counts[1:]))
    heights = rate_at(false_alarms, accepted, np.array([(counts - 1).clip(0), counts]))
    return float(np.sqrt(np.square(heights - heights[1, allowed]).mean(axis=0) @ chances))


def outer_heights(false_alarms: Array, accepted: Array, allowed: int, units: float) -> Array:
    """The least and most that the true height may be, whatever the staircase's shape.

    They are those at three of Poisson's deviations from ``allowed``, each widened by two standard
    errors of a share of so many ``units``.
    """
    sides = np.array([-1, 1])
    heights = rate_at(false_alarms, accepted, (allowed + 3 * sides * np.sqrt(allowed)).clip(0))
    return heights + 2 * sides * np.sqrt((heights * (1 - heights) + 4 / units) / units)


@dataclass(frozen=True, eq=False)
class Staircase:
    """A pair is accepted at or below a threshold."""

    genuine: Array  # their distances, ascending
    below: Array  # how many impostor pairs are nearer than each of them
    within: Array  # and how many are no farther
    impostors: int

    @classmethod
    def of(cls, genuine: Array, impostors: Array, threads: int = 1) -> Self:
        """From two ascending arrays."""
        below, tied = np.empty(len(genuine), np.int64), []

        def search(part: slice) -> None:
            values = genuine[part]
            low = int(np.searchsorted(impostors, values[0]))
            near = impostors[low : np.searchsorted(impostors, values[-1], "right") + 1]
            found = np.searchsorted(near, values)
            np.add(found, low, out=below[part])
            if len(near) and (near.take(found, mode="clip") == values).any():
                tied.append((part, low + np.searchsorted(near, values, "right")))

        list(in_parts(search, len(genuine), _PART, threads))
        within = below.copy() if tied else below
        for part, counts in tied:
            within[part] = counts
        return cls(genuine, below, within, len(impostors))

    def last_within(self, rates: Array) -> Array:
        """The farthest genuine pair that each false accept rate lets in; -1 if none."""
        allowed = allowed_false_alarms(rates, self.impostors)
        return np.searchsorted(self.within, allowed, side="right") - 1

    def _errors(self, position: int) -> tuple[float, float]:
        return self.within[position] / self.impostors, 1 - (position + 1) / len(self.genuine)

    def _crossing(self) -> int:
        """The first genuine pair at which false accepts have caught up with false rejects."""
        positions = range(len(self.genuine))
        return bisect_left(positions, 0, key=lambda at: np.subtract(*self._errors(at)))

    def most_even(self) -> int:
        """The genuine pair at which the worse of the two error rates is least."""
        crossing = self._crossing()
        best = min(max(crossing - 1, 0), crossing, key=lambda at: max(self._errors(at)))
        return int(np.searchsorted(self.genuine, self.genuine[best], side="right")) - 1

    def equal_error(self) -> float:
        """Where the ROC meets the diagonal. Through tied distances, it runs straight."""
        at = self._crossing()
        first = np.searchsorted(self.genuine, self.genuine[at])
        last = np.searchsorted(self.genuine, self.genuine[at], side="right") - 1
        accepts, rejects = self.below[at] / self.impostors, 1 - first / len(self.genuine)
        if accepts >= rejects:
            return float(rejects)
        more, fewer = np.subtract(self._errors(int(last)), (accepts, rejects))
        return float(accepts + more * (rejects - accepts) / (more - fewer))

    def area(self) -> float:
        """The chance that a genuine pair is nearer than an impostor pair; a tie counts half."""
        below = self.below.sum(dtype=float)
        nearer = below + (below if self.within is self.below else self.within.sum(dtype=float))
        return float(1 - nearer / (2 * self.impostors * len(self.genuine)))


def sorted_copies(arrays: list[Array], threads: int) -> list[Array]:
    """An array that holds most of the work is shared by two threads."""
    copies, pieces = list(in_threads(np.copy, arrays, threads)), []
    for copy in copies:
        if threads > 1 and len(copy) > max(_WORTH_SHARING, 0.75 * sum(map(len, copies))):
            copy.partition(len(copy) // 2)
            pieces += np.split(copy, [len(copy) // 2])
        else:
            pieces.append(copy)
    list(in_threads(np.ndarray.sort, pieces, threads))
    return copies
