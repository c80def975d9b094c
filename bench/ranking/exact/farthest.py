"""Each query's largest distance to a gallery face."""

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import reduce_pair
from bench.metrics.space import Distance
from bench.ranking.exact.blocks import checked_distances, finished, is_built_in
from bench.ranking.exact.packing import slabs
from bench.ranking.exact.tiles import MASK_BITS, TILE_QUERIES, Slab, fill_tile
from bench.threads import in_parts
from ilmnn._lanes import at_most, kernel, load_at, lowest_bit

_BLOCK_VALUES = 2**20
_MOST_ROWS = 1024


def farthest(distance: Distance, queries: Array, gallery: Array, threads: int) -> Array:
    """In size, for a distance that can be negative."""
    found = np.zeros(len(queries))
    step = min(_MOST_ROWS, len(gallery), max(1, _BLOCK_VALUES // gallery.shape[1]))
    largest = distance.check(queries, gallery) if is_built_in(distance) else 0

    def search(block: slice) -> None:
        if is_built_in(distance):
            for slab in slabs(distance, queries[block], gallery, largest, step):
                _raise(slab, found[block])
            return
        for left in range(0, len(gallery), step):
            values = checked_distances(distance, queries[block], gallery[left : left + step], step)
            found[block] = np.maximum(found[block], np.abs(values).max(axis=1))

    list(in_parts(search, len(queries), 2 * step, threads))
    return finished(distance, found)


@kernel
def _raise(slab: Slab, found: Array) -> None:
    """Compute only the pairs whose estimates may beat what has been found."""
    for i in range(len(found)):
        if i % TILE_QUERIES == 0:
            fill_tile(slab, i)
        row, query = slab.tile[i % TILE_QUERIES], slab.queries[i]
        for at in range(0, len(slab.rows), MASK_BITS):
            least = np.float32(slab.gain * found[i] - slab.terms[i]) - slab.errors[i]
            far = at_most(least, load_at(row, at, MASK_BITS))
            while far:
                value = reduce_pair(slab.reduction, query, slab.rows[at + lowest_bit(far)])
                found[i] = max(found[i], value)
                far &= far - 1
