"""Float32 tiles: a matrix product's loops, in which multiply-and-add can be another step.

Rows are packed into panels, feature by feature. A block of totals, one query panel by one gallery
panel, stays in registers while the features stream past.
"""

from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.reduction import Reduction
from ilmnn._lanes import (
    AVX512,
    gap,
    greatest,
    inlined,
    inner,
    lanes,
    load_at,
    repeated,
    rough_ratio,
    store_at,
)

# The block of totals fills half of the vector registers.
QUERY_PANEL, GALLERY_PANEL = 4, lanes(64 if AVX512 else 16)
# A tile of this many queries by a slab of the gallery stays in a core's own cache.
TILE_QUERIES = 32
# Features summed before the total joins the tile: rounding error grows with this, not with d.
CHUNK = 32
# χ² shares one division among this many features, so every depth is padded to a multiple of it.
GROUP = 4
# Estimates that are compared at once, one for each bit of a mask.
MASK_BITS = lanes(64)


class Slab(NamedTuple):
    """A block of queries and the gallery's ``rows`` from column ``first``, embedded and packed.

    Query ``i``'s estimates lie within ``errors[i]`` of ``gain * reduced - terms[i]``.
    """

    reduction: int
    queries: Array
    query_panels: Array
    gain: float
    terms: Array
    first: int
    rows: Array
    row_panels: Array
    row_terms: Array
    errors: Array
    tile: Array


@inlined
def _sides(queries: Array, gallery: Array, row: int, k: int) -> Any:
    a = repeated(queries, queries[np.uintp(k * QUERY_PANEL + row)], GALLERY_PANEL)
    return a, load_at(gallery, k * GALLERY_PANEL, GALLERY_PANEL)


@inlined
def _step(reduction: int, total: Any, queries: Array, gallery: Array, row: int, k: int) -> Any:
    """One query's totals with feature ``k`` taken in; for χ², with its whole group."""
    a, b = _sides(queries, gallery, row, k)
    if reduction == Reduction.SQUARES:
        return total + a * b
    if reduction == Reduction.ABSOLUTE:
        # Halving is exact, and moves the addition to the multipliers, which AMD would leave idle.
        return total + greatest(b, a) * 0.5
    if reduction == Reduction.LARGEST:
        return greatest(gap(b, a), total)
    # Given reciprocals, ab / (a + b) = 1 / (1/a + 1/b), for four features over one divisor.
    c, d = _sides(queries, gallery, row, k + 1)
    e, f = _sides(queries, gallery, row, k + 2)
    g, h = _sides(queries, gallery, row, k + 3)
    p, q, r, s = a + b, c + d, e + f, g + h
    pq, pqr = p * q, p * q * r
    return total + rough_ratio(((p + q) * r + pq) * s + pqr, pqr * s)


@inlined
def _block(
    reduction: int, a: Array, b: Array, source: Array, step: int, target: Array, stride: int
) -> None:
    """Run over two flat panels, and write to ``target`` the totals joined with ``source``."""
    first = second = third = fourth = repeated(a, 0, GALLERY_PANEL)
    for k in range(0, len(a) // QUERY_PANEL, GROUP if reduction == Reduction.CHI2 else 1):
        first, second = _step(reduction, first, a, b, 0, k), _step(reduction, second, a, b, 1, k)
        third, fourth = _step(reduction, third, a, b, 2, k), _step(reduction, fourth, a, b, 3, k)
    _join(reduction, first, source, 0, target, 0)
    _join(reduction, second, source, step, target, stride)
    _join(reduction, third, source, 2 * step, target, 2 * stride)
    _join(reduction, fourth, source, 3 * step, target, 3 * stride)


@inlined
def _join(reduction: int, total: Any, source: Array, start: int, target: Array, at: int) -> None:
    before = load_at(source, start, GALLERY_PANEL)
    if reduction == Reduction.LARGEST:
        store_at(target, at, greatest(total, before))
    else:
        store_at(target, at, before + total if reduction == Reduction.ABSOLUTE else before - total)


@inner
def fill_tile(slab: Slab, top: int) -> None:
    """The estimates of the queries from ``top`` on, each row filled up to whole masks with NaN."""
    reduction, gallery, tile = slab.reduction, slab.row_panels, slab.tile
    queries = slab.query_panels[top // QUERY_PANEL : (top + TILE_QUERIES) // QUERY_PANEL]
    depth = gallery.shape[1] // GALLERY_PANEL
    stride = tile.shape[1]
    for column in range(len(gallery)):
        left = column * GALLERY_PANEL
        for k in range(0, depth, CHUNK):
            b = gallery[column, k * GALLERY_PANEL :]
            for row in range(len(queries)):
                a = queries[row, k * QUERY_PANEL : (k + CHUNK) * QUERY_PANEL]
                target = tile[row * QUERY_PANEL, left:]
                source = target if k else slab.row_terms[left:]
                step = stride if k else 0
                if reduction == Reduction.SQUARES:
                    _block(Reduction.SQUARES, a, b, source, step, target, stride)
                elif reduction == Reduction.ABSOLUTE:
                    _block(Reduction.ABSOLUTE, a, b, source, step, target, stride)
                elif reduction == Reduction.LARGEST:
                    _block(Reduction.LARGEST, a, b, source, step, target, stride)
                else:
                    _block(Reduction.CHI2, a, b, source, step, target, stride)
    for row in range(TILE_QUERIES):
        for j in range(len(slab.rows), len(slab.rows) + -len(slab.rows) % MASK_BITS):
            tile[row, j] = np.nan
