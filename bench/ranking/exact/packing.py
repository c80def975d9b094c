"""Fast float32 estimates of a reduction, with a bound on their error.

With rows centred (χ² aside) and scaled into [-1, 1], a fixed share of each reduction is a term of
the query ``a``, a term of the gallery row ``b``, and a part that a tile runs over both:

    reduction  share  a row's term  over both          which in size is at most
    SQUARES    1/2    Σa²/2         −Σab               ‖a‖‖b‖
    ABSOLUTE   1/4    −Σa/4         Σmax(a, b)/2       (Σ|a| + Σ|b|)/2
    LARGEST    1      0             max|a − b|         max|a| + max|b|
    CHI2       1/4    Σa/4          −Σab/(a + b)       (Σa + Σb)/4

A sum's error is at most 2⁻²⁴ times its terms' sizes times the roundings in its longest chain.
"""

import math
from collections.abc import Iterator

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.base import FixedDistance
from bench.metrics.fixed.kernels.pair_values import unrounded
from bench.metrics.fixed.reduction import Reduction
from bench.ranking.exact.tiles import CHUNK, GALLERY_PANEL, GROUP, QUERY_PANEL, TILE_QUERIES, Slab
from ilmnn._lanes import empty, inner, kernel, load, row_width, splat, total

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


def slabs(
    distance: FixedDistance, queries: Array, gallery: Array, largest: float, step: int
) -> Iterator[Slab]:
    """The queries with ``step`` gallery rows at a time. A slab is valid until the next is made.

    No embedded feature may be larger in size than ``largest``.
    """
    reduction, queries = distance.reduction, distance.embed(queries)
    if reduction == Reduction.CHI2:
        centre, scale = np.zeros(queries.shape[1]), 1 / (largest or 1)
    else:
        centre, scale = queries.mean(axis=0), 0.5 / (largest or 1)
    gain = {Reduction.SQUARES: scale**2 / 2, Reduction.LARGEST: scale}.get(reduction, scale / 4)
    depth = queries.shape[1] + -queries.shape[1] % GROUP

    def pack(rows: Array, panels: Array) -> tuple[Array, Array]:
        terms, norms = np.zeros(len(rows) + -len(rows) % GALLERY_PANEL), np.empty(len(rows))
        shaped = panels.reshape(len(panels), depth, -1)
        _pack(int(reduction), rows, centre, scale, shaped, terms, norms)
        return terms, norms

    query_panels = _aligned_zeros(math.ceil(len(queries) / QUERY_PANEL), depth * QUERY_PANEL)
    terms, query_norms = pack(queries, query_panels)
    block = int(reduction), queries, query_panels, gain, terms[: len(queries)]
    room = _aligned_zeros(math.ceil(step / GALLERY_PANEL), depth * GALLERY_PANEL)
    # Whole masks, and a cache line: rows a power of two apart would compete for the same lines.
    tile = _aligned_zeros(TILE_QUERIES, step + -step % 64 + 16)
    for first in range(0, len(gallery), step):
        rows = distance.embed(gallery[first : first + step])
        panels = room[: math.ceil(len(rows) / GALLERY_PANEL)]
        row_terms, norms = pack(rows, panels)
        errors = _errors(reduction, depth, query_norms, norms.max())
        yield Slab(*block, first, rows, panels, row_terms.astype(np.float32), errors, tile)


def _errors(reduction: Reduction, depth: int, a: Array, b: float) -> Array:
    """The most that an estimate can be off, from the queries' norms and the rows' largest."""
    in_chunk = min(depth, CHUNK)
    after = math.ceil(depth / CHUNK) + _OTHER_ROUNDINGS
    floor = depth * _UNDERFLOW
    if reduction == Reduction.SQUARES:
        bound = in_chunk * a * b + after * (a + b) ** 2 / 2
    elif reduction == Reduction.ABSOLUTE:
        bound = (in_chunk + after * 3 / 2) * (a + b) / 2
    elif reduction == Reduction.LARGEST:
        bound = _OTHER_ROUNDINGS * (a + b)
    else:
        bound = (in_chunk / GROUP + _HARMONIC_ROUNDINGS + after * 2) * (a + b) / 4
        floor = depth * 2 * _LEAST_MASS
    return (_ROUNDOFF * bound + floor).astype(np.float32)


def _aligned_zeros(n_rows: int, n_columns: int) -> Array:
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
