"""Each query's largest distance to a gallery face."""

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import reduce_pair
from bench.metrics.space import Distance
from bench.ranking.exact.bands import MASK_BITS
from bench.ranking.exact.blocks import checked_distances, is_built_in
from bench.ranking.exact.packing import Packed, Packer, aligned_zeros, round_up
from bench.ranking.exact.tiles import QUERY_PANEL, TILE_QUERIES, fill_tile
from bench.threads import in_threads
from ilmnn._lanes import at_most, kernel, load_at, lowest_bit

_BLOCK_VALUES = 2**20
_MOST_ROWS = 1024


def farthest(distance: Distance, queries: Array, gallery: Array, threads: int) -> Array:
    """In size, for a distance that can be negative."""
    found = np.zeros(len(queries))
    step = min(_MOST_ROWS, len(gallery), max(1, _BLOCK_VALUES // gallery.shape[1]))
    slabs = [gallery[left : left + step] for left in range(0, len(gallery), step)]
    blocks = [slice(top, top + 2 * step) for top in range(0, len(queries), 2 * step)]
    if not is_built_in(distance):
        for block in blocks:
            for slab in slabs:
                sizes = np.abs(checked_distances(distance, queries[block], slab, step))
                np.maximum(found[block], sizes.max(axis=1), out=found[block])
        return found
    largest = distance.check(queries, gallery)

    def search(block: slice) -> None:
        tile = aligned_zeros(TILE_QUERIES, round_up(step, MASK_BITS) + 16)
        embedded = distance.embed(queries[block])
        packer = Packer(distance.reduction, embedded, largest, step)
        estimates = packer.panels, packer.gain, packer.terms, tile
        for rows in map(distance.embed, slabs):
            packed = packer.pack(rows)
            _raise(int(distance.reduction), embedded, rows, packed, *estimates, found[block])

    list(in_threads(search, blocks, threads))
    return distance.finish(found)


@kernel
def _raise(
    reduction: int, queries: Array, rows: Array, packed: Packed, panels: Array, gain: float,
    terms: Array, tile: Array, found: Array,
) -> None:  # fmt: skip
    """Compute only the pairs whose estimates may beat what has been found."""
    for i in range(len(queries)):
        if i % TILE_QUERIES == 0:
            strip = panels[i // QUERY_PANEL : (i + TILE_QUERIES) // QUERY_PANEL]
            fill_tile(reduction, strip, packed.panels, packed.terms, tile)
        for at in range(0, len(rows), MASK_BITS):
            least = np.float32(gain * found[i] - terms[i]) - packed.errors[i]
            far = at_most(least, load_at(tile[i % TILE_QUERIES], at, MASK_BITS))
            while far and at + lowest_bit(far) < len(rows):
                value = reduce_pair(reduction, queries[i], rows[at + lowest_bit(far)])
                found[i] = max(found[i], value)
                far &= far - 1
