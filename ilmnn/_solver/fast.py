"""The fast solver: a descent on samples of the impostor pairs, then on all of them."""

from typing import NamedTuple

import numpy as np

from ilmnn._geometry.kinds import Curves
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, Solution
from ilmnn._solver.descent import Descent, Report
from ilmnn._solver.forms import form_of
from ilmnn._solver.lbfgs import Point
from ilmnn._solver.objective import Objective, Stage

# A problem is large above this many points, or products in one pass over all pairs.
_LARGE_POINTS, _LARGE_WORK = 4000, 2**33
# Smaller problems begin on a sample only with more trajectories than this.
_MANY_CURVES = 150
# A large problem's L is cut to this many rows at first, unless it needs over 3/4 of them.
_TRIAL_RANK = 128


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
