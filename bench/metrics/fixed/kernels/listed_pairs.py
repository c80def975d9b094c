"""The reductions of a long list of pairs, in an order that keeps their rows in the cache."""

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import reduce_pair
from bench.threads import in_threads
from ilmnn._lanes import empty, kernel

# The first rows of a block of pairs stay in a core's cache while the second rows pass by.
_BLOCK_VALUES = 2**16
# Rows are filled up with zeros to a multiple of this, so that no load straddles a cache line.
_WHOLE = 16


def reduce_listed(reduction: int, embedded: Array, sides: Array, threads: int) -> Array:
    """For each of ``(2, n)`` pairs of rows."""
    count, width = embedded.shape
    rows = empty((count, width + -width % _WHOLE), np.float64)
    rows[:, :width], rows[:, width:] = embedded, 0
    # NumPy sorts small integers by counting them.
    small = np.min_scalar_type(count)
    block = (sides[0] // max(1, _BLOCK_VALUES // rows.shape[1])).astype(small)
    blocks = np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])
    out = np.empty(sides.shape[1])

    def work(pairs: Array) -> None:
        first, second = (side.take(pairs).astype(np.int32, copy=False) for side in sides)
        order, values = np.argsort(second.astype(small), kind="stable"), np.empty(len(pairs))
        _reduce(reduction, rows, first, second, order, values)
        out[pairs] = values

    list(in_threads(work, blocks, threads))
    return out


@kernel
def _reduce(
    reduction: int, rows: Array, first: Array, second: Array, order: Array, out: Array
) -> None:
    for at in order:
        out[at] = reduce_pair(reduction, rows[first[at]], rows[second[at]])
