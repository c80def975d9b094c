"""The fast solver: rounds of L-BFGS, between which the working set and multipliers are renewed."""

import os
from collections.abc import Callable

import numpy as np

from ilmnn._forms import Diagonal, Form, Full
from ilmnn._lbfgs import LBFGS, Point
from ilmnn._objective import Objective
from ilmnn._problem import Penalty, Problem, Solution

P = dict(mu=1.0, first=3, longest=20, start=2.0, inner=0.5, shrink=0.5, starts=1)
P.update(eval(os.environ.get("P", "{}")))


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
    objective = Objective(problem, form, hinge_weight)
    objective.smoothing = P["mu"]
    x = form.start * P["start"]
    objective.screen(x, P["starts"])
    best = point = objective(x)
    history, iterations, converged = [best.exact], 0, False
    optimiser, steps = LBFGS(), P["first"]
    while not converged and iterations < max_iter:
        before = point
        values = [point.value]
        for _ in range(min(steps, max_iter - iterations)):
            iterations += 1
            lower = optimiser.step(objective, point)
            if lower is None:
                optimiser = LBFGS()
                break
            point = lower
            values.append(point.value)
        believed = point
        objective.screen(point.x, P["starts"], forget=True)
        point = objective(point.x)
        progress = before.value - believed.value
        missed = point.value - believed.value
        if point.exact < best.exact:
            best = point
        gap = best.exact - point.value
        if os.environ.get("V"):
            print(
                iterations,
                objective.evaluations,
                f"F {point.exact:.2f} smooth {point.value:.2f} prog {progress:.3f} missed {missed:.3f} mu {objective.smoothing:.3f}",
                objective.pairs and (len(objective.pairs.left), (objective.pairs.slots >= 0).sum()),
            )
        history.append(best.exact)
        report(iterations, best.exact)
        if missed > 0.5 * progress + 0.1 * tol * best.exact:
            steps = max(2, steps // 2)
            continue
        converged = steps >= P["longest"] and max(gap, 0) + 2 * progress <= tol * best.exact
        steps = min(P["longest"], steps * 2)
        if progress * P["inner"] < max(gap, 0):
            objective.update_multipliers(point.x)
            if progress < 0.3 * gap:
                objective.smoothing *= P["shrink"]
            point = objective(point.x)
    if not penalty.log_det and not problem.has_collapsed(best.exact, hinge_weight, penalty):
        best = _prune(objective, best, tol)
        history.append(best.exact)
    return Solution(form.result(best.x), history, iterations, converged)


def _prune(objective: Objective, point: Point, tol: float) -> Point:
    """Drop as many of M's faintest directions as the objective does not miss."""
    shares, tried = objective.form.parts(point.x), 0
    for share in 10.0 ** np.arange(-3, -10, -1):
        dropped = np.count_nonzero(shares <= share)
        if dropped in (0, tried, len(shares)):
            continue
        tried, x = dropped, objective.form.without(point.x, share)
        if objective(x).exact <= point.exact * (1 + tol / 10):
            objective.screen(x, P["starts"])
            pruned = objective(x)
            if pruned.exact <= point.exact * (1 + tol / 4):
                return pruned
    return point
