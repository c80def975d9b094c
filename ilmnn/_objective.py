"""The smoothed objective and its gradient, over a working set of impostor pairs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ilmnn import _kernels
from ilmnn._forms import Form
from ilmnn._lbfgs import Point
from ilmnn._polynomials import Array
from ilmnn._problem import Problem

_BLOCK_PAIRS = 2**20
_WORKING_SET_BYTES = 2**27
# A pair is kept in the working set when it is within this factor of violating a margin.
_SLACK = 1.15
_NO_TARGET = -1e30


@dataclass
class Pairs:
    """Pairs ``left < right`` of different classes, in ascending order."""

    left: Array
    right: Array
    theta: Array
    slots: Array
    distances: Array

    def __getitem__(self, rows: Array) -> "Pairs":
        return Pairs(*(column[rows] for column in vars(self).values()))


class Objective:
    """The augmented Lagrangian of the hinge: it is smooth, and exact once its multipliers settle.

    When more pairs are near their margins than memory allows, none are kept and every evaluation
    searches for them in blocks.
    """

    def __init__(self, problem: Problem, form: Form, hinge_weight: float) -> None:
        self.problem, self.form, self.hinge_weight = problem, form, hinge_weight
        self.geometry = problem.geometry
        self.has_target = problem.targets >= 0
        self.target_pairs = problem.target_pairs
        self.rho = problem.rho[self.has_target]
        k = problem.targets.shape[1]
        self.capacity = _WORKING_SET_BYTES // (32 + 8 * self.geometry.theta_size + 8 * k)
        self.pairs: Pairs | None = None
        self.multipliers = np.zeros((0, 2, k), np.float32)
        self.smoothing = 1.0
        self.evaluations = 0

    def __call__(self, x: Array) -> Point:
        self.evaluations += 1
        Z = self.form.apply(x)
        pull, limits, radii = self._limits(Z)
        exact = smooth = 0.0
        target_weights, gradient = np.zeros_like(limits), np.zeros_like(Z)
        for pairs in self._current(Z, radii):
            losses, weights = self._hinge(pairs, limits, radii, target_weights, update=False)
            exact, smooth = exact + losses[0], smooth + losses[1]
            weights *= -self.hinge_weight
            self.geometry.add_gradient(Z, pairs.left, pairs.right, pairs.theta, weights, gradient)
        weights = self.rho * (1 + self.hinge_weight * target_weights[self.has_target])
        self.geometry.add_point_gradient(Z, *self.target_pairs, weights, gradient)
        exact_penalty, smooth_penalty, penalty_gradient = self.form.penalty(x, self.smoothing)
        return Point(
            x,
            float(pull + self.hinge_weight * smooth + smooth_penalty),
            self.form.pull_back(x, gradient) + penalty_gradient,
            float(pull + self.hinge_weight * exact + exact_penalty),
        )

    def update_multipliers(self, x: Array) -> None:
        self.form.update_multipliers(x, self.smoothing)
        if self.pairs is None:
            return
        Z = self.form.apply(x)
        _, limits, radii = self._limits(Z)
        (pairs,) = self._current(Z, radii)
        held = pairs.slots >= 0
        active = held | (pairs.distances < np.maximum(radii[pairs.left], radii[pairs.right]))
        multipliers = np.zeros((np.count_nonzero(active), *self.multipliers.shape[1:]), np.float32)
        slots = np.where(active, np.cumsum(active) - 1, -1)
        multipliers[slots[held]] = self.multipliers[pairs.slots[held]]
        self.multipliers, pairs.slots = multipliers, slots
        _, weights = self._hinge(pairs, limits, radii, np.zeros_like(limits), update=True)
        slots[weights == 0] = -1

    def screen(self, x: Array, starts: int, forget: bool = True) -> None:
        """Renew the working set from all pairs, so that the objective is exact at x.

        Args:
            starts: The effort spent on each pair of trajectories.
            forget: Whether to drop the pairs that are now far apart.
        """
        Z = self.form.apply(x)
        radii = self._limits(Z)[2]
        reach = radii * _SLACK
        found: list[Pairs] = []
        if self.pairs is not None:
            old = self.pairs
            old.distances = self.geometry.distances(Z, old.left, old.right, old.theta, 0)
            near = old.distances < _SLACK * np.maximum(reach[old.left], reach[old.right])
            found.append(old[near | (old.slots >= 0)] if forget else old)
        for pairs in self._search(Z, reach, starts):
            found.append(pairs)
            if sum(len(part.left) for part in found[self.pairs is not None :]) > self.capacity:
                self.pairs = None
                return
        self.pairs = _merge(found, len(Z))

    def _limits(self, Z: Array) -> tuple[float, Array, Array]:
        """The pull, each target's ``1 + ρ d``, and each point's largest."""
        pulls = self.rho * self.geometry.between_points(Z, *self.target_pairs)
        limits = np.full(self.has_target.shape, _NO_TARGET)
        limits[self.has_target] = 1 + pulls
        return pulls.sum(), limits, limits.max(axis=1)

    def _current(self, Z: Array, radii: Array) -> Iterator[Pairs]:
        if self.pairs is None:
            yield from self._search(Z, radii, starts=1)
            return
        pairs = self.pairs
        pairs.distances = self.geometry.distances(Z, pairs.left, pairs.right, pairs.theta, 0)
        yield pairs

    def _search(self, Z: Array, reach: Array, starts: int) -> Iterator[Pairs]:
        """Every pair within reach, a block of rows at a time."""
        n = len(Z)
        step = min(n, max(1, _BLOCK_PAIRS // n))
        for first in range(0, n, step):
            bounds = self.geometry.lower_bounds(Z, first, min(first + step, n))
            left, right = np.empty((2, bounds.size), np.int64)
            count = _kernels.find_close(bounds, first, reach, self.problem.labels, left, right)
            left, right = left[:count], right[:count]
            theta = np.zeros((count, self.geometry.theta_size))
            distances = self.geometry.distances(Z, left, right, theta, starts)
            pairs = Pairs(left, right, theta, np.full(count, -1), distances)
            yield pairs[distances < np.maximum(reach[left], reach[right])]

    def _hinge(
        self, pairs: Pairs, limits: Array, radii: Array, target_weights: Array, update: bool
    ) -> tuple[tuple[float, float], Array]:
        weights = np.empty(len(pairs.left))
        losses = _kernels.hinge(
            pairs.left, pairs.right, pairs.distances, limits, radii, self.smoothing,
            pairs.slots, self.multipliers, update, weights, target_weights,
        )  # fmt: skip
        return losses, weights


def _merge(parts: list[Pairs], n: int) -> Pairs:
    """One entry per pair, with its multipliers and the closer of its places on the trajectories."""
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    pairs = Pairs(*map(np.concatenate, columns))
    keys = pairs.left * n + pairs.right
    order = np.argsort(keys, kind="stable")
    repeated = np.flatnonzero(np.diff(keys[order]) == 0)
    old, new = order[repeated], order[repeated + 1]
    closer = pairs.distances[new] < pairs.distances[old]
    pairs.theta[old[closer]] = pairs.theta[new[closer]]
    return pairs[np.delete(order, repeated + 1)]
