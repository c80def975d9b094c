"""Vector arithmetic for numba intrinsics.

Numba's vectoriser neither keeps a block of sums in registers nor promises an order of summation.
These helpers write LLVM's generic vector operations, which it lowers for whichever CPU it runs on.
"""

from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Values compared at once, one for each bit of a mask.
MASK_BITS = 64
# Values written at once by ``spread``.
SPREAD = 32

_INT32 = ir.IntType(32)


@dataclass(frozen=True)
class Lanes:
    """A vector of floats in the code being generated. ``flags`` are LLVM's fast-math flags."""

    builder: Any
    value: Any
    flags: tuple[str, ...] = ()

    def _apply(self, operation: Any, other: "Lanes") -> "Lanes":
        return replace(self, value=operation(self.value, other.value, flags=self.flags))

    def __add__(self, other: "Lanes") -> "Lanes":
        return self._apply(self.builder.fadd, other)

    def __sub__(self, other: "Lanes") -> "Lanes":
        return self._apply(self.builder.fsub, other)

    def __mul__(self, other: "Lanes") -> "Lanes":
        return self._apply(self.builder.fmul, other)

    def __truediv__(self, other: "Lanes") -> "Lanes":
        return self._apply(self.builder.fdiv, other)

    def __abs__(self) -> "Lanes":
        kind = self.value.type
        name = f"llvm.fabs.v{kind.count}{kind.element.intrinsic_name}"
        fabs = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(kind, [kind]), name
        )
        return replace(self, value=self.builder.call(fabs, [self.value]))

    def maximum(self, other: "Lanes") -> "Lanes":
        larger = self.builder.fcmp_ordered(">", self.value, other.value)
        return replace(self, value=self.builder.select(larger, self.value, other.value))

    def filled(self, number: float) -> "Lanes":
        kind = self.value.type
        return replace(self, value=ir.Constant(kind, [number] * kind.count))

    def halves(self) -> tuple["Lanes", "Lanes"]:
        half = self.value.type.count // 2
        low, high = (
            replace(self, value=_shuffle(self.builder, self.value, list(range(at, at + half))))
            for at in (0, half)
        )
        return low, high


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(picks)), picks)
    return builder.shuffle_vector(vector, vector, mask)


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    """A vector that holds one scalar ``count`` times."""
    single = ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined)
    return _shuffle(builder, builder.insert_element(single, scalar, _INT32(0)), [0] * count)


class Memory:
    """A contiguous numba array in the code being generated, indexed flat and unchecked."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any) -> None:
        self._builder = builder
        self._element = context.get_data_type(array_type.dtype)
        self._alignment = array_type.dtype.bitwidth // 8
        fields = context.make_array(array_type)(context, builder, array)
        self._data = fields.data
        self.size = fields.nitems

    def _address(self, index: Any, offset: int, count: int) -> Any:
        element = self._builder.gep(self._data, [self._builder.add(index, index.type(offset))])
        return self._builder.bitcast(element, ir.VectorType(self._element, count).as_pointer())

    def load(self, index: Any, count: int, offset: int = 0) -> Any:
        return self._builder.load(self._address(index, offset, count), align=self._alignment)

    def load_repeated(self, index: Any, count: int, offset: int = 0) -> Any:
        return _shuffle(self._builder, self.load(index, 1, offset), [0] * count)

    def store(self, index: Any, vector: Any) -> None:
        address = self._address(index, 0, vector.type.count)
        self._builder.store(vector, address, align=self._alignment)


def _at_most(typing_context: Any, values: Any, start: Any, limit: Any) -> Any:
    """The mask of which ``values[start:start + MASK_BITS]`` are at most ``limit``; NaN is not."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = Memory(context, builder, values, arguments[0]).load(arguments[1], MASK_BITS)
        bits = builder.fcmp_ordered("<=", loaded, _repeat(builder, arguments[2], MASK_BITS))
        return builder.bitcast(bits, ir.IntType(MASK_BITS))

    return types.int64(values, types.intp, values.dtype), generate


def _spread(typing_context: Any, values: Any, start: Any, value: Any) -> Any:
    """``values[start:start + SPREAD] = value``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = Memory(context, builder, values, arguments[0])
        memory.store(arguments[1], _repeat(builder, arguments[2], SPREAD))
        return context.get_dummy_value()

    return types.void(values, types.intp, values.dtype), generate


def _count_bits(typing_context: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, masks: builder.ctpop(masks[0])


def _lowest_bit(typing_context: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, masks: Any) -> Any:
        return builder.cttz(masks[0], cgutils.true_bit)

    return types.int64(types.int64), generate


at_most: Any = intrinsic(_at_most)
spread: Any = intrinsic(_spread)
count_bits: Any = intrinsic(_count_bits)
lowest_bit: Any = intrinsic(_lowest_bit)
