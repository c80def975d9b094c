"""The fast solver: rounds of L-BFGS, between which the working set and multipliers are renewed."""

from collections.abc import Callable

import numpy as np

from ilmnn._forms import Diagonal, Form, Full
from ilmnn._geometry import Curves
from ilmnn._lbfgs import LBFGS, Point
from ilmnn._objective import Objective
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, Solution

P = dict(
    mu=1.0,
    first=4,
    longest=20,
    start=1.0,
    inner=0.5,
    shrink=0.5,
    it=0.1,
    stride=7,
    wt=20,
    sh=0.3,
    safety=2,
)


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
        first, gains, steps = self.iterations, [], P["first"]
        while self.iterations < limit:
            start = point
            for _ in range(min(steps, limit - self.iterations)):
                self.iterations += 1
                lower = self.optimiser.step(objective, point)
                if lower is None:
                    self.optimiser = LBFGS()
                    break
                point = lower
            believed, self.x = point.value, point.x
            objective.screen(self.x)
            point = objective(self.x)
            self.best = min(self.best, point, key=lambda candidate: candidate.exact)
            self.history.append(self.best.exact)
            self.report(self.iterations, self.best.exact)

            gain, missed = start.value - believed, point.value - believed
            gains.append((self.iterations - first, gain))
            done = self.iterations - first
            # The smoothed objective's minimum is a lower bound. How far it still lies below is
            # judged by the gain over the last quarter of the steps.
            gap = max(self.best.exact - point.value, 0)
            recent = sum(gain for step, gain in gains if step > 0.75 * done)
            if gap + P["safety"] * recent <= tol * self.best.exact:
                return True
            if missed > 0.5 * gain + 0.1 * tol * self.best.exact:
                steps = max(2, steps // 2)
                continue
            steps = min(max(done // 3, 2 * P["first"]), 2 * steps, P["longest"])
            if gain * P["inner"] < gap:
                objective.update_multipliers(self.x)
                if gain < P["sh"] * gap:
                    objective.smoothing *= P["shrink"]
                point = objective(self.x)
        return False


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
    descent = Descent(form.start * P["start"], max_iter, report)
    if isinstance(problem.geometry, Curves):
        problem.geometry.tolerance = tol * P["it"]
        if len(problem.labels) > 150 and P["stride"] > 1:
            descent.run(
                Objective(problem, form, hinge_weight, P["stride"]),
                10 * tol,
                min(P["wt"], max_iter // 2),
            )
    objective = Objective(problem, form, hinge_weight)
    objective.smoothing = P["mu"]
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
        dropped = np.count_nonzero(shares <= share)
        if dropped in (0, tried, len(shares)):
            continue
        tried, x = dropped, objective.form.without(point.x, share)
        if objective(x).exact <= point.exact * (1 + tol / 10):
            objective.screen(x)
            pruned = objective(x)
            if pruned.exact <= point.exact * (1 + tol / 4):
                return pruned
    return point
