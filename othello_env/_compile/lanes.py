"""LLVM vector values with Python's operators, so that vector code reads as arithmetic.

The IR is target-neutral: it becomes AVX2 where that exists, and narrower code elsewhere.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from othello_env._compile.intrinsics import I32, I64, call_llvm, operation

_Operand: TypeAlias = "Lanes | int | Sequence[int]"


def lane_count() -> int:
    """How many boards to work on at once: eight with an AVX-512 that counts bits, or else one."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return 8 if "+avx512vpopcntdq" in features else 1


def table_row(
    builder: Any, name: str, rows: Sequence[Sequence[int]], index: Any, element: Any = I64
) -> Any:
    """A pointer to row `index` of a constant table, which is stored once in each module."""
    table = builder.module.globals.get(name)
    if table is None:
        # As bytes, which llvmlite writes and LLVM parses far sooner than a list of numbers.
        unsigned = [each % 2**element.width for row in rows for each in row]
        content = cgutils.make_bytearray(np.array(unsigned, f"u{element.width // 8}").tobytes())
        table = ir.GlobalVariable(builder.module, content.type, name)
        table.initializer = content
        table.global_constant, table.linkage, table.align = True, "linkonce_odr", 64
    first = builder.mul(index, index.type(len(rows[0])))
    return builder.gep(builder.bitcast(table, element.as_pointer()), [first])


class Lanes:
    """A vector of unsigned integers under construction. Plain operands are constants."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder = builder
        self.value = value

    @classmethod
    def repeat(cls, builder: Any, scalar: Any, count: int = 4) -> "Lanes":
        """The scalar in every lane."""
        blank = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
        first = builder.insert_element(blank, scalar, I32(0))
        return cls(builder, first).pick([0] * count)

    @classmethod
    def lookup(
        cls, builder: Any, name: str, rows: Sequence[Sequence[int]], index: Any, element: Any = I64
    ) -> "Lanes":
        """Row `index` of a constant table."""
        kind = ir.VectorType(element, len(rows[0]))
        first = table_row(builder, name, rows, index, element)
        return cls(builder, builder.load(builder.bitcast(first, kind.as_pointer())))

    @classmethod
    def from_tuple(cls, builder: Any, items: Any) -> "Lanes":
        """The vector of a numba tuple's items."""
        vector = ir.Constant(ir.VectorType(items.type.element, items.type.count), ir.Undefined)
        for lane in range(items.type.count):
            vector = builder.insert_element(vector, builder.extract_value(items, lane), I32(lane))
        return cls(builder, vector)

    def as_tuple(self) -> Any:
        """The lanes as a numba tuple, in which a kernel can carry them between operations."""
        lanes = range(self.value.type.count)
        items = [self.builder.extract_element(self.value, I32(lane)) for lane in lanes]
        return cgutils.pack_array(self.builder, items)

    def pick(self, lanes: Sequence[int]) -> "Lanes":
        """A vector of the given lanes, in that order."""
        order = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
        return Lanes(self.builder, self.builder.shuffle_vector(self.value, self.value, order))

    def constant(self, other: int | Sequence[int]) -> "Lanes":
        """A constant vector of the same kind."""
        return Lanes(self.builder, self._operand(other))

    def store(self, pointer: Any) -> None:
        """Write the lanes to memory that is aligned as one of them."""
        kind = self.value.type
        address = self.builder.bitcast(pointer, kind.as_pointer())
        self.builder.store(self.value, address, align=kind.element.width // 8)

    def _operand(self, other: _Operand) -> Any:
        if isinstance(other, Lanes):
            return other.value
        kind = self.value.type
        return ir.Constant(kind, [other] * kind.count if isinstance(other, int) else list(other))

    def _apply(self, emit: Any, other: _Operand) -> "Lanes":
        return Lanes(self.builder, emit(self.value, self._operand(other)))

    def __and__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.and_, other)

    def __or__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.or_, other)

    def __xor__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.xor, other)

    def __add__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.add, other)

    def __sub__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.sub, other)

    def __mul__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.mul, other)

    def __lshift__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.shl, other)

    def __rshift__(self, other: _Operand) -> "Lanes":
        return self._apply(self.builder.lshr, other)

    def __invert__(self) -> "Lanes":
        return self ^ -1

    def where(self, left: "Lanes", comparison: str, right: _Operand) -> "Lanes":
        """These lanes where the signed comparison holds, and zero elsewhere."""
        holds = self.builder.icmp_signed(comparison, left.value, left._operand(right))
        return Lanes(self.builder, self.builder.select(holds, self.value, self._operand(0)))

    def popcount(self) -> "Lanes":
        """The number of set bits in each lane."""
        return Lanes(self.builder, self._call("ctpop", self.value.type))

    def reversed_bits(self) -> "Lanes":
        """Each lane with its bits in reverse order, which turns an 8x8 board half round."""
        return Lanes(self.builder, self._call("bitreverse", self.value.type))

    def reduce(self, operator: str) -> Any:
        """Join all lanes into a scalar with "or", "and", "add" or "umax"."""
        return self._call(f"vector.reduce.{operator}", self.value.type.element)

    def _call(self, name: str, returns: Any) -> Any:
        kind = self.value.type
        overload = f"llvm.{name}.v{kind.count}i{kind.element.width}"
        return call_llvm(self.builder, overload, returns, self.value)


FLOATS = types.CPointer(types.float32)
_Operation = Callable[..., Any]


def vector_operations(length: int) -> tuple[_Operation, _Operation, _Operation]:
    """`zeros()`, `add(total, vector, factor)` and `dot(left, right)` for a power of two."""
    kind = ir.VectorType(ir.FloatType(), length)

    def load(builder: Any, floats: Any) -> Any:
        return builder.load(builder.bitcast(floats, kind.as_pointer()), align=4)

    @operation(FLOATS())
    def zeros(builder: Any) -> Any:
        with builder.goto_entry_block():
            vector = builder.alloca(kind)
        builder.store(kind(None), vector)
        return builder.bitcast(vector, kind.element.as_pointer())

    @operation(types.void(FLOATS, FLOATS, types.float32))
    def add(builder: Any, total: Any, vector: Any, factor: Any) -> None:
        scaled = builder.fmul(Lanes.repeat(builder, factor, length).value, load(builder, vector))
        result = builder.fadd(load(builder, total), scaled)
        builder.store(result, builder.bitcast(total, kind.as_pointer()), align=4)

    @operation(types.float32(FLOATS, FLOATS))
    def dot(builder: Any, left: Any, right: Any) -> Any:
        terms = Lanes(builder, builder.fmul(load(builder, left), load(builder, right)))
        while half := terms.value.type.count // 2:
            low, high = terms.pick(range(half)), terms.pick(range(half, 2 * half))
            terms = Lanes(builder, builder.fadd(low.value, high.value))
        return builder.extract_element(terms.value, I32(0))

    return zeros, add, dot
