"""Normalisations of contiguous float64 rows. A row's result never depends on the other rows.

A row that cannot be normalised gets a last feature of its own, so that all such rows are equal to
each other and as far as can be from sharing anything with the rest.
"""

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import unrounded
from bench.metrics.fixed.reduction import Reduction
from ilmnn._lanes import kernel


def unit_length(rows: Array) -> Array:
    """``(n, d + 1)`` rows of Euclidean length 1."""
    out = np.empty((len(rows), rows.shape[1] + 1))
    _unit_length(rows, np.zeros(rows.shape[1]), out)
    return out


@kernel
def _unit_length(rows: Array, origin: Array, out: Array) -> None:
    for i in range(len(rows)):
        row, unit = rows[i], out[i]
        # Dividing by the largest feature first makes multiples of one row equal to the last bit.
        largest = unrounded(Reduction.LARGEST, row, origin)
        divisor = largest if largest else 1.0
        for k in range(len(row)):
            unit[k] = row[k] / divisor
        unit[len(row)] = largest == 0
        factor = 1 / np.sqrt(unrounded(Reduction.SQUARES, origin, unit)) if largest else 1.0
        for k in range(len(row)):
            unit[k] *= factor
