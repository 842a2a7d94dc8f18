"""The ranks of a shallow node's children, as one vector on the stack.

A rank is a positive priority times MOST, plus the child's index. Zero is no child.
"""

from typing import Any

from llvmlite import ir
from numba import int64, types, uint16, void

from othello_env.game.intrinsics import I16, I64, operation
from othello_env.game.lanes import Lanes
from othello_env.game.memory import stack_buffer

MOST = 16
_RANKS, _VECTOR = types.CPointer(uint16), ir.VectorType(I16, MOST)

new_ranks = stack_buffer(uint16, MOST)


@operation(void(_RANKS))
def clear_ranks(builder: Any, ranks: Any) -> None:
    """Begin with no children."""
    builder.store(ir.Constant(_VECTOR, None), builder.bitcast(ranks, _VECTOR.as_pointer()))


@operation(int64(_RANKS))
def top_rank(builder: Any, ranks: Any) -> Any:
    """The highest rank, with no loop whose length could be mispredicted."""
    vector = builder.load(builder.bitcast(ranks, _VECTOR.as_pointer()))
    return builder.zext(Lanes(builder, vector).reduce("umax"), I64)
