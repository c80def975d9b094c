"""Fast float32 estimates of a reduction, with a bound on their error.

With rows centred (χ² aside) and scaled into [-1, 1], a fixed share of each reduction is a term of
the query ``a``, a term of the gallery row ``b``, and a part that ``fill_tile`` runs over both:

    reduction  share  a row's term  over both          which in size is at most
    SQUARES    1/2    Σa²/2         −Σab               ‖a‖‖b‖
    ABSOLUTE   1/4    −Σa/4         Σmax(a, b)/2       (Σ|a| + Σ|b|)/2
    LARGEST    1      0             max|a − b|         max|a| + max|b|
    CHI2       1/4    Σa/4          −Σab/(a + b)       (Σa + Σb)/4

A sum's error is at most 2⁻²⁴ times its terms' sizes times the roundings in its longest chain.
"""

import math
from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import unrounded
from bench.metrics.fixed.reduction import Reduction
from bench.ranking.exact.tiles import CHUNK, GALLERY_PANEL, GROUP, QUERY_PANEL
from ilmnn._lanes import empty, inner, kernel, load, row_width, splat, total

_SHARES = {
    Reduction.SQUARES: 1 / 2,
    Reduction.ABSOLUTE: 1 / 4,
    Reduction.LARGEST: 1,
    Reduction.CHI2: 1 / 4,
}
# With room for the errors' own errors.
_ROUNDOFF = 1.01 * 2.0**-24
# Roundings of the inputs, of the rows' terms, and in a caller's comparison with the bound.
_OTHER_ROUNDINGS = 8
# Roundings in one group of χ², with a division by estimate and refinement.
_HARMONIC_ROUNDINGS = 32
# χ² raises smaller features to this, so that a product of four reciprocals fits in float32.
_LEAST_MASS = 2.0**-30
_UNDERFLOW = 2.0**-120
_PACKED_AT_ONCE = 64


class Packed(NamedTuple):
    """Gallery rows for ``fill_tile``, and for each query the most that an estimate can be off."""

    panels: Array
    terms: Array
    errors: Array


class Packer:
    """Packs a block of embedded queries, and gallery rows to go with them.

    Query ``i``'s row of a tile then estimates ``gain * reduced - terms[i]``.

    Args:
        largest: No embedded feature of a query or gallery row is larger in size.
        capacity: The most gallery rows that are packed at once.
    """

    def __init__(self, reduction: Reduction, queries: Array, largest: float, capacity: int) -> None:
        self._reduction = reduction
        self._depth = round_up(queries.shape[1], GROUP)
        if reduction == Reduction.CHI2:
            self._centre, self._scale = np.zeros(queries.shape[1]), 1 / (largest or 1)
        else:
            self._centre, self._scale = queries.mean(axis=0), 0.5 / (largest or 1)
        self.gain = _SHARES[reduction] * self._scale ** (2 if reduction == Reduction.SQUARES else 1)
        self.panels = self._panels(len(queries), QUERY_PANEL)
        self.terms, self._norms = self._pack(queries, self.panels)
        self._buffer = self._panels(capacity, GALLERY_PANEL)

    def pack(self, rows: Array) -> Packed:
        """Embedded gallery rows. The panels are valid until the next call."""
        panels = self._buffer[: math.ceil(len(rows) / GALLERY_PANEL)]
        terms = np.zeros(len(panels) * GALLERY_PANEL, np.float32)
        terms[: len(rows)], norms = self._pack(rows, panels)
        return Packed(panels, terms, self._errors(self._norms, norms.max()))

    def _errors(self, a: Array, b: float) -> Array:
        in_chunk = min(self._depth, CHUNK)
        after = math.ceil(self._depth / CHUNK) + _OTHER_ROUNDINGS
        floor = self._depth * _UNDERFLOW
        if self._reduction == Reduction.SQUARES:
            bound = in_chunk * a * b + after * (a + b) ** 2 / 2
        elif self._reduction == Reduction.ABSOLUTE:
            bound = (in_chunk + after * 3 / 2) * (a + b) / 2
        elif self._reduction == Reduction.LARGEST:
            bound = _OTHER_ROUNDINGS * (a + b)
        else:
            bound = (in_chunk / GROUP + _HARMONIC_ROUNDINGS + after * 2) * (a + b) / 4
            floor = self._depth * 2 * _LEAST_MASS
        return (_ROUNDOFF * bound + floor).astype(np.float32)

    def _panels(self, n_rows: int, width: int) -> Array:
        return aligned_zeros(math.ceil(n_rows / width), self._depth * width)

    def _pack(self, rows: Array, panels: Array) -> tuple[Array, Array]:
        terms, norms = np.empty(len(rows)), np.empty(len(rows))
        shaped = panels.reshape(len(panels), self._depth, -1)
        _pack(int(self._reduction), rows, self._centre, self._scale, shaped, terms, norms)
        return terms, norms


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(n_rows: int, n_columns: int) -> Array:
    """A float32 matrix that starts on a cache line."""
    zeros = empty((n_rows, n_columns), np.float32)
    zeros[:] = 0
    return zeros


@inner
def _sum_of_differences(a: Array, b: Array) -> float:
    blocks, sums = len(a) // row_width(a), splat(a, 0)
    for block in range(blocks):
        sums += load(a, block) - load(b, block)
    result = total(sums)
    for k in range(blocks * row_width(a), len(a)):
        result += a[k] - b[k]
    return result


@kernel
def _pack(
    reduction: int,
    rows: Array,
    centre: Array,
    scale: float,
    panels: Array,
    terms: Array,
    norms: Array,
) -> None:
    n_features = rows.shape[1]
    depth, width = panels.shape[1:]
    for p in range(len(panels)):
        first, last = p * width, min((p + 1) * width, len(rows))
        for i in range(first, last):
            if reduction == Reduction.SQUARES:
                norms[i] = np.sqrt(unrounded(Reduction.SQUARES, rows[i], centre)) * scale
                terms[i] = norms[i] * norms[i] / 2
            elif reduction == Reduction.LARGEST:
                norms[i], terms[i] = unrounded(Reduction.LARGEST, rows[i], centre) * scale, 0
            else:
                norms[i] = unrounded(Reduction.ABSOLUTE, rows[i], centre) * scale
                terms[i] = norms[i] / 4
                if reduction == Reduction.ABSOLUTE:
                    terms[i] = -_sum_of_differences(rows[i], centre) * scale / 4
        for start in range(0, n_features, _PACKED_AT_ONCE):
            stop = min(start + _PACKED_AT_ONCE, n_features)
            part, middle = panels[p, start:stop], centre[start:stop]
            for i in range(first, last):
                row, lane = rows[i, start:stop], np.uint64(i - first)
                for k in range(len(row)):
                    part[k, lane] = (row[k] - middle[k]) * scale
        if reduction == Reduction.CHI2:
            for k in range(depth):
                masses = panels[p, k]
                for j in range(width):
                    mass = masses[j] if k < n_features else np.float32(0)
                    masses[j] = np.float32(1) / max(mass, np.float32(_LEAST_MASS))
