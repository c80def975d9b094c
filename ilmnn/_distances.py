"""The smallest distance between two trajectories, for queries."""

import numpy as np

from ilmnn._geometry.search import Batch, Search, Side
from ilmnn._polynomials import Array
from ilmnn._trajectories import Trajectories

_STARTS = 4
_TILE_ROWS = 1024


def trajectory_distances(A: Trajectories, B: Trajectories) -> Array:
    """The ``(len(A), len(B))`` smallest Euclidean distances between two sets of trajectories.

    For a learned metric, pass ``A.project(model.components_)`` and likewise B. At degree 1 the
    result is exact. Above that it is the best of several local minima, so never too small.
    """
    if not (isinstance(A, Trajectories) and isinstance(B, Trajectories)):
        raise ValueError("trajectory_distances takes Trajectories: see Invariance.trajectories.")
    if B.coefficients[:, 1:].any() and not A.coefficients[:, 1:].any():
        # The starts of the search are spread along the first of the two.
        return trajectory_distances(B, A).T
    A, B = _like(A, B), _like(B, A)
    first, second = ((T.n_parameters, T.degree, T.shape[2]) for T in (A, B))
    if first != second:
        raise ValueError(f"A and B differ in (parameters, degree, features): {first} and {second}.")
    squared = np.zeros((len(A), len(B)))
    if not squared.size:
        return squared
    search = Search(A.n_parameters, A.degree, np.float64)
    starts, tolerance = (_STARTS, 1e-6) if A.degree > 1 else (0, 1e-10)
    terms, features = A.shape[1:]
    centre, tile = np.median(B.coefficients[:_TILE_ROWS, 0], axis=0), _TILE_ROWS // terms

    def part(paths: Trajectories, first: int) -> tuple[Array, Side]:
        centred = paths.coefficients[first : first + tile].astype(np.float64, order="C")
        centred[:, 0] -= centre  # a common offset would cancel badly in the inner products
        return centred, search.side(centred, paths.lower[first : first + tile])

    for row in range(0, len(A), tile):
        a, a_side = part(A, row)
        for column in range(0, len(B), tile):
            b, b_side = part(B, column)
            cross = a.reshape(len(a) * terms, features) @ b.reshape(len(b) * terms, features).T
            left, right = np.divmod(np.arange(len(a) * len(b)), len(b))
            batch = Batch(left, right, cross, left * terms, right * terms)
            theta = np.zeros((len(left), 2 * A.n_parameters))
            values = search(a_side, b_side, batch, theta, starts, tolerance)
            # What lies within the rounding error of the inner products is a true zero.
            noise = 1e-13 * (a_side.gram[left, 0, 0] + b_side.gram[right, 0, 0])
            values[values <= noise] = 0
            squared[row : row + tile, column : column + tile] = values.reshape(len(a), len(b))
    return np.sqrt(squared, out=squared)


def _like(A: Trajectories, B: Trajectories) -> Trajectories:
    """A in the form of B if that is the more general: a higher degree, or A is only points."""
    same = A.n_parameters == B.n_parameters
    if B.shape[1] <= A.shape[1] or (not same and A.coefficients[:, 1:].any()):
        return A
    more = B.shape[1] - A.shape[1]
    coefficients = np.pad(A.coefficients, ((0, 0), (0, more), (0, 0)))
    return Trajectories(coefficients, B.n_parameters, B.degree, A.error, A.lower if same else 0.0)
