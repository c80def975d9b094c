"""L-BFGS that keeps its memory while the function changes a little between steps.

scipy's starts afresh at each call, and on 10⁴ to 10⁶ variables a step of it costs more than an
evaluation here.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ilmnn._polynomials import Array

_MEMORY = 10
_TRIALS = 15
_UPPER = np.tri(_MEMORY).T


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array
    exact: float  # the objective without smoothing
    lift: float = 0.0  # at a minimum, value + lift is still no more than the exact optimum


class LBFGS:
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
