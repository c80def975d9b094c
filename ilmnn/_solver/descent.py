"""Rounds of L-BFGS, between which the working set and the multipliers are renewed."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ilmnn._polynomials import Array

_MEMORY = 10
_TRIALS = 15
_UPPER = np.tri(_MEMORY).T
# Told after each round: the steps so far, the objective, and its estimated relative excess.
Report = Callable[[int, float, float], None]

# Steps per round. Rounds start short, since the working set changes most at first.
_FIRST_ROUND = 4
_LONGEST_ROUND = 20
# The most rounds in a row that a lazy descent goes without screening.
_UNSCREENED_ROUNDS = 3
# Under a limit on the rank the multipliers can circle, until the smoothing is narrow enough.
_STALLED_ROUNDS = 5


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array
    exact: float  # the objective without smoothing
    lift: float = 0.0  # at a minimum, value + lift is still no more than the exact optimum


class LBFGS:
    """Keeps its memory while the function changes a little between steps. scipy's starts afresh at
    each call, and on 10⁴ to 10⁶ variables a step of it costs more than an evaluation here.
    """

    def __init__(self) -> None:
        self.count = 0
        # Rings of the steps s and the changes of gradient y, and their products with each y.
        self.memory = np.empty((0, 2, 0))
        self.products = np.zeros((_MEMORY, 2, _MEMORY))

    def step(self, function: Callable[[Array], Point], point: Point) -> Point | None:
        """A lower point, or None if there is none along the direction."""
        direction = self._direction(point)
        slope = float(np.vdot(direction, point.gradient))
        if not slope < 0:
            return None
        length = min(1.0, float(0.5 * np.linalg.norm(point.x) / np.linalg.norm(direction)))
        for _ in range(_TRIALS):
            trial = function(point.x + length * direction)
            rise = trial.value - point.value
            if rise <= 1e-4 * length * slope:
                s, y = (trial.x - point.x).ravel(), (trial.gradient - point.gradient).ravel()
                if s @ y > 1e-6 * length * -slope:
                    self._remember(s, y)
                return trial
            parabola = -slope * length / (2 * (rise - length * slope)) if np.isfinite(rise) else 0
            length *= min(max(float(parabola), 0.1), 0.5)
        return None

    def _remember(self, s: Array, y: Array) -> None:
        if not self.count:
            self.memory = np.empty((_MEMORY, 2, len(s)), s.dtype)
        slot = self.count % _MEMORY
        self.memory[slot, 0], self.memory[slot, 1] = s, y
        self.count += 1
        products = (self._vectors() @ self.memory[slot, 1]).reshape(-1, 2)
        self.products[: len(products), :, slot] = products
        self.products[slot, 1, : len(products)] = products[:, 1]

    def _vectors(self) -> Array:
        return self.memory[: self.count].reshape(-1, self.memory.shape[2])

    def _direction(self, point: Point) -> Array:
        """The two-loop recursion in its compact form, which needs numpy's BLAS only.

        Alternating with scipy's own copy makes the two thread pools wait for each other.
        """
        q = -point.gradient.ravel()
        if not self.count:
            size = float(np.linalg.norm(q)) or 1.0
            return (q * float(0.2 * np.linalg.norm(point.x) / size)).reshape(point.x.shape)
        vectors = self._vectors()
        by_age = np.arange(max(0, self.count - _MEMORY), self.count) % _MEMORY
        sq, yq = (vectors @ q).reshape(-1, 2)[by_age].T
        products = self.products[by_age][:, :, by_age]
        sy, yy = products[:, 0] * _UPPER[: len(sq), : len(sq)], products[:, 1]
        inverse, scale = np.linalg.inv(sy), float(sy[-1, -1] / yy[-1, -1])
        alpha = inverse @ sq
        shares = np.empty((len(sq), 2), q.dtype)
        shares[by_age, 0] = (sy.diagonal() * alpha + scale * (yy @ alpha - yq)) @ inverse
        shares[by_age, 1] = -scale * alpha
        return (shares.ravel() @ vectors + scale * q).reshape(point.x.shape)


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
