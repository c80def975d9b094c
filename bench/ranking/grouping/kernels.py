"""The average Euclidean distance between the faces of two groups."""

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import unrounded
from bench.metrics.fixed.reduction import Reduction
from ilmnn._lanes import inner, kernel

# The faces, and as a sparse matrix has them, where each group starts and the faces that it holds.
Members = tuple[Array, Array, Array]
# Of the squared distances between means, which are scaled to lie within 2 of each other.
_ROUNDING = 1e-5


@inner
def _average(members: Members, a: int, b: int) -> float:
    faces, starts, held = members
    total = 0.0
    for j in held[starts[b] : starts[b + 1]]:
        for i in held[starts[a] : starts[a + 1]]:
            total += np.sqrt(unrounded(Reduction.SQUARES, faces[i], faces[j]))
    return total / (starts[a + 1] - starts[a]) / (starts[b + 1] - starts[b])


@kernel
def nearest_groups(
    members: Members, rows: Array, squares: Array, spread: Array, near: Array, least: Array
) -> None:
    """Correct ``near``, the nearest by the mean ``squares``, and its distance in ``least``.
    Rows of -1 are left as they are."""
    for i, a in enumerate(rows):
        first = near[i]
        if a < 0:
            continue
        least[i] = _average(members, a, first)
        reach = least[i] ** 2 + spread[a] + _ROUNDING
        for b in range(len(spread)):
            if squares[i, b] - spread[b] <= reach and b != first:
                average = _average(members, a, b)
                if average < least[i]:
                    near[i], least[i], reach = b, average, average**2 + spread[a] + _ROUNDING
