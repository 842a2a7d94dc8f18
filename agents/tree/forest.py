"""Many search trees in two arrays, and how they grow.

Tree t has the nodes of row t, the root first. A node's edges lie side by side in one pool, so a
tree takes room only for legal moves. Values are for the side to move at their node.
"""

import math
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import float32, int64, uint64, void

from othello_env._compile.intrinsics import lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules

NODE_FIELDS = np.dtype(
    [
        ("player", np.uint64),
        ("opponent", np.uint64),
        ("first_edge", np.int64),
        ("value", np.float64),  # the mean over its visits
        ("own_value", np.float64),  # from the network, the solver or the rules
        ("edges", np.int32),  # none if its value is settled
        ("visits", np.int32),
        ("parent", np.int32),
    ],
    align=True,
)
EDGE_FIELDS = np.dtype(
    [
        ("logit", np.float32),  # less its node's highest
        ("prior", np.float32),
        ("child", np.int32),  # 0, the root's index, stands for none
        ("action", np.int32),
    ]
)
Nodes: TypeAlias = Any  # arrays of records, whose fields a kernel reads as attributes
Edges: TypeAlias = Any
NODE = numba.from_dtype(NODE_FIELDS)
TREE, FOREST, EDGES = NODE[::1], NODE[:, ::1], numba.from_dtype(EDGE_FIELDS)[::1]

_LOWEST_LOGIT = -1e9


@kernel(void(NODE, uint64, uint64, int64), inline=True)
def plant(node: Any, player: Bitboard, opponent: Bitboard, parent: Int) -> None:
    """Make a node that nothing is known of yet."""
    node.player, node.opponent, node.parent = player, opponent, parent
    node.edges = node.visits = node.value = 0


@kernel(int64(FOREST, EDGES, int64, int64[::1], int64[::1], float32[:, ::1], int64))
def add_edges(
    forest: Nodes, edges: Edges, used: Int, trees: Any, leaves: Any, logits: Any, size: Int
) -> Int:
    """Give some trees' leaves their legal moves, from edge `used` on. Returns the edges in use."""
    for row in range(len(trees)):
        node = forest[trees[row], leaves[trees[row]]]
        squares = rules.legal_moves(node.player, node.opponent, size)
        node.first_edge, node.edges = used, max(1, popcount(squares))
        own, highest, total = edges[used : used + node.edges], _LOWEST_LOGIT, 0.0
        for edge in own:
            # The pass, if there is no square.
            edge.action, edge.child = min(lowest_square(squares), size * size), 0
            edge.logit = max(logits[row, edge.action], _LOWEST_LOGIT)
            highest, squares = max(highest, edge.logit), without_lowest(squares)
        for edge in own:
            edge.logit -= highest
            edge.prior = math.exp(edge.logit)
            total += edge.prior
        for edge in own:
            edge.prior /= total
        used += node.edges
    return used


@kernel(void(FOREST, int64[::1]))
def back_up(forest: Nodes, leaves: Any) -> None:
    """Count each tree's leaf's own value at every node from there to the root."""
    for tree in range(len(forest)):
        index = leaves[tree]
        value = forest[tree, index].own_value
        while index >= 0:
            node = forest[tree, index]
            node.visits += 1
            node.value += (value - node.value) / node.visits
            index, value = node.parent, -value
