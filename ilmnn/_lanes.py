"""A numba value of eight float64 lanes, so that one instruction serves eight small problems.

numba vectorises only long loops, and the search between two trajectories has none. LLVM lowers
these vectors to whatever the processor has. Memory for them is a C-contiguous ``(rows, WIDTH)``
array. Numbers mix freely with lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# For functions that only compiled code calls and that allocate nothing. Counting references to
# their arrays would cost more than their arithmetic, and Python wrappers only compile time.
inner = njit(cache=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The values, with each number repeated over the lanes."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != _lanes:
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    start = builder.gep(data, [builder.mul(row, row.type(WIDTH))])
    return builder.bitcast(start, _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _lanes(array, row), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (vector,) = _vectors(context, builder, signature.args[2:], arguments[2:])
        builder.store(vector, _address(context, builder, signature, arguments), align=8)

    return types.none(array, row, value), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _vectors(context, builder, signature.args, arguments)[0]

    return _lanes(number), generate


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Per lane, ``then if a < b else otherwise``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, then, otherwise = _vectors(context, builder, signature.args, arguments)
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanes(a, b, then, otherwise), generate


@intrinsic
def any_less(typing: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        less = builder.fcmp_ordered("<", *_vectors(context, builder, signature.args, arguments))
        bits = builder.bitcast(less, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, b), generate


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Teach numba a function of two values, of which at least one is lanes."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: _lanes if _lanes in (a, b) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature.args, arguments))

    for kinds in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *kinds)(generate)


def least(a: Any, b: Any) -> Any:
    """Per lane, the smaller; for compiled code only."""


def greatest(a: Any, b: Any) -> Any:
    """Per lane, the larger; for compiled code only."""


_FUSED = ("contract",)
for _function in (operator.add, operator.iadd):
    _define(_function, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
for _function in (operator.sub, operator.isub):
    _define(_function, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(least, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(greatest, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
