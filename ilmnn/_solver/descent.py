"""Rounds of L-BFGS, between which the working set and the multipliers are renewed."""

from collections.abc import Callable
from typing import Protocol

from ilmnn._polynomials import Array
from ilmnn._solver.lbfgs import LBFGS, Point

# Told after each round: the steps so far, the objective, and its estimated relative excess.
Report = Callable[[int, float, float], None]

# Steps per round. Rounds start short, since the working set changes most at first.
_FIRST_ROUND = 4
_LONGEST_ROUND = 20
# The most rounds in a row that a lazy descent goes without screening.
_UNSCREENED_ROUNDS = 3
# Under a limit on the rank the multipliers can circle, until the smoothing is narrow enough.
_STALLED_ROUNDS = 5


class Smoothed(Protocol):
    """An objective whose kinks are smoothed by an augmented Lagrangian."""

    smoothing: float

    def __call__(self, x: Array) -> Point: ...

    def screen(self, x: Array) -> None:
        """Make the objective exact at x."""

    def update_multipliers(self, x: Array) -> None: ...


class Descent:
    """The iterate, the best point so far, and the record of the rounds.

    A ``lazy`` one, for problems on which screening costs many steps, skips it while the last
    screening found little that the working set had missed.
    """

    def __init__(self, x: Array, report: Report, lazy: bool = False) -> None:
        self.report, self.lazy, self.iterations = report, lazy, 0
        self.restart(x)

    def restart(self, x: Array) -> None:
        self.x, self.optimiser = x, LBFGS()

    def run(self, objective: Smoothed, tol: float, limit: int, near: bool = False) -> bool:
        """Descend until the objective seems within ``tol`` of its optimum; say whether it did.

        ``near`` says that the iterate is good enough to take the first multipliers from.
        """
        objective.screen(self.x)
        if near:
            objective.update_multipliers(self.x)
        self.best = point = objective(self.x)
        self.history = [point.exact]
        first, steps, trust = self.iterations, _FIRST_ROUND, 0
        gains: list[tuple[int, float]] = []
        while self.iterations < limit:
            start = point
            point = self._round(objective, point, min(steps, limit - self.iterations))
            believed, self.x, done = point.value, point.x, self.iterations - first
            floor = believed + point.lift
            earlier = sum(gain for step, gain in gains if step > 0.75 * done)

            least = min(self.best.exact, point.exact)
            seems_done = _excess(least, floor, earlier + start.value - believed) <= tol
            if trust and not seems_done and self.iterations < limit:
                trust -= 1
            else:
                objective.screen(self.x)
                point = objective(self.x)
                self.best = min(self.best, point, key=lambda candidate: candidate.exact)
                self.history.append(least := self.best.exact)
                allowed = max(0.1 * (start.value - believed), tol * least / 4)
                trust = _UNSCREENED_ROUNDS * (self.lazy and point.value - believed < allowed)

            gain, missed = start.value - point.value, point.value - believed
            gains.append((done, gain))
            gap, excess = max(least - floor, 0), _excess(least, floor, earlier + gain)
            self.report(self.iterations, self.best.exact, excess)
            if excess <= tol:
                return True
            if missed > max(gain, gap / 2):
                # The steps went beyond where the working set holds.
                steps = max(2, steps // 2)
                continue
            steps = min(max(done // 3, 2 * _FIRST_ROUND), 2 * steps, _LONGEST_ROUND)
            if gain < 2 * gap:
                objective.update_multipliers(self.x)
                if gain < 0.3 * gap or self.history.count(least) > _STALLED_ROUNDS:
                    objective.smoothing /= 2
                point = objective(self.x)
        return False

    def _round(self, objective: Smoothed, point: Point, steps: int) -> Point:
        for _ in range(steps):
            self.iterations += 1
            lower = self.optimiser.step(objective, point)
            if lower is None:
                self.optimiser = LBFGS()
                break
            point = lower
        return point


def _excess(exact: float, smoothed: float, recent_gain: float) -> float:
    """The share by which the objective seems to lie above its optimum.

    The smoothed objective's minimum over the working set is a lower bound. How far it still lies
    below is judged by the gain over the last quarter of the steps. A smoothed value above the best
    exact one is that much short of its minimum.
    """
    return (abs(exact - smoothed) + 2 * max(recent_gain, 0)) / (exact or 1)
