"""Transformations that should not change a label, and their fit by polynomials."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_array, check_consistent_length

from ilmnn._polynomials import Array, count_terms, design, monomials, scattered
from ilmnn._trajectories import Trajectories

Method = Literal["least_squares", "taylor"]

_CHECK_POINTS = 4


class Invariance(ABC):
    """A family of transformations with parameters θ in a box, where θ = 0 changes nothing."""

    @abstractmethod
    def trajectories(self, X: Any, y: Any = None) -> Trajectories:
        """The polynomial that each row of X traces."""


class SampledInvariance(Invariance):
    """An invariance whose polynomial is fitted to transformed copies of the data."""

    n_parameters: int
    degree: int
    method: Method

    def __post_init__(self) -> None:
        count_terms(self.n_parameters, self.degree)
        if self.method not in ("least_squares", "taylor"):
            raise ValueError(f"method must be 'least_squares' or 'taylor', got {self.method!r}.")

    @abstractmethod
    def _apply(self, X: Array, theta: Array) -> Array: ...

    def _taylor_step(self) -> float:
        return float(np.finfo(float).eps ** (1 / (self.degree + 2)))

    def trajectories(self, X: Any, y: Any = None) -> Trajectories:
        X = check_array(X, dtype=np.float64)
        return self.fit_trajectories(lambda theta: self._apply(X, theta))

    def fit_trajectories(self, sample: Callable[[Array], Any]) -> Trajectories:
        """Fit the polynomials to ``sample(θ)``, the ``(n, d)`` features of the transformed data.

        The polynomial passes through ``sample(0)``. Its error is measured at four further points.
        """
        origin = np.array(sample(np.zeros(self.n_parameters)))
        if origin.ndim != 2:
            raise ValueError(f"The invariance must give shape (n, d), got {origin.shape}.")
        origin = origin.astype(np.result_type(origin, np.float32), copy=False)

        def displacement(theta: Array) -> Array:
            moved = np.asarray(sample(theta))
            if moved.shape != origin.shape:
                raise ValueError(f"The invariance gave shape {moved.shape}, not {origin.shape}.")
            return moved - origin

        points, weights = design(self.n_parameters, self.degree)
        # Least squares over a vanishing box gives central differences, hence Taylor's expansion.
        step = self._taylor_step() if self.method == "taylor" else 1.0
        roots = np.sqrt(weights)
        solution = np.linalg.pinv(monomials(points, self.degree)[:, 1:] * roots[:, None]) * roots
        solution[np.abs(solution) < 1e-12] = 0
        solution /= monomials(np.full(self.n_parameters, step), self.degree)[1:, None]

        coefficients = np.zeros((len(origin), len(solution) + 1, origin.shape[1]), origin.dtype)
        coefficients[:, 0] = origin
        for theta, shares in zip(step * points, solution.T, strict=True):
            moved = displacement(theta)
            for term in np.flatnonzero(shares):
                coefficients[:, term + 1] += float(shares[term]) * moved

        missed = total = 0.0
        for theta in scattered(_CHECK_POINTS, self.n_parameters):
            moved = displacement(theta)
            modelled = monomials(theta, self.degree)[1:].astype(origin.dtype) @ coefficients[:, 1:]
            missed += np.square(modelled - moved, dtype=float).sum()
            total += np.square(moved, dtype=float).sum()
        error = float(np.sqrt(missed / total)) if total else 0.0
        return Trajectories(coefficients, self.n_parameters, self.degree, error)


def check_ranges(**ranges: Any) -> None:
    for name, value in ranges.items():
        if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
            raise ValueError(f"{name} must be a finite number, 0 or more, got {value!r}.")


@dataclass(frozen=True)
class Scaling(Invariance):
    """Each feature may be multiplied by its own factor in ``[1/s, s]``. Exact, of degree 1.

    Attributes:
        factor: ``s``: a number, one number per feature, or ``"per_class"``, which takes for each
            class and feature 1 + (mean absolute deviation) / (mean absolute value).
    """

    factor: Any = 1.05

    def __post_init__(self) -> None:
        if isinstance(self.factor, str):
            valid = self.factor == "per_class"
        else:
            factor = np.asarray(self.factor, dtype=float)
            valid = factor.ndim <= 1 and bool(np.all((factor >= 1) & (factor < np.inf)))
        if not valid:
            wanted = "a factor of 1 or more, one such factor per feature, or 'per_class'"
            raise ValueError(f"Scaling takes {wanted}, got {self.factor!r}.")

    def trajectories(self, X: Any, y: Any = None) -> Trajectories:
        X = check_array(X, dtype=np.float64)
        n, features = X.shape
        coefficients = np.zeros((n, count_terms(features, 1), features))
        factors = self._factors(X, y)
        coefficients[:, 0] = X
        coefficients[:, 1 + np.arange(features), np.arange(features)] = X * (factors - 1)
        return Trajectories(coefficients, features, 1, lower=-1 / factors)

    def _factors(self, X: Array, y: Any) -> Array:
        if not isinstance(self.factor, str):
            shape, features = np.shape(self.factor), X.shape[1]
            if shape not in ((), (features,)):
                raise ValueError(f"Scaling has {shape[0]} factors, but X has {features} features.")
            return np.full(X.shape, self.factor, dtype=float)
        if y is None:
            raise ValueError("Scaling('per_class') needs labels: give a fixed factor instead.")
        check_consistent_length(X, y)
        factors = np.ones_like(X)
        for label in np.unique(y):
            rows = np.asarray(y) == label
            spread = np.abs(X[rows] - X[rows].mean(axis=0)).mean(axis=0)
            size = np.abs(X[rows]).mean(axis=0)
            factors[rows] += spread / np.where(size > 0, size, 1)
        return factors


def _as_plane_points(X: Array) -> Array:
    if X.shape[1] % 2:
        raise ValueError(f"Rows must be 2-D points (x1, y1, ...), but X has {X.shape[1]} features.")
    return X.reshape(len(X), -1, 2)


@dataclass(frozen=True)
class Rotation(SampledInvariance):
    """Rows of 2-D points (x₁, y₁, x₂, y₂, ...) turn about the origin by up to ``angle`` degrees."""

    angle: float = 5.0
    degree: int = 2
    method: Method = "least_squares"
    n_parameters = 1

    def __post_init__(self) -> None:
        check_ranges(angle=self.angle)
        super().__post_init__()

    def _apply(self, X: Array, theta: Array) -> Array:
        angle = np.radians(self.angle) * theta[0]
        cos, sin = np.cos(angle), np.sin(angle)
        return (_as_plane_points(X) @ [[cos, sin], [-sin, cos]]).reshape(X.shape)


@dataclass(frozen=True)
class Affine(SampledInvariance):
    """Rows of 2-D points (x₁, y₁, x₂, y₂, ...) become ``(I + A) p + t``. Exact, of degree 1.

    Attributes:
        linear: The bound on each of the four entries of A.
        shift: The bound on each of the two entries of t.
    """

    linear: float = 0.05
    shift: float = 0.0
    n_parameters = 6
    degree = 1
    method = "least_squares"

    def __post_init__(self) -> None:
        check_ranges(linear=self.linear, shift=self.shift)

    def _apply(self, X: Array, theta: Array) -> Array:
        matrix = np.eye(2) + self.linear * theta[:4].reshape(2, 2)
        return (_as_plane_points(X) @ matrix.T + self.shift * theta[4:]).reshape(X.shape)


@dataclass(frozen=True)
class Transformation(SampledInvariance):
    """Any ``function(X, θ)`` that returns the transformed rows, for θ in ``[-1, 1]ᵐ``.

    ``function(X, 0)`` must return X.
    """

    function: Callable[[Array, Array], Any]
    n_parameters: int = 1
    degree: int = 2
    method: Method = "least_squares"

    def _apply(self, X: Array, theta: Array) -> Array:
        # A copy, because a function that works in place would otherwise change the data.
        return self.function(X.copy(), theta)
