"""A whole matrix of distances at the speed of the ranking's float32 tiles, and never too large."""

import numpy as np

from bench.arrays import Array
from bench.contract import Distance
from bench.metrics.fixed.kernels.pair_values import reduce_all
from bench.ranking.exact.blocks import checked_distances, is_built_in
from bench.ranking.exact.packing import slabs
from bench.ranking.exact.tiles import GALLERY_PANEL, TILE_QUERIES, Slab, fill_tile
from ilmnn._lanes import kernel

_SLAB_VALUES = 2**18
# Bounds lie about a millionth below the values. An outlier loosens them, but never past this.
SLACK = 1e-3


def lower_bounds(distance: Distance, queries: Array, gallery: Array) -> tuple[Array, float]:
    """For each query and gallery row, at most ``gain`` times their reduced value; and that gain."""
    step = min(len(gallery), max(GALLERY_PANEL, _SLAB_VALUES // gallery.shape[1]))
    if not is_built_in(distance):
        return checked_distances(distance, queries, gallery, step), 1.0
    found = np.empty((len(queries), len(gallery)), np.float32)
    for slab in slabs(distance, queries, gallery, distance.check(queries, gallery), step):
        _lower(slab, found)
        part = found[:, slab.first : slab.first + step]
        if np.median(slab.errors) > SLACK * np.median(part[:, -1]):
            exact = reduce_all(slab.reduction, slab.queries, slab.rows)
            part[:] = slab.gain * (1 - 2.0**-22) * exact
    return found, slab.gain


@kernel
def _lower(slab: Slab, found: Array) -> None:
    for i in range(len(found)):
        if i % TILE_QUERIES == 0:
            fill_tile(slab, i)
        row, target = (
            slab.tile[i % TILE_QUERIES],
            found[i, slab.first : slab.first + len(slab.rows)],
        )
        offset = np.float32(slab.terms[i] - slab.errors[i])
        for j in range(len(target)):
            target[j] = max(row[j] + offset, np.float32(0))
