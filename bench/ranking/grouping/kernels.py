"""The nearest group by average Euclidean distance, comparing as few faces as bounds allow."""

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import unrounded
from bench.metrics.fixed.reduction import Reduction
from ilmnn._lanes import inlined, kernel

# The faces, the groups' running sizes, and ``ends``, ``next`` and ``begun`` of ``FromShortlist``.
Members = tuple[Array, Array, Array, Array, Array]
# Each group's row of ``FromShortlist.shapes``, its floor, and what a scaled distance of 1 is.
Groups = tuple[Array, Array, float]
# Of the squared distances between means, which are scaled to lie within 2 of each other.
ROUNDING = 1e-5
_WORTH_REMEMBERING = 8  # faces


@inlined
def _average(members: Members, a: int, b: int) -> float:
    """A group grows at its end, so a face's sum over it goes on from where it last stopped."""
    faces, starts, ends, following, begun = members
    if starts[a + 1] - starts[a] > starts[b + 1] - starts[b]:
        a, b = b, a
    total, i, first = 0.0, ends[a, 0], ends[b, 0]
    while i >= 0:
        known = begun[i, first % begun.shape[1]]  # a group's first face, the last summed, the sum
        j, own = (following[int(known[1])], known[2]) if known[0] == first else (first, 0.0)
        while j >= 0:
            own += np.sqrt(unrounded(Reduction.SQUARES, faces[i, :-2], faces[j, :-2]))
            j = following[j]
        if starts[b + 1] - starts[b] > _WORTH_REMEMBERING:
            known[0], known[1], known[2] = first, ends[b, 1], own
        total, i = total + own, following[i]
    return total / (starts[a + 1] - starts[a]) / (starts[b + 1] - starts[b])


@inlined
def _at_least(shapes: Array, a: int, b: int, square: float) -> float:
    """The average is at least the distance of the means. And every distance d between the groups
    has (d - low)(high - d) >= 0, which on average bounds it by the mean ``square``."""
    low = max(shapes[a, 0], shapes[b, 0])
    high = min(shapes[a, 1], shapes[b, 1], shapes[a, 2] + shapes[b, 2])
    of_means = np.sqrt(max(square - ROUNDING - shapes[a, 3] - shapes[b, 3], 0.0))
    return max(of_means, (square - ROUNDING + low * high) / (low + high))


@kernel
def nearest_groups(
    members: Members, groups: Groups, tile: tuple[Array, int, Array], near: Array, least: Array
) -> None:
    """Lower ``least`` by the groups from ``start`` on, trying first the column that is in ``near``.
    Beyond every floor a bound will do, and ``near`` is then -1."""
    (shapes, floors, scale), (rows, start, squares) = groups, tile
    for i, a in enumerate(rows):
        first, low, high, reach = near[i], shapes[a, 0], shapes[a, 1], np.inf
        for k in range(-1, squares.shape[1]):
            j = first if k < 0 else k
            if squares[i, j] < reach and k != first:
                b = start + j
                value = max(floors[b], scale * _at_least(shapes, a, b, squares[i, j]))
                if exact := value < least[i] and value <= floors[-1]:
                    value = scale * _average(members, a, b)
                if value < least[i]:
                    near[i], least[i] = b if exact else -1, value
                reach = least[i] / scale * (low + high) - low * high + ROUNDING
            if k < 0 and squares[i, first] >= reach:
                break
