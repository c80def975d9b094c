"""Monomials in a fixed order, and the points of the box at which polynomials are fitted."""

import functools
from itertools import chain, combinations_with_replacement, product
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The search between two trajectories costs the cube of their number of terms.
MAX_TERMS = 200


def count_terms(n_parameters: int, degree: int) -> int:
    """How many monomials there are; refuses a polynomial that is too large to search."""
    for name, value in (("degree", degree), ("n_parameters", n_parameters)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"{name} must be a positive integer, got {value!r}.")
    terms = comb(n_parameters + degree, degree)
    if terms > MAX_TERMS:
        cause = f"Degree {degree} in {n_parameters} parameters has {terms} terms"
        raise ValueError(f"{cause}, over {MAX_TERMS}: lower the degree, or drop parameters.")
    return terms


@functools.cache
def exponents(n_parameters: int, degree: int) -> Array:
    """``(terms, n_parameters)`` powers, in the order 1, a, b, ..., a², ab, ..., b², ..."""
    parameters = range(n_parameters)
    orders = (combinations_with_replacement(parameters, order) for order in range(degree + 1))
    return np.array([[factors.count(p) for p in parameters] for factors in chain(*orders)])


def monomials(theta: Array, degree: int) -> Array:
    """``(..., n_parameters)`` to ``(..., terms)``."""
    return np.prod(theta[..., None, :] ** exponents(theta.shape[-1], degree), axis=-1)


def lattice(values: Any, n_parameters: int) -> Array:
    return np.array(list(product(values, repeat=n_parameters)), dtype=float)


def scattered(count: int, n_parameters: int) -> Array:
    """Fixed points spread over the box."""
    from scipy.stats import qmc

    return 2 * qmc.Halton(n_parameters, seed=0).random(count) - 1


def design(n_parameters: int, degree: int) -> tuple[Array, Array]:
    """Few points, and their weights, whose weighted sums stand for integrals over the box."""
    if n_parameters == 3 and degree <= 2:
        # The 14-point cubature of the cube is exact to degree 5, as is the 27-point Gauss rule.
        axes = np.vstack([np.eye(3), -np.eye(3)]) * np.sqrt(19 / 30)
        corners = lattice((-1, 1), 3) * np.sqrt(19 / 33)
        return np.vstack([axes, corners]), np.repeat([320.0, 121.0], [6, 8])
    terms = count_terms(n_parameters, degree)
    if (degree + 1) ** n_parameters <= 4 * terms:
        nodes, weights = np.polynomial.legendre.leggauss(degree + 1 + (n_parameters == 1))
        return lattice(nodes, n_parameters), lattice(weights, n_parameters).prod(axis=1)
    half = scattered(2 * terms, n_parameters)
    return np.vstack([half, -half]), np.ones(4 * terms)
