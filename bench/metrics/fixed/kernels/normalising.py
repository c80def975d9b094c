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


def unit_mass(rows: Array) -> Array:
    """``(n, d + 1)`` rows that sum to 1."""
    out = np.empty((len(rows), rows.shape[1] + 1))
    _unit_mass(rows, np.zeros(rows.shape[1]), out)
    return out


@kernel
def _unit_mass(rows: Array, origin: Array, out: Array) -> None:
    for i in range(len(rows)):
        row, unit = rows[i], out[i]
        mass = unrounded(Reduction.ABSOLUTE, row, origin)
        divisor = mass if mass else 1.0
        for k in range(len(row)):
            unit[k] = row[k] / divisor
        unit[len(row)] = mass == 0


def cumulative_shares(rows: Array, lengths: Array) -> Array:
    """The distribution function of each segment; the uniform one for an empty segment."""
    out = np.empty_like(rows)
    _cumulative_shares(rows, lengths, out)
    return out


@kernel
def _cumulative_shares(rows: Array, lengths: Array, out: Array) -> None:
    for i in range(len(rows)):
        start = 0
        for length in lengths:
            bins, shares = rows[i, start : start + length], out[i, start : start + length]
            mass = 0.0
            for k in range(length):
                mass += bins[k]
                shares[k] = mass
            for k in range(length):
                shares[k] = shares[k] / mass if mass else (k + 1) / length
            start += length
