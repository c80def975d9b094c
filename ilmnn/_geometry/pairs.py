"""Impostor pairs, and where their trajectories come closest."""

from dataclasses import dataclass

import numpy as np

from ilmnn._geometry.kinds import Geometry
from ilmnn._polynomials import Array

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
        count = len(left)
        theta, rival_theta = np.zeros((2, count, theta_size))
        distances, rival_distances, shares = np.zeros((3, count))
        slots, rivalled = np.full(count, -1), np.zeros(count, bool)
        return cls(
            left, right, slots, theta, distances, rivalled, rival_theta, rival_distances, shares
        )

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
