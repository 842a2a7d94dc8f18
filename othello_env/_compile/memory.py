"""Raw memory for the searches, which allocate nothing. All but `aligned_zeros` run in kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from othello_env._compile.intrinsics import I8, I16, I32, I64, call_llvm, intrinsic, operation

WORDS = types.CPointer(types.uint64)


def stack_buffer(element: Any, count: int) -> Callable[..., Any]:
    """An operation that gives its caller `count` uninitialised integers on the stack."""

    @operation(types.CPointer(element)())
    def allocate(builder: Any) -> Any:
        with builder.goto_entry_block():
            buffer = builder.alloca(ir.IntType(element.bitwidth), size=count)
        buffer.align = 32
        return buffer

    return allocate


@operation(WORDS(types.int64))
def words_at(builder: Any, address: Any) -> Any:
    """The uint64 values at an address."""
    return builder.inttoptr(address, I64.as_pointer())


@operation(types.CPointer(types.int16)(types.int64))
def shorts_at(builder: Any, address: Any) -> Any:
    """The int16 values at an address."""
    return builder.inttoptr(address, I16.as_pointer())


@operation(types.void(types.int64, types.int64))
def clear_bytes(builder: Any, address: Any, count: Any) -> None:
    """Set `count` bytes to zero."""
    cgutils.memset(builder, builder.inttoptr(address, I8.as_pointer()), count, 0)


@operation(types.void(types.int64))
def prefetch(builder: Any, address: Any) -> None:
    """Start to load the cache line at an address."""
    pointer = builder.inttoptr(address, I8.as_pointer())
    for_reading, keep_close, as_data = I32(0), I32(3), I32(1)
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, keep_close, as_data)


@intrinsic
def atomic_store(_: Any, pointer: Any, value: Any) -> Any:
    """Write an integer, after all of this thread's earlier writes, for another thread to read."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store_atomic(values[1], values[0], "release", pointer.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.void(pointer, pointer.dtype), generate


@intrinsic
def compare_and_swap(_: Any, pointer: Any, expected: Any, value: Any) -> Any:
    """Write `value` if the integer is still `expected`, and say whether it was."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(*values, "acq_rel", "acquire"), 1)

    return types.boolean(pointer, pointer.dtype, pointer.dtype), generate


@operation(types.void())
def fence(builder: Any) -> None:
    """Keep earlier reads before later reads and writes, and earlier writes before later ones."""
    builder.fence("acq_rel")


def aligned_zeros(size: int) -> NDArray[np.uint8]:
    """Bytes that start on a cache line. The system commits only the pages that get used."""
    block = np.zeros(size + 64, np.uint8)
    start = -block.ctypes.data % 64
    return block[start : start + size]
