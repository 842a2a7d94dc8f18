"""Machine operations and raw memory. All but `aligned_zeros` run only inside kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _numba_intrinsic
from numpy.typing import NDArray

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _numba_intrinsic


def operation(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(builder, *llvm_values)` into a function that kernels can call."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            result = emit(builder, *values)
            return context.get_dummy_value() if result is None else result

        # numba reads the number of arguments from the typing function's parameters.
        typers: list[Callable[..., Any]] = [
            lambda _: (signature, generate),
            lambda _, a: (signature, generate),
            lambda _, a, b: (signature, generate),
            lambda _, a, b, c: (signature, generate),
            lambda _, a, b, c, d: (signature, generate),
        ]
        typer = typers[len(signature.args)]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return decorate


def call_llvm(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    """Emit a call to one of LLVM's own intrinsics."""
    kind = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@operation(types.int64(types.uint64))
def popcount(builder: Any, bits: Any) -> Any:
    """The number of set bits."""
    return builder.ctpop(bits)


@operation(types.int64(types.uint64))
def lowest_square(builder: Any, bits: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""
    return builder.cttz(bits, I1(0))


@operation(types.uint64(types.uint64))
def without_lowest(builder: Any, bits: Any) -> Any:
    """The same bits, less the lowest set one."""
    return builder.and_(bits, builder.sub(bits, I64(1)))


@operation(types.uint64(types.int64))
def bit(builder: Any, square: Any) -> Any:
    """The bitboard of one square, 0-63."""
    return builder.shl(I64(1), square)


@operation(types.uint64(types.uint64))
def swap_bytes(builder: Any, bits: Any) -> Any:
    """The eight bytes in reverse order."""
    return builder.bswap(bits)


@operation(types.void(types.CPointer(types.int8), types.uint64, types.int64))
def spread(builder: Any, destination: Any, bits: Any, size: Any) -> None:
    """Store a board's bits as one byte of 0 or 1 for each of its squares."""
    for squares in (16, 36, 64):
        with builder.if_then(builder.icmp_signed("==", builder.mul(size, size), I64(squares))):
            flags = builder.bitcast(bits, ir.VectorType(I1, 64))
            octets = builder.zext(flags, ir.VectorType(I8, 64))
            first = ir.Constant(ir.VectorType(I32, squares), list(range(squares)))
            octets = builder.shuffle_vector(octets, octets, first)
            builder.store(octets, builder.bitcast(destination, octets.type.as_pointer()), align=1)


@intrinsic
def pointer_to(_: Any, array: Any) -> Any:
    """A raw pointer to an array's first element. The caller keeps the array alive."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def advanced(_: Any, pointer: Any, count: Any) -> Any:
    """The pointer `count` elements further on."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return pointer(pointer, types.int64), generate


@intrinsic
def atomic_load(_: Any, pointer: Any) -> Any:
    """Read an integer that another thread writes; a plain read may be hoisted out of a loop."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = context.get_value_type(pointer.dtype)
        return builder.load_atomic(values[0], "acquire", kind.width // 8, typ=kind)

    return pointer.dtype(pointer), generate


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
