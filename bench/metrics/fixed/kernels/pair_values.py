"""The float64 reduction of two rows: the one definition of every fixed distance.

The order of operations is fixed, so a pair gets the same bits from every caller and on every CPU.
"""

from typing import Any

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.reduction import SPLITTER, TINY, Reduction
from ilmnn._lanes import (
    gap,
    greatest,
    highest,
    inlined,
    inner,
    kernel,
    lanes,
    load_at,
    repeated,
    total,
    unfused_sum,
)  # fmt: skip

_WIDTH = lanes(16)
# Rows that all queries pass before the next ones are read, to stay in the nearest cache.
_NEAR_VALUES, _FEWEST_ROWS = 3000, 16


@inlined
def _joined(reduction: int, so_far: Any, a: Any, b: Any) -> Any:
    if reduction == Reduction.SQUARES:
        return unfused_sum(so_far, (a - b) * (a - b))
    if reduction == Reduction.ABSOLUTE:
        return unfused_sum(so_far, gap(a, b))
    if reduction == Reduction.LARGEST:
        return greatest(so_far, gap(a, b))
    return unfused_sum(so_far, (a - b) * (a - b) / greatest(a + b, TINY))


@inlined
def unrounded(reduction: int, a: Array, b: Array) -> float:
    """Over the length of ``a``. It is fast only where ``reduction`` is a constant."""
    whole = len(a) & -_WIDTH
    body, tail = repeated(a, 0, _WIDTH), repeated(a, 0, 1)
    for k in range(0, whole, _WIDTH):
        body = _joined(reduction, body, load_at(a, k, _WIDTH), load_at(b, k, _WIDTH))
    for k in range(whole, len(a)):
        tail = _joined(reduction, tail, load_at(a, k, 1), load_at(b, k, 1))
    if reduction == Reduction.LARGEST:
        return max(highest(body), highest(tail))
    return total(body) + total(tail)


@inner
def reduce_pair(reduction: int, a: Array, b: Array) -> float:
    if reduction == Reduction.SQUARES:
        value = unrounded(Reduction.SQUARES, a, b)
    elif reduction == Reduction.ABSOLUTE:
        value = unrounded(Reduction.ABSOLUTE, a, b)
    elif reduction == Reduction.LARGEST:
        value = unrounded(Reduction.LARGEST, a, b)
    else:
        value = unrounded(Reduction.CHI2, a, b)
    split = value * SPLITTER
    return split - (split - value)


@kernel
def reduce_ranges(
    reduction: int, queries: Array, rows: Array, starts: Array, stops: Array, at: Array, out: Array
) -> None:
    """``out[at[i] + j]`` = query ``i`` with row ``j``, for the rows in ``starts[i]:stops[i]``."""
    step = max(_FEWEST_ROWS, _NEAR_VALUES // rows.shape[1])
    for first in range(0, len(rows), step):
        for i in range(len(queries)):
            for j in range(max(starts[i], first), min(stops[i], first + step, len(rows))):
                out[at[i] + j] = reduce_pair(reduction, queries[i], rows[j])


def reduce_all(reduction: int, queries: Array, rows: Array) -> Array:
    """Every query with every row."""
    out = np.empty((len(queries), len(rows)))
    starts = np.zeros(len(queries), np.int64)
    at = np.arange(len(queries), dtype=np.int64) * len(rows)
    reduce_ranges(reduction, queries, rows, starts, starts + len(rows), at, out.reshape(-1))
    return out
