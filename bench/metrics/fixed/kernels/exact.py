"""The float64 reduction of two rows: the one definition of every fixed distance.

The order of operations is fixed, so a pair gets the same bits from every caller and on every CPU.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bench.arrays import Array
from bench.metrics.fixed.base import Reduction
from bench.metrics.fixed.kernels.compiling import inner, kernel
from bench.metrics.fixed.kernels.lanes import Lanes, Memory

_LANES = 16
_TINY = float(np.finfo(np.float64).tiny)
# Veltkamp's splitting by this factor keeps the leading 42 of 53 bits.
_SPLITTER = 2.0**11 + 1
_Operation = Callable[[Lanes, Lanes], Lanes]


def _reduction(term: _Operation, join: _Operation) -> Any:
    """A compiled ``f(a, b)`` that joins ``term(a[k], b[k])`` over two contiguous rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (
            Memory(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True)
        )
        index = a.size.type

        def run(start: Any, stop: Any, count: int) -> Lanes:
            zeros = ir.Constant(ir.VectorType(ir.DoubleType(), count), None)
            total = cgutils.alloca_once_value(builder, zeros)
            with cgutils.for_range_slice(builder, start, stop, index(count)) as (k, _):
                new = term(Lanes(builder, a.load(k, count)), Lanes(builder, b.load(k, count)))
                builder.store(join(Lanes(builder, builder.load(total)), new).value, total)
            result = Lanes(builder, builder.load(total))
            while result.value.type.count > 1:
                result = join(*result.halves())
            return result

        whole = builder.and_(a.size, index(-_LANES))
        result = join(run(index(0), whole, _LANES), run(whole, a.size, 1))
        return builder.extract_element(result.value, index(0))

    return intrinsic(lambda typing_context, a, b: (types.float64(a, b), generate))


sum_of_squares = _reduction(lambda a, b: (a - b) * (a - b), Lanes.__add__)
sum_of_gaps = _reduction(lambda a, b: abs(a - b), Lanes.__add__)
sum_of_differences = _reduction(Lanes.__sub__, Lanes.__add__)
largest_gap = _reduction(lambda a, b: abs(a - b), Lanes.maximum)
_chi2 = _reduction(lambda a, b: (a - b) * (a - b) / (a + b).maximum(a.filled(_TINY)), Lanes.__add__)


@inner
def reduce_pair(reduction: int, a: Array, b: Array) -> float:
    if reduction == Reduction.SQUARES:
        value = sum_of_squares(a, b)
    elif reduction == Reduction.ABSOLUTE:
        value = sum_of_gaps(a, b)
    elif reduction == Reduction.LARGEST:
        value = largest_gap(a, b)
    else:
        value = _chi2(a, b)
    split = value * _SPLITTER
    return split - (split - value)


@kernel
def reduce_ranges(
    reduction: int, queries: Array, rows: Array, starts: Array, stops: Array, at: Array, out: Array
) -> None:
    """``out[at[i] + j]`` = query ``i`` with row ``j``, for the rows in ``starts[i]:stops[i]``."""
    for i in range(len(queries)):
        for j in range(max(starts[i], 0), min(stops[i], len(rows))):
            out[at[i] + j] = reduce_pair(reduction, queries[i], rows[j])


def reduce_all(reduction: int, queries: Array, rows: Array) -> Array:
    """Every query with every row."""
    out = np.empty((len(queries), len(rows)))
    starts = np.zeros(len(queries), np.int64)
    at = np.arange(len(queries), dtype=np.int64) * len(rows)
    reduce_ranges(reduction, queries, rows, starts, starts + len(rows), at, out.reshape(-1))
    return out
