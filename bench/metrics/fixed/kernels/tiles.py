"""Float32 tiles: a matrix product's loops, in which multiply-and-add can be another step.

Rows are packed into panels, feature by feature. A block of totals, one query panel by one gallery
panel, stays in registers while the features stream past.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from bench.arrays import Array
from bench.metrics.fixed.base import Reduction
from bench.metrics.fixed.kernels.compiling import inner
from bench.metrics.fixed.kernels.lanes import Lanes, Memory

_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
_WIDE = "+avx512f" in _FEATURES
# The block of totals fills half of the vector registers.
QUERY_PANEL, GALLERY_PANEL = (8, 32) if _WIDE else (4, 16)
# Only the widest vectors divide faster by estimate and refinement than by the instruction.
_FLAGS = ("contract", "arcp", "ninf") if _WIDE else ("contract",)
# Features summed before the total joins the tile: rounding error grows with this, not with d.
CHUNK = 64
# χ² shares one division among this many features, so every depth is padded to a multiple of it.
GROUP = 4

_Step = Callable[[Lanes, list[Lanes], list[Lanes]], Lanes]


def _block(step: _Step, join: Callable[[Lanes, Lanes], Lanes], group: int = 1) -> Any:
    """A compiled ``f(queries, gallery, source, source_stride, target, target_stride)``.

    It runs ``step`` over two flat panels, and writes ``join(source, totals)`` to ``target``.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        queries, gallery, source, target = (
            Memory(context, builder, signature.args[n], arguments[n]) for n in (0, 1, 2, 4)
        )
        index = queries.size.type

        def lanes(value: Any) -> Lanes:
            return Lanes(builder, value, _FLAGS)

        zeros = ir.Constant(ir.VectorType(ir.FloatType(), GALLERY_PANEL), None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in range(QUERY_PANEL)]
        steps = builder.udiv(queries.size, index(QUERY_PANEL * group))
        with cgutils.for_range(builder, steps) as loop:
            at_query = builder.mul(loop.index, index(QUERY_PANEL * group))
            at_gallery = builder.mul(loop.index, index(GALLERY_PANEL * group))
            b = [
                lanes(gallery.load(at_gallery, GALLERY_PANEL, k * GALLERY_PANEL))
                for k in range(group)
            ]
            for row, total in enumerate(totals):
                a = [
                    lanes(queries.load_repeated(at_query, GALLERY_PANEL, k * QUERY_PANEL + row))
                    for k in range(group)
                ]
                builder.store(step(lanes(builder.load(total)), a, b).value, total)
        for row, total in enumerate(totals):
            before = source.load(builder.mul(arguments[3], index(row)), GALLERY_PANEL)
            after = join(Lanes(builder, before), Lanes(builder, builder.load(total)))
            target.store(builder.mul(arguments[5], index(row)), after.value)
        return context.get_dummy_value()

    def typed(typing_context: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> Any:
        return types.void(a, b, c, types.intp, e, types.intp), generate

    return intrinsic(typed)


def _add_harmonic(total: Lanes, a: list[Lanes], b: list[Lanes]) -> Lanes:
    """Given reciprocals, add ab / (a + b) = 1 / (1/a + 1/b) for four features over one divisor."""
    p, q, r, s = (x + y for x, y in zip(a, b, strict=True))
    left, right = p * q, r * s
    return total + ((p + q) * right + (r + s) * left) / (left * right)


_less_products = _block(lambda total, a, b: total + a[0] * b[0], Lanes.__sub__)
# Halving is exact, and moves the addition to the multipliers, which AMD's cores would leave idle.
_plus_maxima = _block(
    lambda total, a, b: total + b[0].maximum(a[0]) * total.filled(0.5), Lanes.__add__
)
_less_harmonics = _block(_add_harmonic, Lanes.__sub__, GROUP)
_largest_gaps = _block(
    lambda total, a, b: abs(b[0] - a[0]).maximum(total), lambda old, new: new.maximum(old)
)


@inner
def fill_tile(reduction: int, queries: Array, gallery: Array, terms: Array, tile: Array) -> None:
    """Fill ``tile`` from panels ``(n, depth * width)``, starting at each gallery row's term."""
    depth = gallery.shape[1] // GALLERY_PANEL
    stride = tile.shape[1]
    for column in range(len(gallery)):
        left = column * GALLERY_PANEL
        for k in range(0, depth, CHUNK):
            b = gallery[column, k * GALLERY_PANEL :]
            for row in range(len(queries)):
                a = queries[row, k * QUERY_PANEL : (k + CHUNK) * QUERY_PANEL]
                target = tile[row * QUERY_PANEL, left:]
                source = target if k else terms[left:]
                step = stride if k else 0
                if reduction == Reduction.SQUARES:
                    _less_products(a, b, source, step, target, stride)
                elif reduction == Reduction.ABSOLUTE:
                    _plus_maxima(a, b, source, step, target, stride)
                elif reduction == Reduction.LARGEST:
                    _largest_gaps(a, b, source, step, target, stride)
                else:
                    _less_harmonics(a, b, source, step, target, stride)
