"""The fast solver: rounds of L-BFGS, between which the working set and multipliers are renewed."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from threadpoolctl import ThreadpoolController

from ilmnn._forms import Diagonal, Form, Full
from ilmnn._geometry import Curves
from ilmnn._lbfgs import LBFGS, Point
from ilmnn._objective import Objective
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, Solution

# Steps per round. Rounds start short, since the working set changes most at first.
_FIRST_ROUND = 4
_LONGEST_ROUND = 20
# Many trajectories begin with some steps on one pair in so many.
_WARM_UP_POINTS = 150
_WARM_UP_STRIDE = 7
_WARM_UP_STEPS = 20
# On fewer numbers than this, waking BLAS's threads costs more than they save.
_THREADED_SIZE = 2**18

_thread_pools = functools.cache(ThreadpoolController)


class Descent:
    """The iterate, the best point so far, and the record of the rounds."""

    def __init__(self, x: Array, max_iter: int, report: Callable[[int, float], None]) -> None:
        self.x, self.max_iter, self.report = x, max_iter, report
        self.optimiser = LBFGS()
        self.iterations = 0

    def run(self, objective: Objective, tol: float, limit: int) -> bool:
        """Descend until the objective seems within ``tol`` of its optimum; say whether it did."""
        objective.screen(self.x)
        if objective.stride == 1 and self.iterations:
            objective.update_multipliers(self.x)
        self.best = point = objective(self.x)
        self.history = [point.exact]
        first, gains, steps = self.iterations, [], _FIRST_ROUND
        while self.iterations < limit:
            start = point
            point = self._round(objective, point, min(steps, limit - self.iterations))
            believed, self.x = point.value, point.x
            objective.screen(self.x)
            point = objective(self.x)
            self.best = min(self.best, point, key=lambda candidate: candidate.exact)
            self.history.append(self.best.exact)
            self.report(self.iterations, self.best.exact)

            done = self.iterations - first
            gain, missed = start.value - point.value, point.value - believed
            gains.append((done, gain))
            # The smoothed objective's minimum over the working set is a lower bound. How far it
            # still lies below is judged by the gain over the last quarter of the steps.
            gap = max(self.best.exact - believed, 0)
            recent = max(sum(gain for step, gain in gains if step > 0.75 * done), 0)
            if gap + 2 * recent <= tol * self.best.exact:
                return True
            if missed > max(gain, gap / 2):
                # The steps went beyond where the working set holds.
                steps = max(2, steps // 2)
                continue
            steps = min(max(done // 3, 2 * _FIRST_ROUND), 2 * steps, _LONGEST_ROUND)
            if gain < 2 * gap:
                objective.update_multipliers(self.x)
                if gain < 0.3 * gap:
                    objective.smoothing /= 2
                point = objective(self.x)
        return False

    def _round(self, objective: Objective, point: Point, steps: int) -> Point:
        for _ in range(steps):
            self.iterations += 1
            lower = self.optimiser.step(objective, point)
            if lower is None:
                self.optimiser = LBFGS()
                break
            point = lower
        return point


def suitable_threads(problem: Problem) -> AbstractContextManager[object]:
    if max(problem.coefficients.size, problem.coefficients.shape[2] ** 2) < _THREADED_SIZE:
        return _thread_pools().limit(limits=1, user_api="blas")
    return nullcontext()


def solve_fast(
    problem: Problem,
    penalty: Penalty,
    hinge_weight: float,
    tol: float,
    max_iter: int,
    report: Callable[[int, float], None],
) -> Solution:
    form: Form = (
        Full(problem, penalty)
        if penalty.groups is None
        else Diagonal(problem, penalty, penalty.groups)
    )
    descent = Descent(form.start, max_iter, report)
    if isinstance(problem.geometry, Curves):
        problem.geometry.tolerance = tol / 10
        if len(problem.labels) > _WARM_UP_POINTS:
            sample = Objective(problem, form, hinge_weight, _WARM_UP_STRIDE)
            descent.run(sample, 10 * tol, min(_WARM_UP_STEPS, max_iter // 2))
    objective = Objective(problem, form, hinge_weight)
    converged = descent.run(objective, tol, max_iter)
    best, history = descent.best, descent.history
    if not penalty.log_det and not problem.has_collapsed(best.exact, hinge_weight, penalty):
        best = _prune(objective, best, tol)
        history.append(best.exact)
    return Solution(form.result(best.x), history, descent.iterations, converged)


def _prune(objective: Objective, point: Point, tol: float) -> Point:
    """Drop as many of M's faintest directions as the objective does not miss."""
    shares, tried = objective.form.parts(point.x), 0
    for share in 10.0 ** np.arange(-3, -10, -1):
        dropped = int(np.count_nonzero(shares <= share))
        if dropped in (0, tried, len(shares)):
            continue
        tried, x = dropped, objective.form.without(point.x, share)
        if objective(x).exact <= point.exact * (1 + tol / 10):
            objective.screen(x)
            pruned = objective(x)
            if pruned.exact <= point.exact * (1 + tol / 4):
                return pruned
    return point
