"""A numba value that holds 64 bytes of floats, so that one instruction serves all of them.

numba vectorises only long loops. The search between two trajectories has none, so it runs 8 or 16
pairs side by side instead. LLVM lowers these vectors to whatever the processor has.

``load`` and ``store`` see a C-contiguous array as consecutive rows of 64 bytes, and check nothing.
Numbers mix freely with lanes.
"""

import operator
import zlib
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

from ilmnn._polynomials import Array

BYTES = 64

# numba's annotations lack some options, and count an intrinsic's typing context as an argument.
njit: Any = numba.njit
intrinsic: Any = extending.intrinsic

# None of these functions allocates, and counting references would cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
inner = njit(no_cpython_wrapper=True, **_OPTIONS)  # called from compiled code only


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls, and keep it on disk.

    numba notices changes to the function's own file only, so its name carries a hash of the files
    that it calls into.
    """
    called = (Path(__file__).with_name(name).read_bytes() for name in ("_lanes.py", "_newton.py"))
    function.__qualname__ += f"_{zlib.crc32(b''.join(called)):08x}"
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


def empty(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array whose rows of lanes each lie within one cache line."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + BYTES, np.uint8)
    start = -memory.ctypes.data % BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


def padded(array: Array, dtype: Any = None) -> Array:
    """A copy with zeros appended to its last axis, up to a whole number of lanes."""
    dtype = np.dtype(dtype or array.dtype)
    length, width = array.shape[-1], BYTES // dtype.itemsize
    out = empty((*array.shape[:-1], length + -length % width), dtype)
    out[..., :length], out[..., length:] = array, 0
    return out


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.width = dtype, 8 * BYTES // dtype.bitwidth
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _shuffle(builder: Any, vector: Any, order: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


def _vectors(context: Any, builder: Any, lanes: Lanes, kinds: Any, values: Any) -> list[Any]:
    """The values, with each number repeated over the lanes."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != lanes:
            number = context.cast(builder, value, kind, lanes.dtype)
            blank = context.get_value_type(lanes)(ir.Undefined)
            first = builder.insert_element(blank, number, ir.IntType(32)(0))
            value = _shuffle(builder, first, [0] * lanes.width)
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    rows = builder.bitcast(
        data, context.get_value_type(Lanes(signature.args[0].dtype)).as_pointer()
    )
    return builder.gep(rows, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (Lanes(array.dtype)(array, row), generate) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (vector,) = _vectors(context, builder, Lanes(array.dtype), [value], arguments[2:])
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return (types.none(array, row, value), generate) if array.layout == "C" else None


@intrinsic
def splat(typing: Any, like: Any, number: Any) -> Any:
    """The number in every lane, in the precision of the array ``like``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _vectors(context, builder, signature.return_type, [number], arguments[1:])[0]

    return Lanes(like.dtype)(like, number), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, half = arguments[0], lanes.width
        while half := half // 2:
            parts = (_shuffle(builder, vector, list(range(s, s + half))) for s in (0, half))
            vector = builder.fadd(*parts)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), generate


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Per lane, ``then if a < b else otherwise``."""
    lanes = _first_lanes(a, b, then, otherwise)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, then, otherwise = _vectors(context, builder, lanes, signature.args, arguments)
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return lanes(a, b, then, otherwise), generate


def least(a: Any, b: Any) -> Any:
    """Per lane, the smaller; defined below, for compiled code only."""


def greatest(a: Any, b: Any) -> Any:
    """Per lane, the larger; defined below, for compiled code only."""


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Teach numba a function of two values, of which at least one is lanes."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: _first_lanes(a, b)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = signature.return_type
        return emit(builder, *_vectors(context, builder, lanes, signature.args, arguments))

    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(generate)


_FUSED = ("contract",)
for _function in (operator.add, operator.iadd):
    _define(_function, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
for _function in (operator.sub, operator.isub):
    _define(_function, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(least, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(greatest, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
