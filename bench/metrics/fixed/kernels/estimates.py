"""Fast float32 estimates of a reduction, with a bound on their error.

With rows centred (χ² aside) and scaled into [-1, 1], a tile holds the gallery row's term and the
sum or maximum over the features. Adding the query's term gives E, a fixed share of the reduction:

    SQUARES   1/2   Σa²/2 + Σb²/2 − Σab
    ABSOLUTE  1/2   −Σa/2 − Σb/2 + Σmax(a, b)
    LARGEST   1     max|a − b|
    CHI2      1/4   Σa/4 + Σb/4 − Σab/(a + b)

The error is at most (roundings in the longest chain) · 2⁻²⁴ · (the sum of the terms' sizes). That
sum is bounded through the query and E alone, so a far outlier in the gallery widens no bound:

    SQUARES   ‖b‖ ≤ ‖a‖ + √(2E), so  ‖a‖‖b‖ ≤ 3Σa²/2 + E  and  Σb²/2 ≤ Σa² + 2E
    ABSOLUTE  Σ|max(a, b)| and Σ|b|  ≤ Σ|a| + 2E
    LARGEST   |a| and |b|  ≤ max|a| + E
    CHI2      (a − b)²/(a + b) ≥ b − 3a, so  Σab/(a + b) and Σb/4  ≤ Σa + E
"""

import math
from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.base import Reduction
from bench.metrics.fixed.kernels.exact import (
    largest_gap,
    sum_of_differences,
    sum_of_gaps,
    sum_of_squares,
)
from bench.metrics.fixed.kernels.lanes import kernel
from bench.metrics.fixed.kernels.tiles import CHUNK, GALLERY_PANEL, GROUP, QUERY_PANEL

_ROUNDOFF = 2.0**-24
# χ² raises smaller features to this, so that a product of four reciprocals fits in float32.
_LEAST_MASS = 2.0**-30
# Covers underflow in one feature.
_LEAST_ERROR = 2.0**-120
_CACHE_LINE = 64


class Bounds(NamedTuple):
    """Query ``i``'s estimate of a reduced value ``x`` is ``gain * x - terms[i]``,
    give or take ``absolute[i] + relative * gain * x``."""

    gain: float
    relative: float
    terms: Array
    absolute: Array


class Estimator:
    """Packs a block of embedded queries, and gallery rows to go with them, for ``fill_tile``.

    Args:
        largest: No embedded feature of a query or gallery row is larger in size.
        capacity: The most gallery rows that are packed at once.
    """

    def __init__(self, reduction: Reduction, queries: Array, largest: float, capacity: int) -> None:
        n_features = queries.shape[1]
        self._reduction = int(reduction)
        self._depth = round_up(n_features, GROUP)
        if reduction == Reduction.CHI2:
            self._centre, self._scale = np.zeros(n_features), 1 / (largest or 1)
        else:
            self._centre, self._scale = queries.mean(axis=0), 0.5 / (largest or 1)
        self._buffer = self._panels(capacity, GALLERY_PANEL)
        self.queries = self._panels(len(queries), QUERY_PANEL)
        terms = self._pack(queries, self.queries)
        sizes = np.empty(len(queries))
        _measure(self._reduction, queries, self._centre, sizes)

        chunk, joins = min(self._depth, CHUNK), 3 * math.ceil(self._depth / CHUNK)
        # The last figure of each chain covers the inputs, the terms and the bounds' own rounding.
        share, power, roundings, of_size, of_value = {
            Reduction.SQUARES: (1 / 2, 2, chunk + joins + 10, 3 / 2, 1),
            Reduction.ABSOLUTE: (1 / 2, 1, chunk + joins + 10, 1, 2),
            Reduction.LARGEST: (1, 1, 8, 1, 1),
            Reduction.CHI2: (1 / 4, 1, chunk / GROUP + joins + 40, 1, 1),
        }[reduction]
        error = roundings * _ROUNDOFF / (1 - roundings * _ROUNDOFF)
        floor = self._depth * (2 * _LEAST_MASS if reduction == Reduction.CHI2 else _LEAST_ERROR)
        units = self._scale**power
        self.bounds = Bounds(
            share * units, error * of_value, terms, error * of_size * units * sizes + floor
        )

    def pack(self, rows: Array) -> tuple[Array, Array]:
        """The panels (valid until the next call) and terms of embedded gallery rows."""
        panels = self._buffer[: math.ceil(len(rows) / GALLERY_PANEL)]
        terms = np.zeros(len(panels) * GALLERY_PANEL, np.float32)
        terms[: len(rows)] = self._pack(rows, panels)
        return panels, terms

    def _panels(self, n_rows: int, width: int) -> Array:
        return aligned_zeros(math.ceil(n_rows / width), self._depth * width)

    def _pack(self, rows: Array, panels: Array) -> Array:
        terms = np.empty(len(rows))
        shaped = panels.reshape(len(panels), self._depth, -1)
        _pack(self._reduction, rows, self._centre, self._scale, shaped, terms)
        if self._reduction == Reduction.CHI2:
            # Unused lanes of the last panel must hold something that can be inverted too.
            shaped[-1, :, (len(rows) - 1) % shaped.shape[2] + 1 :] = 1
            np.reciprocal(panels, out=panels)
        return terms


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(n_rows: int, n_columns: int) -> Array:
    """A float32 matrix that starts on a cache line."""
    flat = np.zeros(n_rows * n_columns + _CACHE_LINE, np.float32)
    start = -flat.ctypes.data % _CACHE_LINE // flat.itemsize
    return flat[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


@kernel
def _pack(
    reduction: int, rows: Array, centre: Array, scale: float, panels: Array, terms: Array
) -> None:
    n_features = rows.shape[1]
    depth, width = panels.shape[1:]
    for i in range(len(rows)):
        row, panel, lane = rows[i], panels[i // width], np.uint64(i % width)
        if reduction == Reduction.CHI2:
            for k in range(n_features):
                panel[k, lane] = max(row[k] * scale, _LEAST_MASS)
            for k in range(n_features, depth):
                panel[k, lane] = _LEAST_MASS
        else:
            for k in range(n_features):
                panel[k, lane] = (row[k] - centre[k]) * scale
        if reduction == Reduction.SQUARES:
            terms[i] = sum_of_squares(row, centre) * scale * scale / 2
        elif reduction == Reduction.ABSOLUTE:
            terms[i] = -sum_of_differences(row, centre) * scale / 2
        elif reduction == Reduction.LARGEST:
            terms[i] = 0
        else:
            terms[i] = sum_of_differences(row, centre) * scale / 4


@kernel
def _measure(reduction: int, rows: Array, centre: Array, sizes: Array) -> None:
    for i in range(len(rows)):
        if reduction == Reduction.SQUARES:
            sizes[i] = sum_of_squares(rows[i], centre)
        elif reduction == Reduction.LARGEST:
            sizes[i] = largest_gap(rows[i], centre)
        else:
            sizes[i] = sum_of_gaps(rows[i], centre)
