"""The network's arithmetic, all in integers, so that every processor gives the same values."""

from typing import Any

from llvmlite import ir
from numba import types

from othello_env._compile.intrinsics import I8, I16, I32, I64, operation
from othello_env._compile.lanes import Lanes
from solvers.evaluator import network
from solvers.evaluator.access import ACCESS_STARTS
from solvers.evaluator.features import INDICES, keep_in_memory
from solvers.evaluator.network import EMPTIES, HEAD_SIZE, HIDDEN, UNITS
from solvers.evaluator.shapes import DISC, FEATURES

_ROW_BYTES = 2 * UNITS
_PART = 16
_OUTPUT_SHIFT = (
    network.UNIT_BITS + network.WEIGHT_BITS - (network.OUTPUT_DISCS * DISC).bit_length() + 1
)


def _shorts(builder: Any, base: Any, offset: int, count: int = UNITS) -> Lanes:
    kind = ir.VectorType(I16, count).as_pointer()
    address = builder.bitcast(builder.gep(base, [I64(offset)]), kind)
    return Lanes(builder, builder.load(address, align=32))


def _widened(shorts: Lanes) -> Lanes:
    wide = ir.VectorType(I32, shorts.value.type.count)
    return Lanes(shorts.builder, shorts.builder.sext(shorts.value, wide))


def _times(left: Lanes, right: Lanes) -> Lanes:
    return Lanes(left.builder, left.builder.mul(left.value, right.value))


def _pair_products(left: Lanes, right: Lanes) -> Lanes:
    """The products of two rows, with neighbours added. On x86 this is one instruction."""
    products = _times(_widened(left), _widened(right))
    return products.pick(range(0, UNITS, 2)) + products.pick(range(1, UNITS, 2))


def _rectified(lanes: Lanes) -> Lanes:
    return lanes.where(lanes, ">", 0)


def _words(builder: Any, lanes: Lanes) -> Any:
    """A pointer to a copy of a vector, as 32-bit words."""
    with builder.goto_entry_block():
        copy = builder.alloca(lanes.value.type)
    builder.store(lanes.value, copy)
    words = builder.bitcast(copy, I32.as_pointer())
    keep_in_memory(builder, words)
    return words


def _row_sum(builder: Any, rows: Any, indices: Any, starts: list[int]) -> Lanes:
    """The sum of the rows that some features pick."""
    terms = []
    for first in range(0, len(starts), _PART):
        part = _shorts(builder, indices, first, _PART).value
        wide = Lanes(builder, builder.zext(part, ir.VectorType(I32, _PART)))
        offsets = _words(builder, wide << _ROW_BYTES.bit_length() - 1)
        for lane, start in enumerate(starts[first : first + _PART]):
            offset = builder.zext(builder.load(builder.gep(offsets, [I64(lane)])), I64)
            terms.append(_shorts(builder, builder.gep(rows, [offset]), _ROW_BYTES * start))
        terms = [sum(terms[1:], terms[0])]
    return terms[0]


@operation(types.int64(types.int64, types.int64, INDICES, INDICES))
def network_value(builder: Any, memory: Any, empties: Any, indices: Any, access: Any) -> Any:
    """The value in `DISC`ths of a disc, given the address of a `PatternNetwork`'s memory."""
    heads = builder.inttoptr(memory, I16.as_pointer())
    head = builder.gep(
        heads, [builder.mul(builder.sub(empties, I64(EMPTIES.start)), I64(HEAD_SIZE))]
    )
    rows = builder.bitcast(builder.gep(heads, [I64(len(EMPTIES) * HEAD_SIZE)]), I8.as_pointer())

    units = _row_sum(builder, rows, indices, [start for start, _ in FEATURES])
    units += _row_sum(builder, rows, access, list(ACCESS_STARTS))
    units += _shorts(builder, head, network.BIASES)

    pairs = _words(builder, _rectified(units))
    sums = _widened(_shorts(builder, head, network.HIDDEN_BIASES, HIDDEN)) << network.WEIGHT_BITS
    for pair in range(UNITS // 2):
        repeated = Lanes.repeat(builder, builder.load(builder.gep(pairs, [I64(pair)])), HIDDEN)
        both = Lanes(builder, builder.bitcast(repeated.value, units.value.type))
        sums += _pair_products(both, _shorts(builder, head, network.MATRIX + 2 * HIDDEN * pair))
    hidden = _rectified(sums) >> network.WEIGHT_BITS

    terms = _times(hidden, _widened(_shorts(builder, head, network.OUTPUT, HIDDEN)))
    terms += _pair_products(units, _shorts(builder, head, network.SKIP))
    total = builder.ashr(terms.reduce("add"), I32(_OUTPUT_SHIFT))
    offset = builder.load(builder.gep(head, [I64(network.OFFSET)]))
    return builder.add(builder.sext(total, I64), builder.sext(offset, I64))
