"""The polynomial that each point traces as the parameters of a transformation vary."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilmnn._polynomials import Array, count_terms, monomials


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
            raise ValueError(
                f"Trajectories of degree {self.degree} in {self.n_parameters} parameters need "
                f"coefficients of shape (n, {terms}, d), got {coefficients.shape}."
            )
        if not np.isfinite(coefficients).all():
            raise ValueError("The trajectories contain NaN or infinity.")
        lower = np.asarray(self.lower, dtype=float)
        shape = (len(coefficients), self.n_parameters)
        if lower.shape not in ((), shape) or not np.all((lower >= -1) & (lower <= 0)):
            raise ValueError(f"lower must lie in [-1, 0], as a number or with shape {shape}.")
        object.__setattr__(self, "coefficients", coefficients)
        object.__setattr__(self, "lower", np.full(shape, lower))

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


def check_theta(theta: Any, n: int, n_parameters: int) -> Array:
    """θ as one row per point."""
    theta = np.asarray(theta, dtype=float)
    if theta.shape not in ((n_parameters,), (n, n_parameters)) or not np.isfinite(theta).all():
        raise ValueError(
            f"theta must be finite with shape ({n_parameters},) or ({n}, {n_parameters}), "
            f"got shape {theta.shape}."
        )
    return np.broadcast_to(theta, (n, n_parameters))
