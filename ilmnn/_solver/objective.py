"""The smoothed objective and its gradient, over a working set of impostor pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ilmnn._geometry import kernels
from ilmnn._geometry.pairs import Pairs, close_pairs
from ilmnn._lanes import empty
from ilmnn._polynomials import Array
from ilmnn._problem import Problem
from ilmnn._solver.forms import Diagonal, Full
from ilmnn._solver.lbfgs import Point

# The working set may take the first number of bytes, or so many a point, up to the last.
_WORKING_SET_BYTES, _BYTES_A_POINT, _MOST_BYTES = 2**27, 10_000, 2**29
_NO_TARGET = -1e30


class Stage(NamedTuple):
    stride: int = 1  # one pair in this many stands for the rest
    smoothing: float = 1.0
    slack: float = 1.15  # a pair within this factor of violating a margin joins the working set


class Objective:
    """The augmented Lagrangian of the hinge: it is smooth, and exact once its multipliers settle.

    When more pairs are near their margins than memory allows, none are kept and every evaluation
    searches for them in blocks.
    """

    def __init__(self, problem: Problem, form: Diagonal | Full, hinge: float, stage: Stage) -> None:
        self.problem, self.form, self.geometry = problem, form, problem.geometry
        self.stride, self.smoothing, self.slack = stage
        self.hinge_weight = hinge * stage.stride
        self.has_target = problem.targets >= 0
        self.target_pairs = problem.target_pairs
        self.rho = problem.rho[self.has_target]
        n, k = problem.targets.shape
        self.strengths = problem.strengths
        room = min(max(_WORKING_SET_BYTES, _BYTES_A_POINT * n), _MOST_BYTES)
        self.capacity = room // (49 + 16 * self.geometry.theta_size + 8 * k)
        # Starts from the grid for each pair of curved trajectories: small problems afford many.
        self.starts = max(1, 100_000 // n**2)
        self.multipliers = np.zeros((0, 2, k), np.float32)
        self.pairs: Pairs | None = None
        self.x: Array | None = None
        self.streamed: tuple[float, Point] | None = None  # the last such evaluation, by smoothing

    def __call__(self, x: Array) -> Point:
        self._move(x)
        if self.pairs is None and self.streamed and self.streamed[0] == self.smoothing:
            return self.streamed[1]
        exact = smooth = linear = 0.0
        target_weights, gradient = np.zeros_like(self.limits), empty(self.Z.shape, self.Z.dtype)
        gradient.fill(0)
        for pairs in self._search(self.radii) if self.pairs is None else [self.pairs]:
            blended, shares = pairs.blend(self.smoothing)
            losses, weights = self._hinge(pairs, blended, target_weights, update=False)
            exact, smooth, linear = exact + losses[0], smooth + losses[1], linear + losses[2]
            weights *= -self.hinge_weight
            pairs.add_gradient(self.geometry, self.Z, weights, shares, gradient)
        weights = self.rho * (self.strengths + self.hinge_weight * target_weights)[self.has_target]
        kernels.add_point_gradient(
            self.Z, *self.target_pairs, self.geometry.chi2, weights, gradient
        )
        exact_penalty, smooth_penalty, penalty_gradient = self.form.penalty(x, self.smoothing)
        value = float(self.pull + self.hinge_weight * smooth + smooth_penalty)
        exact = float(self.pull + self.hinge_weight * exact + exact_penalty)
        point = Point(x, value, self.form.pull_back(x, gradient) + penalty_gradient, exact)
        if self.pairs is None:
            # No multipliers are kept to close the smoothing's gap, but the Lagrangian's is narrow.
            point = point._replace(lift=self.hinge_weight * (linear - smooth))
            self.streamed = self.smoothing, point
        return point

    def update_multipliers(self, x: Array) -> None:
        self._move(x)
        self.form.update_multipliers(x, self.smoothing)
        self.streamed = None
        if (pairs := self.pairs) is None:
            return
        held = pairs.slots >= 0
        active = held | pairs.within(self.radii)
        multipliers = np.zeros((np.count_nonzero(active), *self.multipliers.shape[1:]), np.float32)
        slots = np.where(active, np.cumsum(active) - 1, -1)
        multipliers[slots[held]] = self.multipliers[pairs.slots[held]]
        self.multipliers, pairs.slots = multipliers, slots
        blended, shares = pairs.blend(self.smoothing)
        _, weights = self._hinge(pairs, blended, np.zeros_like(self.limits), update=True)
        pairs.rival_shares[pairs.has_rival] = shares
        slots[weights == 0] = -1

    def screen(self, x: Array) -> None:
        """Renew the working set from all pairs, so that the objective is exact at x."""
        self._move(x)
        reach, n = self.radii * self.slack, len(self.Z)
        parts, known = [], None
        if (old := self.pairs) is not None:
            if not self.geometry.convex:
                old.restart(self.geometry, self.Z, self.starts)
            parts = [old[old.within(reach * self.slack) | (old.slots >= 0)]]
            known = old.left * n + old.right
        self.pairs = old = None
        for pairs in self._search(reach, known):
            parts.append(pairs[pairs.within(reach)])
            if sum(map(len, parts)) > self.capacity:
                return
        joined = Pairs.join(parts)
        parts.clear()
        self.pairs = joined[np.argsort(joined.left * n + joined.right, kind="stable")]

    def _move(self, x: Array) -> None:
        """Bring the mapped data, the margins and the working set's distances to x."""
        if x is self.x:
            return
        self.x, self.Z, self.streamed = x, self.form.apply(x), None
        pulls = self.rho * self.geometry.between_points(self.Z, *self.target_pairs)
        self.pull = (self.strengths[self.has_target] * pulls).sum()
        self.limits = np.full(self.has_target.shape, _NO_TARGET)
        self.limits[self.has_target] = 1 + pulls
        self.radii = self.limits.max(axis=1)
        if self.pairs is not None:
            self.pairs.follow(self.geometry, self.Z)

    def _search(self, reach: Array, known: Array | None = None) -> Iterator[Pairs]:
        """Every pair that may be within reach but those whose keys are known, a batch at a time."""
        for keys in close_pairs(self.geometry, self.Z, reach, self.problem.labels, self.stride):
            if known is not None and len(known):
                keys = keys[known.take(np.searchsorted(known, keys), mode="clip") != keys]
            pairs = Pairs.new(*np.divmod(keys, len(self.Z)), self.geometry.theta_size)
            pairs.search(self.geometry, self.Z, self.starts)
            yield pairs

    def _hinge(
        self, pairs: Pairs, blended: Array, target_weights: Array, update: bool
    ) -> tuple[tuple[float, float, float], Array]:
        weights = np.empty(len(pairs))
        losses = kernels.hinge(
            pairs.left, pairs.right, pairs.distances, blended, self.limits, self.radii,
            self.strengths, self.problem.masses, self.smoothing, pairs.slots, self.multipliers,
            update, weights, target_weights,
        )  # fmt: skip
        return losses, weights
