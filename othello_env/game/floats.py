"""Short vectors of floats for the networks' sums and gradients. These run only inside kernels."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from othello_env.game.intrinsics import I32, operation
from othello_env.game.lanes import Lanes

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
