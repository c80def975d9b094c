"""The steps' compiled loops, which are imported only when a step runs."""

import math

import numpy as np

from bench.arrays import Array
from ilmnn._lanes import kernel

# Relative to the centre: a neighbour within float32 rounding of it counts as equal.
_ROUNDING = np.float32(4e-7)


@kernel
def _compare(padded: Array, margin: int, corners: Array, weights: Array, codes: Array) -> None:
    count, height, width = codes.shape
    for face in range(count):
        for point in range(len(corners)):
            top, left = corners[point, 0], corners[point, 1]
            a, b, c, d = weights[point, 0], weights[point, 1], weights[point, 2], weights[point, 3]
            bit = np.int32(1 << point)
            for row in range(height):
                centres = padded[face, row + margin, margin:]
                upper = padded[face, row + top, left:]
                lower = padded[face, row + top + 1, left:]
                out = codes[face, row]
                for x in range(width):
                    # Interpolating differences, not values, keeps a flat region exactly flat.
                    centre = centres[x]
                    rise = a * (upper[x] - centre) + b * (upper[x + 1] - centre)
                    rise += c * (lower[x] - centre) + d * (lower[x + 1] - centre)
                    out[x] |= bit * (rise >= -_ROUNDING * abs(centre))


def ring_patterns(images: Array, points: int, radius: float) -> Array:
    """Bit ``p`` is set where neighbour ``p`` is no darker. Beyond its edges an image continues."""
    margin = math.ceil(radius) + 1
    angles = 2 * np.pi * np.arange(points) / points
    positions = margin + np.round(radius * np.stack([-np.sin(angles), np.cos(angles)], axis=1), 5)
    corners = np.floor(positions)
    down, right = (positions - corners).T
    weights = [(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right]
    padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin)), mode="edge")
    padded, codes = np.ascontiguousarray(padded, np.float32), np.zeros(images.shape, np.int32)
    _compare(padded, margin, corners.astype(np.int64), np.stack(weights, 1, dtype="f4"), codes)
    return codes


@kernel
def count_at_or_below(values: Array, order: Array, counts: Array) -> None:
    """Fill ``counts`` with how many of its row are no larger than each value."""
    rows, size = values.shape
    for row in range(rows):
        count = size
        for place in range(size - 1, -1, -1):
            if values[row, order[row, place]] != values[row, order[row, count - 1]]:
                count = place + 1
            counts[row, order[row, place]] = count
