"""Impostor pairs: finding those that may violate a margin, and following their closest points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ilmnn._geometry.kinds import Geometry
from ilmnn._lanes import greatest, if_less, kernel, load, padded, row_width, splat, total
from ilmnn._polynomials import Array

# A tile stays in a core's own cache between the product that fills it and the scan.
_TILE_ROWS, _TILE_COLUMNS = 192, 768
_BATCH_PAIRS = 2**20
# The scan skips this many columns at once: a multiple of every number of lanes.
_STRETCH = 64
# Two places on a pair of trajectories are different minima if a parameter differs by this much.
_OTHER_MINIMUM = 0.2


@dataclass
class Pairs:
    """Pairs ``left < right`` of different classes, in ascending order.

    The optimum leaves many pairs of curved trajectories with two equal local minima. A descent that
    followed only one would push it apart at the other's cost, round after round. So a minimum that
    is displaced stays on as the pair's rival, and the kink between the two is smoothed.
    """

    left: Array
    right: Array
    slots: Array  # each pair's row of the hinge's multipliers, or -1 if they are all 0
    theta: Array
    distances: Array
    has_rival: Array
    rival_theta: Array
    rival_distances: Array
    rival_shares: Array  # the kink's multiplier

    @classmethod
    def new(cls, left: Array, right: Array, theta_size: int) -> "Pairs":
        n = len(left)
        theta, distances = np.zeros((n, theta_size)), np.zeros(n)
        rivals = np.zeros(n, bool), np.zeros((n, theta_size)), np.zeros(n), np.zeros(n)
        return cls(left, right, np.full(n, -1), theta, distances, *rivals)

    @classmethod
    def join(cls, parts: list["Pairs"]) -> "Pairs":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: Array) -> "Pairs":
        return Pairs(*(column[rows] for column in vars(self).values()))

    def within(self, reach: Array) -> Array:
        return self.distances < np.maximum(reach[self.left], reach[self.right])

    def search(self, geometry: Geometry, Z: Array, starts: int) -> None:
        self.distances = geometry.distances(Z, self.left, self.right, self.theta, starts)

    def follow(self, geometry: Geometry, Z: Array) -> None:
        """Move the known minima to a new map. The lower of two is never the rival."""
        self.search(geometry, Z, 0)
        if not len(rows := np.flatnonzero(self.has_rival)):
            return
        theta = self.rival_theta[rows]
        distances = geometry.distances(Z, self.left[rows], self.right[rows], theta, 0)
        self.rival_theta[rows], self.rival_distances[rows] = theta, distances
        rows = rows[distances < self.distances[rows]]
        for own, other in ((self.theta, self.rival_theta), (self.distances, self.rival_distances)):
            own[rows], other[rows] = other[rows], own[rows]
        self.rival_shares[rows] = 1 - self.rival_shares[rows]

    def restart(self, geometry: Geometry, Z: Array, starts: int) -> None:
        """Look for lower minima from fresh starts."""
        theta, distances = self.theta.copy(), self.distances
        self.search(geometry, Z, starts)
        jumped = np.abs(self.theta - theta).max(axis=1) > _OTHER_MINIMUM
        jumped &= self.distances < distances * (1 - geometry.tolerance)
        self.has_rival &= np.abs(self.rival_theta - theta).max(axis=1) > _OTHER_MINIMUM
        self.has_rival |= jumped
        self.rival_theta[jumped], self.rival_distances[jumped] = theta[jumped], distances[jumped]
        self.rival_shares[jumped] = 0.5

    def blend(self, smoothing: float) -> tuple[Array, Array]:
        """Smooth distances, and for the pairs with a rival, its share β of the gradient.

        A smooth distance is the minimum over β in [0, 1] of
        ``(1 - β) distance + β rival's + smoothing / 2 * (β - multiplier)²``.
        """
        if not len(rows := np.flatnonzero(self.has_rival)):
            return self.distances, np.empty(0)
        excess, old = self.rival_distances[rows] - self.distances[rows], self.rival_shares[rows]
        shares = np.clip(old - excess / smoothing, 0, 1)
        blended = self.distances.copy()
        blended[rows] += shares * excess + smoothing / 2 * (shares - old) ** 2
        return blended, shares

    def add_gradient(
        self, geometry: Geometry, Z: Array, weights: Array, shares: Array, out: Array
    ) -> None:
        """Of the weighted sum of the smooth distances. Changes ``weights``."""
        if len(shares):
            rows = np.flatnonzero(self.has_rival)
            rivals = self.left[rows], self.right[rows], self.rival_theta[rows]
            geometry.add_gradient(Z, *rivals, weights[rows] * shares, out)
            weights[rows] *= 1 - shares
        geometry.add_gradient(Z, self.left, self.right, self.theta, weights, out)


def close_pairs(
    geometry: Geometry, Z: Array, reach: Array, labels: Array, stride: int
) -> Iterator[Array]:
    """Sorted batches of keys ``i * n + j``, for the pairs i < j of two classes whose lower bound
    is within the reach of i or of j. Only one pair in ``stride`` is looked at.
    """
    n, sketch = len(Z), geometry.sketch(Z)
    reach = np.nextafter(reach.astype(Z.dtype), np.inf)
    keys, count = np.empty(_BATCH_PAIRS + _TILE_ROWS * (_TILE_COLUMNS + _STRETCH), np.int64), 0
    for residue in range(stride):
        rows = np.arange(residue, n, stride)
        columns = np.arange((2 * residue + 1) % stride, n, stride)
        left = [part[rows] for part in sketch]
        for first in range(0, len(columns), _TILE_COLUMNS):
            across = columns[first : first + _TILE_COLUMNS]
            # Whole stretches, filled up with point 0, which is the second of no pair.
            across = np.pad(across, (0, -len(across) % _STRETCH))
            right, reaches = [part[across] for part in sketch], padded(reach[across])
            for top in range(0, np.searchsorted(rows, across.max()), _TILE_ROWS):
                down = slice(top, top + _TILE_ROWS)
                bounds = geometry.lower_bounds([part[down] for part in left], right)
                count += _scan(bounds, rows[down], across, reach, reaches, labels, keys[count:])
                if count >= _BATCH_PAIRS:
                    yield np.sort(keys[:count])
                    count = 0
    yield np.sort(keys[:count])


@kernel
def _scan(
    bounds: Array, rows: Array, columns: Array, reach: Array, column_reach: Array, labels: Array,
    keys: Array,
) -> int:  # fmt: skip
    width, count = row_width(bounds), 0
    for row in range(len(rows)):
        i = rows[row]
        own = splat(bounds, reach[i])
        for start in range(0, len(columns), _STRETCH):
            close = splat(bounds, 0.0)
            for place in range(start // width, (start + _STRETCH) // width):
                bound = load(bounds, row * (len(columns) // width) + place)
                close = if_less(bound, greatest(own, load(column_reach, place)), 1.0, close)
            if not total(close):
                continue
            for column in range(start, start + _STRETCH):
                if bounds[row, column] < max(reach[i], column_reach[column]):
                    j = columns[column]
                    if i < j and labels[i] != labels[j]:
                        keys[count] = i * len(labels) + j
                        count += 1
    return count
