"""The polynomial that each point traces as the parameters of a transformation vary."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilmnn._polynomials import Array, count_terms, monomials

# Through more copies than this allows, a polynomial would swing between them.
_HIGHEST_DEGREE = 4


@dataclass(frozen=True, eq=False)
class Trajectories:
    """One polynomial per point, on the box ``lower <= θ <= 1``.

    Attributes:
        coefficients: ``(n, terms, d)``, for the monomials 1, θ₁, ..., θₘ, θ₁², θ₁θ₂, ...
            Term 0 is the untransformed point.
        n_parameters: The length of θ.
        degree: The highest total power.
        error: The polynomial's error over the displacement that it models (root mean squares).
            0 is exact, and 1 is no better than leaving the point where it is.
        lower: The box's lower corner, in [-1, 0]: a number, or ``(n, n_parameters)``.
    """

    coefficients: Array
    n_parameters: int
    degree: int
    error: float = 0.0
    lower: Any = -1.0

    def __post_init__(self) -> None:
        coefficients = np.asarray(self.coefficients)
        if coefficients.dtype != np.float32:
            coefficients = coefficients.astype(np.float64, copy=False)
        terms = count_terms(self.n_parameters, self.degree)
        if coefficients.ndim != 3 or coefficients.shape[1] != terms:
            wanted = f"(n, {terms}, d) for degree {self.degree} in {self.n_parameters} parameters"
            raise ValueError(f"coefficients must have shape {wanted}, got {coefficients.shape}.")
        if not np.isfinite(coefficients).all():
            raise ValueError("The trajectories contain NaN or infinity.")
        lower = np.asarray(self.lower, dtype=float)
        shape = (len(coefficients), self.n_parameters)
        if lower.shape not in ((), shape) or not np.all((lower >= -1) & (lower <= 0)):
            raise ValueError(f"lower must lie in [-1, 0], as a number or with shape {shape}.")
        object.__setattr__(self, "coefficients", coefficients)
        object.__setattr__(self, "lower", np.full(shape, lower))

    @classmethod
    def from_copies(cls, copies: Any, degree: int | None = None) -> "Trajectories":
        """Curves through ``(n, d)`` copies of the same points, each changed more than the last.

        θ runs from 0 at the first copy to 1 at the last, in equal steps. The curves pass through
        up to five copies, or ``degree + 1``; more are fitted by least squares. One copy is a point.
        """
        first, *others = stack = check_copies(copies)
        degree = min(max(len(others), 1), _HIGHEST_DEGREE) if degree is None else degree
        coefficients = np.zeros((len(first), count_terms(1, degree), first.shape[1]), first.dtype)
        coefficients[:, 0], error = first, 0.0
        if others:
            moves = (stack[1:] - first).reshape(len(others), -1)
            powers = np.linspace(0, 1, len(stack))[1:, None] ** np.arange(1, len(stack))[:degree]
            fitted = np.linalg.pinv(powers) @ moves
            coefficients[:, 1 : len(fitted) + 1] = fitted.reshape(-1, *first.shape).swapaxes(0, 1)
            if degree < len(others) and moves.any():
                error = float(np.linalg.norm(powers @ fitted - moves) / np.linalg.norm(moves))
        return cls(coefficients, 1, degree, error, lower=0.0)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the coefficients. With it scikit-learn splits trajectories along with X."""
        return self.coefficients.shape

    def __len__(self) -> int:
        return len(self.coefficients)

    def __getitem__(self, rows: Any) -> "Trajectories":
        """The trajectories of some points: a slice, a mask or an array of indices."""
        return replace(self, coefficients=self.coefficients[rows], lower=self.lower[rows])

    def at(self, theta: Any) -> Array:
        """The ``(n, d)`` points at θ, which is ``(m,)`` for all or ``(n, m)``, one each."""
        theta = check_theta(theta, len(self), self.n_parameters)
        return np.einsum("nt,ntd->nd", monomials(theta, self.degree), self.coefficients)

    def project(self, components: Array) -> "Trajectories":
        """The trajectories after the linear map ``x -> components @ x``."""
        n, terms, features = self.shape
        mapped = self.coefficients.reshape(n * terms, features) @ np.asarray(components).T
        return replace(self, coefficients=mapped.reshape(n, terms, len(components)))


def check_copies(copies: Any) -> Array:
    """``(copies, n, d)`` floats."""
    shapes = [np.shape(copy) for copy in copies]
    if len(set(shapes)) != 1 or len(shapes[0]) != 2 or 0 in shapes[0]:
        got = ", ".join(map(str, dict.fromkeys(shapes))) or "none"
        wanted = "a list of (n, d) arrays of one shape, with the same faces in the same order"
        raise ValueError(f"Give {wanted}, such as [clean, mild, strong]; got shapes {got}.")
    stack = np.stack([np.asarray(copy) for copy in copies])
    stack = stack if stack.dtype == np.float32 else stack.astype(np.float64, copy=False)
    if not np.isfinite(stack).all():
        raise ValueError("The copies contain NaN or infinity.")
    return stack


def check_theta(theta: Any, n: int, n_parameters: int) -> Array:
    """θ as one row per point."""
    theta = np.asarray(theta, dtype=float)
    if theta.shape not in ((n_parameters,), (n, n_parameters)) or not np.isfinite(theta).all():
        wanted = f"shape ({n_parameters},) or ({n}, {n_parameters})"
        raise ValueError(f"theta must be finite with {wanted}, got shape {theta.shape}.")
    return np.broadcast_to(theta, (n, n_parameters))
