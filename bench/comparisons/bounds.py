"""A whole matrix of distances at the speed of the ranking's float32 tiles, and never too large."""

import numpy as np

from bench.arrays import Array
from bench.contract import Distance
from bench.metrics.fixed.kernels.pair_values import reduce_all
from bench.ranking.exact.blocks import checked_distances, is_built_in
from bench.ranking.exact.packing import Packed, Packer, aligned_zeros, round_up
from bench.ranking.exact.tiles import GALLERY_PANEL, QUERY_PANEL, TILE_QUERIES, fill_tile
from ilmnn._lanes import kernel

_SLAB_VALUES = 2**18
# Bounds lie about a millionth below the values. An outlier loosens them, but never past this.
SLACK = 1e-3


def lower_bounds(distance: Distance, queries: Array, gallery: Array) -> tuple[Array, float]:
    """For each query and gallery row, at most ``gain`` times their reduced value; and that gain."""
    step = min(len(gallery), max(GALLERY_PANEL, _SLAB_VALUES // gallery.shape[1]))
    if not is_built_in(distance):
        return checked_distances(distance, queries, gallery, step), 1.0
    reduction, embedded = int(distance.reduction), distance.embed(queries)
    packer = Packer(distance.reduction, embedded, distance.check(queries, gallery), step)
    found = np.empty((len(queries), len(gallery)), np.float32)
    tile = aligned_zeros(TILE_QUERIES, round_up(step, GALLERY_PANEL) + 16)
    for left in range(0, len(gallery), step):
        rows, part = distance.embed(gallery[left : left + step]), found[:, left : left + step]
        packed = packer.pack(rows)
        offsets = (packer.terms - packed.errors).astype(np.float32)
        _estimate(reduction, packer.panels, packed, offsets, tile, left, len(rows), found)
        if np.median(packed.errors) > SLACK * np.median(part[:, -1]):
            part[:] = packer.gain * (1 - 2.0**-22) * reduce_all(reduction, embedded, rows)
    return found, packer.gain


@kernel
def _estimate(
    reduction: int, panels: Array, packed: Packed, offsets: Array, tile: Array, left: int,
    width: int, found: Array,
) -> None:  # fmt: skip
    for i in range(len(found)):
        if i % TILE_QUERIES == 0:
            strip = panels[i // QUERY_PANEL : (i + TILE_QUERIES) // QUERY_PANEL]
            fill_tile(reduction, strip, packed.panels, packed.terms, tile)
        source, target, offset = tile[i % TILE_QUERIES], found[i, left : left + width], offsets[i]
        for j in range(len(target)):
            target[j] = max(source[j] + offset, np.float32(0))
