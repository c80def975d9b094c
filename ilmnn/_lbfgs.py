"""L-BFGS that keeps its memory while the function changes a little between steps.

scipy's starts afresh at each call, and on 10⁴ to 10⁶ variables a step of it costs more than an
evaluation here.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs

from ilmnn._polynomials import Array

_MEMORY = 10
_TRIALS = 15


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array
    exact: float  # the objective without smoothing


class LBFGS:
    def __init__(self) -> None:
        self.memory: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)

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
                curvature = float(s @ y)
                if curvature > 1e-6 * length * -slope:
                    self.memory.append((s, y, curvature))
                return trial
            parabola = -slope * length / (2 * (rise - length * slope)) if np.isfinite(rise) else 0
            length *= min(max(float(parabola), 0.1), 0.5)
        return None

    def _direction(self, point: Point) -> Array:
        q = -point.gradient.ravel()
        if not self.memory:
            size = float(np.linalg.norm(q)) or 1.0
            return (q * float(0.2 * np.linalg.norm(point.x) / size)).reshape(point.x.shape)
        axpy, dot = get_blas_funcs(("axpy", "dot"), (q,))
        shares = []
        for s, y, curvature in reversed(self.memory):
            shares.append(dot(s, q) / curvature)
            q = axpy(y, q, a=-shares[-1])
        _, y, curvature = self.memory[-1]
        q *= curvature / dot(y, y)
        for s, y, curvature in self.memory:
            q = axpy(s, q, a=shares.pop() - dot(y, q) / curvature)
        return q.reshape(point.x.shape)
