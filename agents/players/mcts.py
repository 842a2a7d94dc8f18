"""UCT: Monte Carlo tree search with uniformly random playouts."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numba import from_dtype, types

from othello_env._compile.intrinsics import bit
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.game import rules
from othello_env.game.streams import Streams, random_square
from othello_env.play.players import Actions, Player, Turns, practice_turn

MAX_PLAYOUTS = 2_000_000  # a node of 56 bytes each
_PLAYOUTS_AT_ONCE = 4096  # Python sees a stop, or Ctrl-C, only between calls

_NODE = np.dtype(
    [
        ("player", np.uint64),
        ("opponent", np.uint64),
        ("untried", np.uint64),  # legal squares that have no child yet
        ("points", np.float64),  # won by the side that moved into this node; a draw is a half
        ("visits", np.int32),
        ("action", np.int32),
        ("parent", np.int32),
        ("child", np.int32),  # the newest; 0, the root's index, stands for none
        ("sibling", np.int32),
    ],
    align=True,
)
Tree: TypeAlias = Any  # an array of _NODE, whose fields a kernel reads as attributes
_TREE, _STREAMS = from_dtype(_NODE)[::1], types.uint64[::1]
_INT, _BITS, _FLOAT = types.int64, types.uint64, types.float64


@dataclass(frozen=True)
class MctsPlayer(Player):
    """Grows a new tree for each move, one node a playout, and plays the most visited move."""

    playouts: int = 1000
    exploration: float = 0.7

    def choose(self, turns: Turns) -> Actions:
        tree = np.empty(self.playouts + 1, _NODE)
        actions, streams, size = np.empty(len(turns), np.int64), turns.streams, turns.size
        for row, board in enumerate(turns.boards):
            for first in range(1, len(tree), _PLAYOUTS_AT_ONCE):
                if first > 1:
                    raise_if_cancelled()
                    if turns.stop is not None and turns.stop.is_set():
                        break
                part = tree[: first + _PLAYOUTS_AT_ONCE]
                actions[row] = _grow(
                    part, first, board[0], board[1], self.exploration, streams, row, size
                )
        return actions

    def prepare(self, size: int) -> None:
        MctsPlayer(playouts=2).choose(practice_turn(size))


@kernel(types.void(_TREE, _INT, _BITS, _BITS, _INT), inline=True)
def _start_node(tree: Tree, index: Int, player: Bitboard, opponent: Bitboard, size: Int) -> None:
    node = tree[index]
    node.player, node.opponent = player, opponent
    node.untried = rules.legal_moves(player, opponent, size)
    node.points = node.visits = node.child = 0


@kernel(_INT(_TREE, _INT, _FLOAT), inline=True)
def _select_child(tree: Tree, parent: Int, exploration: float) -> Int:
    """The child with the highest upper confidence bound."""
    bonus = exploration * math.sqrt(math.log(tree[parent].visits))
    best, chosen, child = -1.0, 0, tree[parent].child
    while child:
        node = tree[child]
        bound = node.points / node.visits + bonus / math.sqrt(node.visits)
        if bound > best:
            best, chosen = bound, child
        child = node.sibling
    return chosen


@kernel(_FLOAT(_BITS, _BITS, _STREAMS, _INT, _INT), inline=True)
def _playout(player: Bitboard, opponent: Bitboard, streams: Streams, row: Int, size: Int) -> float:
    """The points that the side to move gets from random play."""
    side = 1
    while True:
        moves = rules.legal_moves(player, opponent, size)
        if not moves and not rules.legal_moves(opponent, player, size):
            return float(0.5 + 0.5 * side * np.sign(rules.final_score(player, opponent, size)))
        player, opponent = rules.play(
            player, opponent, random_square(streams, row, moves, size), size
        )
        side = -side


@kernel(_INT(_TREE, _INT, _BITS, _BITS, _FLOAT, _STREAMS, _INT, _INT))
def _grow(
    tree: Tree,
    first: Int,
    player: Bitboard,
    opponent: Bitboard,
    exploration: float,
    streams: Streams,
    row: Int,
    size: Int,
) -> Int:
    """Make the playouts from number `first` until the tree is full, and give the best action."""
    if first == 1:
        _start_node(tree, 0, player, opponent, size)
    for fresh in range(first, len(tree)):
        # Select.
        index = 0
        while tree[index].child and not tree[index].untried:
            index = _select_child(tree, index, exploration)
        # Expand. With no square to try, the one child is the pass.
        node = tree[index]
        if not rules.is_over(node.player, node.opponent, size):
            action = random_square(streams, row, node.untried, size)
            if node.untried:
                node.untried ^= bit(action)
            player, opponent = rules.play(node.player, node.opponent, action, size)
            _start_node(tree, fresh, player, opponent, size)
            tree[fresh].action, tree[fresh].parent, tree[fresh].sibling = action, index, node.child
            node.child = index = fresh
        # Simulate, and back up.
        points = _playout(tree[index].player, tree[index].opponent, streams, row, size)
        while index:
            points = 1 - points
            tree[index].points += points
            tree[index].visits += 1
            index = tree[index].parent
        tree[0].visits += 1
    chosen = child = tree[0].child
    while child:
        if (tree[child].visits, tree[child].points) > (tree[chosen].visits, tree[chosen].points):
            chosen = child
        child = tree[child].sibling
    return tree[chosen].action
