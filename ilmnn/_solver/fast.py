"""The fast solver: a smoothed objective, lowered on samples of the impostor pairs, then on all."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ilmnn._geometry import kernels
from ilmnn._geometry.kinds import Curves
from ilmnn._geometry.pairs import Pairs, close_pairs
from ilmnn._lanes import empty
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, Solution
from ilmnn._solver.descent import Descent, Point, Report
from ilmnn._solver.forms import Diagonal, Full, form_of

# The working set may take the first number of bytes, or so many a point, up to the last.
_WORKING_SET_BYTES, _BYTES_A_POINT, _MOST_BYTES = 2**27, 10_000, 2**29
_NO_TARGET = -1e30
# A problem is large above this many points, or products in one pass over all pairs.
_LARGE_POINTS, _LARGE_WORK = 4000, 2**33
# Smaller problems begin on a sample only with more trajectories than this.
_MANY_CURVES = 150
# A large problem's L is cut to this many rows at first, unless it needs over 3/4 of them.
_TRIAL_RANK = 128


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
        self.ends = problem.target_pairs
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
            losses, weights, shares = self._hinge(pairs, target_weights, update=False)
            exact, smooth, linear = exact + losses[0], smooth + losses[1], linear + losses[2]
            weights *= -self.hinge_weight
            pairs.add_gradient(self.geometry, self.Z, weights, shares, gradient)
        weights = self.rho * (self.strengths + self.hinge_weight * target_weights)[self.has_target]
        kernels.add_point_gradient(self.Z, *self.ends, self.geometry.chi2, weights, gradient)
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
        _, weights, shares = self._hinge(pairs, np.zeros_like(self.limits), update=True)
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
        pulls = self.rho * self.geometry.between_points(self.Z, *self.ends)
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

    def _hinge(self, pairs: Pairs, target_weights: Array, update: bool) -> tuple[Any, Array, Array]:
        """The losses, each pair's weight in the gradient, and its rival's share of that."""
        blended, shares = pairs.blend(self.smoothing)
        weights = np.empty(len(pairs))
        losses = kernels.hinge(
            pairs.left, pairs.right, pairs.distances, blended, self.limits, self.radii,
            self.strengths, self.problem.masses, self.smoothing, pairs.slots, self.multipliers,
            update, weights, target_weights,
        )  # fmt: skip
        return losses, weights, shares


class Start(NamedTuple):
    factor: Array  # an L, or the diagonal of M
    near: bool  # it solved a like problem
    rank: int | None = None  # keep no more than so many directions


def solve_fast(
    problem: Problem, penalty: Penalty, start: Start | None, tol: float, limit: int, report: Report
) -> Solution:
    form = form_of(problem, penalty)
    if isinstance(problem.geometry, Curves):
        problem.geometry.tolerance = tol / 10
    x = form.start if start is None else form.variables(start.factor)
    if start is not None and start.rank:
        x = form.leading(x, start.rank)
    n, terms, features = problem.coefficients.shape
    large = n > _LARGE_POINTS or (n * terms) ** 2 * features > _LARGE_WORK
    near = start is not None and start.near
    samples, last = _stages(problem, large, near)

    # Without these penalties the optimum's rank is low, and each step costs in proportion to it.
    try_low_rank = large and x.ndim == 2 and not (penalty.log_det or penalty.off_diagonal)
    try_low_rank = try_low_rank and bool(samples) and len(x) > 1.5 * _TRIAL_RANK
    descent = Descent(x, lambda step, value, _: report(step, value, 1.0), lazy=large)
    for stage, steps in samples:
        objective = Objective(problem, form, penalty.hinge, stage)
        until = min(descent.iterations + steps, limit // 2)
        descent.run(objective, tol / 2 if large else 10 * tol, until, descent.iterations > 0)
        if try_low_rank and len(descent.x) > _TRIAL_RANK:
            descent.restart(form.leading(descent.x, _TRIAL_RANK))

    descent.report, history = report, []
    while True:
        objective = Objective(problem, form, penalty.hinge, last)
        converged = descent.run(objective, tol, limit, near or descent.iterations > 0)
        best = descent.best
        history += descent.history
        if not penalty.log_det and not problem.has_collapsed(best.exact, penalty):
            best = _prune(objective, best, tol)
            history.append(best.exact)
        # A minimum over L that leaves rows unused is a minimum over every M.
        if not (try_low_rank and converged and len(best.x) > 0.75 * _TRIAL_RANK):
            return Solution(form.result(best.x), history, descent.iterations, converged)
        try_low_rank = False
        descent.restart(form.leading(form.variables(form.result(best.x)), len(x)))


def _stages(problem: Problem, large: bool, near: bool) -> tuple[list[tuple[Stage, int]], Stage]:
    """The samples to begin on, each with its steps, and the last stage, on all pairs."""
    n = len(problem.labels)
    if large:
        # So many triplets smooth each other's kinks, and the samples end close to the optimum.
        samples = [(Stage(max(31, n // 250 | 1), 0.3), 14), (Stage(7, 0.15), 12)]
        return [] if near else samples, Stage(smoothing=0.1, slack=1.07)
    if near:
        return [], Stage(smoothing=0.1)
    many_curves = isinstance(problem.geometry, Curves) and n > _MANY_CURVES
    return [(Stage(7), 20)] if many_curves else [], Stage()


def _prune(objective: Objective, point: Point, tol: float) -> Point:
    """Drop as many of M's faintest directions as the objective does not miss."""
    shares, tried = objective.form.parts(point.x), 0
    for share in 10.0 ** np.arange(-3, -10, -1):
        dropped = int(np.count_nonzero(shares <= share))
        if dropped in (0, tried, len(shares)):
            continue
        tried, x = dropped, objective.form.leading(point.x, len(shares) - dropped)
        if objective(x).exact <= point.exact * (1 + tol / 10):
            objective.screen(x)
            pruned = objective(x)
            if pruned.exact <= point.exact * (1 + tol / 4):
                return pruned
    return point
