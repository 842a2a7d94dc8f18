"""The graph network and its inputs. Its nodes are empty squares, which exchange messages.

A small net turns the facts of each link into the strengths of a few relations. In each round a node
receives, for each relation, the others' messages weighted by those strengths, and updates itself.
It spends nothing on the discs' squares, so it is at its cheapest in the endgame.

Every input follows from the rules. Saved models rely on every definition here, so none comes from
the solver, not even that of stable discs, and a change needs a new version of the model format.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.networks.operations import Operations, Parameters, Scores, Shapes, with_biases
from othello_env._compile.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules
from othello_env.game.boards import Boards
from othello_env.game.regions import AREA, CORNERS, EDGES, END_COLUMNS, END_ROWS, around, joined
from othello_env.game.squares import SIZES
from othello_env.game.vector_rules import DIRECTIONS, ray

# With more empties than this, the nodes are just the corners and either side's legal squares.
_ALL_ARE_NODES = 16
_NO_SQUARE = 64

# A node: what lies along its eight rays, its square, its region, the board, and then a move on it
# by each side. An input is a small count, and the network reads it in quarters. A small board
# leaves the inputs of the squares that it lacks at zero.
ON = 4
_SQUARE = 8 * 7 * 3
_REGION = _SQUARE + 64
_BOARD = _REGION + 9
_MOVE, _MOVE_INPUTS = _BOARD + 13, 17
NODE_INPUTS = _MOVE + 2 * _MOVE_INPUTS

# A link from one node to another: how the two lie, what each side's move on the first does to the
# second, and then the same the other way round.
_EFFECT, _EFFECT_INPUTS = 8, 8
_REVERSE = _EFFECT + 2 * _EFFECT_INPUTS
LINK_INPUTS = _REVERSE + 2 * _EFFECT_INPUTS

_LINK_WIDTH, _RELATIONS, _MESSAGE = 32, 6, 32
# Inputs come in quarters, and a node sums about a dozen links.
GAINS = {"stem_weight": 1 / ON, "link_weight": 1 / ON, "relations_weight": 0.5}


def shapes(width: int, depth: int) -> Shapes:
    """The stored tensors."""
    layers: Shapes = {"stem": (NODE_INPUTS, width), "link": (LINK_INPUTS, _LINK_WIDTH)}
    layers["relations"] = (_LINK_WIDTH, _RELATIONS)
    for i in range(depth):
        layers[f"message{i}"] = (width, _MESSAGE)
        layers[f"block{i}a"] = (width + _RELATIONS * _MESSAGE, width)
        layers[f"block{i}b"] = (width, width)
    return with_biases(layers | {"logit": (width, 1), "value": (width, 1)})


def forward(weights: Parameters, depth: int, size: int, boards: Boards, ops: Operations) -> Scores:
    """Score the legal squares and the boards."""

    def dense(layer: str, array: Any) -> Any:
        rows = array.reshape(-1, array.shape[-1])
        return ops.dense(rows, weights[f"{layer}_weight"], weights[f"{layer}_bias"])

    nodes, links, present, moves, places = map(ops.adopt, encode_graphs(boards, size))
    count, most = present.shape
    relations = dense("relations", ops.relu(dense("link", links)))
    relations = relations.reshape(count, most, most, -1).swapaxes(2, 3) * present[:, None, None]
    relations = relations.reshape(count, most * _RELATIONS, most)
    state = dense("stem", nodes)
    for i in range(depth):
        active = ops.relu(state, in_place=False)
        received = relations @ dense(f"message{i}", active).reshape(count, most, -1)
        inner = dense(f"block{i}a", ops.join(active, received.reshape(count * most, -1)))
        state = state + dense(f"block{i}b", ops.relu(inner))
    active = ops.relu(state, in_place=False)
    values = (dense("value", active).reshape(count, most) * present).sum(1) / present.sum(1).clip(1)
    return Scores(ops.take(dense("logit", active), moves), places, values)


def _geometry() -> tuple[NDArray[np.int8], NDArray[np.uint64]]:
    """For each size and square, its rays' squares from near to far, and its lines."""
    rays, lines = np.full((9, 64, 8, 7), _NO_SQUARE, np.int8), np.zeros((9, 64, 4), np.uint64)
    for size in SIZES:
        for square, line, back in np.ndindex(size * size, 4, 2):
            columns, rows = (-step if back else step for step in DIRECTIONS[line])
            squares = ray(square, columns, rows, size)
            offsets = (columns + size * rows) * np.arange(1, squares.bit_count() + 1)
            rays[size, square, 2 * line + back, : len(offsets)] = square + offsets
            lines[size, square, line] |= np.uint64(squares)
    return rays, lines


_RAYS, _LINES = _geometry()


class Graphs(NamedTuple):
    """N boards, each padded to K nodes, with M legal moves in all."""

    nodes: Any  # uint8 (N, K, NODE_INPUTS)
    links: Any  # uint8 (N, K, K, LINK_INPUTS)
    present: Any  # uint8 (N, K), 0 for padding
    moves: Any  # int64 (M,): each move's K * board + node
    places: Any  # int64 (M,): each move's squares * board + square


def node_counts(boards: Boards, size: int) -> NDArray[np.int64]:
    """How many nodes each board has, (N,)."""
    counts = np.empty(len(boards), np.int64)
    _count_nodes(boards, counts, size)
    return counts


def encode_graphs(boards: Boards, size: int) -> Graphs:
    """The inputs for checked, contiguous boards."""
    count, most = len(boards), int(node_counts(boards, size).max(initial=1))
    nodes = np.zeros((count, most, NODE_INPUTS), np.uint8)
    links = np.zeros((count, most, most, LINK_INPUTS), np.uint8)
    squares = np.full((count, most), _NO_SQUARE, np.int64)
    _describe(boards, squares, nodes, links, size)
    moves = np.flatnonzero(nodes[:, :, _MOVE])
    places = moves // most * size * size + squares.ravel()[moves]
    return Graphs(nodes, links, (squares != _NO_SQUARE).view(np.uint8), moves, places)


@kernel("uint64(uint64, uint64, int64)", inline=True)
def _node_squares(player: Bitboard, opponent: Bitboard, size: Int) -> Bitboard:
    empty = rules.empty_squares(player, opponent, size)
    if popcount(empty) <= _ALL_ARE_NODES:
        return empty
    return (
        empty & CORNERS[size]
        | rules.legal_moves(player, opponent, size)
        | rules.legal_moves(opponent, player, size)
    )


@kernel("void(uint64[:, ::1], int64[::1], int64)")
def _count_nodes(boards: Boards, counts: Any, size: Int) -> None:
    for i in range(len(boards)):
        counts[i] = popcount(_node_squares(boards[i, 0], boards[i, 1], size))


@kernel("void(uint64, uint64, int64, uint64, uint8[::1], int64)")
def _describe_square(
    player: Bitboard, opponent: Bitboard, square: Int, region: Bitboard, node: Any, size: Int
) -> None:
    for direction in range(8):
        for distance in range(7):
            seen = _RAYS[size, square, direction, distance]
            if seen == _NO_SQUARE:
                break
            content = 0 if player & bit(seen) else 1 if opponent & bit(seen) else 2
            node[3 * (7 * direction + distance) + content] = ON
    node[_SQUARE + square] = ON
    node[_REGION + min(popcount(region), 8) - 1] = ON
    node[_REGION + 8] = ON * (popcount(region) & 1)


@kernel("void(uint64, uint64, uint64, uint8[::1], int64)")
def _describe_board(
    player: Bitboard, opponent: Bitboard, stable: Bitboard, inputs: Any, size: Int
) -> None:
    empty = rules.empty_squares(player, opponent, size)
    inputs[0] = ON * (popcount(empty) & 1)
    inputs[1] = popcount(empty) // 8
    inputs[2] = ON * (popcount(empty) > _ALL_ARE_NODES)
    for side, (discs, rival) in enumerate(((player, opponent), (opponent, player))):
        at = 3 + 5 * side
        inputs[at] = popcount(discs) // 4
        inputs[at + 1] = 16 // (1 + popcount(discs))  # how near the side is to having none
        inputs[at + 2] = popcount(discs & stable) // 2
        inputs[at + 3] = popcount(discs & around(empty, size)) // 2
        inputs[at + 4] = popcount(rules.legal_moves(discs, rival, size)) // 2


@kernel("void(uint64, uint64, int64, uint64, uint64, uint8[::1], int64)")
def _describe_move(
    player: Bitboard,
    opponent: Bitboard,
    square: Int,
    region: Bitboard,
    stable: Bitboard,
    inputs: Any,
    size: Int,
) -> None:
    theirs, ours = rules.play(player, opponent, square, size)
    flipped, occupied = opponent ^ theirs, ours | theirs
    replies, follow_ups = (
        rules.legal_moves(theirs, ours, size),
        rules.legal_moves(ours, theirs, size),
    )
    inputs[0] = ON
    inputs[1] = popcount(flipped)
    inputs[2] = 2 * popcount(flipped & around(AREA[size] ^ occupied, size))
    inputs[3] = 2 * popcount(flipped & EDGES[size])
    inputs[4] = ON * (replies == 0)
    for side, (discs, moves) in enumerate(((ours, follow_ups), (theirs, replies))):
        at = 5 + 6 * side
        inputs[at] = popcount(stable_discs(discs, occupied, size) & ~stable)
        inputs[at + 1] = 16 // (1 + popcount(discs))
        inputs[at + 2] = popcount(moves)
        inputs[at + 3] = ON * popcount(moves & CORNERS[size])
        inputs[at + 4] = 2 * popcount(moves & (replies ^ follow_ups))
        inputs[at + 5] = 2 * min(popcount(moves & region), 4)


@kernel("void(uint64, uint64, int64, int64[::1], uint8[:, ::1], int64, int64)")
def _describe_effects(
    player: Bitboard, opponent: Bitboard, square: Int, targets: Any, links: Any, at: Int, size: Int
) -> None:
    """What a move on `square` does to each of the other nodes."""
    theirs, ours = rules.play(player, opponent, square, size)
    flipped = opponent ^ theirs
    replies, follow_ups = (
        rules.legal_moves(theirs, ours, size),
        rules.legal_moves(ours, theirs, size),
    )
    changed_replies = replies ^ rules.legal_moves(opponent, player, size)
    changed_follow_ups = follow_ups ^ rules.legal_moves(player, opponent, size)
    for k, target in enumerate(targets):
        if target != square:
            through = _LINES[size, target]
            lines = through[0] | through[1] | through[2] | through[3]
            answer = rules.flips(theirs, ours, target, size)
            links[k, at] = ON * (replies >> target & 1)
            links[k, at + 1] = ON * (follow_ups >> target & 1)
            links[k, at + 2] = ON * (changed_replies >> target & 1)
            links[k, at + 3] = ON * (changed_follow_ups >> target & 1)
            links[k, at + 4] = ON * ((flipped & rules.flips(player, opponent, target, size)) != 0)
            links[k, at + 5] = ON * ((flipped & lines) != 0)
            links[k, at + 6] = popcount(answer)
            links[k, at + 7] = 2 * popcount(answer & ~player)


@kernel("void(int64, uint64, int64[::1], uint8[:, ::1], int64)")
def _describe_bearings(square: Int, region: Bitboard, targets: Any, links: Any, size: Int) -> None:
    """How each node lies from `square`."""
    row, column = _LINES[size, square, 0], _LINES[size, square, 1]
    straight, diagonal = row | column, _LINES[size, square, 2] | _LINES[size, square, 3]
    same_edge = row if square // size in (0, size - 1) else rules.NO_SQUARES
    same_edge |= column if square % size in (0, size - 1) else rules.NO_SQUARES
    beside = around(bit(square), size)
    kinds = (bit(square), region, beside & straight, beside & diagonal, straight, diagonal)
    for k, target in enumerate(targets):
        for kind, squares in enumerate(kinds):
            links[k, kind] = ON * (squares >> target & 1)
        links[k, 6] = ON * (same_edge >> target & 1)
        links[k, 7] = max(abs(square // size - target // size), abs(square % size - target % size))


@kernel("void(uint64[:, ::1], int64[:, ::1], uint8[:, :, ::1], uint8[:, :, :, ::1], int64)")
def _describe(boards: Boards, squares: Any, nodes: Any, links: Any, size: Int) -> None:
    for i in range(len(boards)):
        own, other = boards[i, 0], boards[i, 1]
        left, count = _node_squares(own, other, size), 0
        while left:
            squares[i, count] = lowest_square(left)
            left, count = without_lowest(left), count + 1
        targets, empty = squares[i, :count], rules.empty_squares(own, other, size)
        stable = stable_discs(own, own | other, size) | stable_discs(other, own | other, size)
        for j, square in enumerate(targets):
            node, region = nodes[i, j], joined(bit(square), empty, size)
            _describe_square(own, other, square, region, node, size)
            _describe_board(own, other, stable, node[_BOARD:], size)
            _describe_bearings(square, region, targets, links[i, j], size)
            for side, (player, opponent) in enumerate(((own, other), (other, own))):
                if rules.flips(player, opponent, square, size):
                    move, effect = _MOVE + side * _MOVE_INPUTS, _EFFECT + side * _EFFECT_INPUTS
                    _describe_move(player, opponent, square, region, stable, node[move:], size)
                    _describe_effects(player, opponent, square, targets, links[i, j], effect, size)
        for j in range(count):
            for k in range(count):
                for each in range(2 * _EFFECT_INPUTS):
                    links[i, k, j, _REVERSE + each] = links[i, j, k, _EFFECT + each]


def _line_steps(size: int) -> list[list[int]]:
    """For each line: its step, where it ends, and where a step up or down may land."""
    area = int(AREA[size])
    first = sum(1 << size * row for row in range(size))
    not_first, not_last = area ^ first, area ^ first << max(size - 1, 0)
    return [
        [1, int(END_COLUMNS[size]), not_first, not_last],
        [size, int(END_ROWS[size]), area, area],
        [size + 1, int(EDGES[size]), not_first, not_last],
        [max(size - 1, 0), int(EDGES[size]), not_last, not_first],
    ]


_LINE_STEPS = np.array([_line_steps(size) for size in range(9)], np.uint64)
_STEP, _ENDS, _UPWARDS, _DOWNWARDS = range(4)


@kernel("uint64(uint64, int64, int64)", inline=True)
def _beside(squares: Bitboard, line: int, size: Int) -> Bitboard:
    facts = _LINE_STEPS[size, line]
    return squares << facts[_STEP] & facts[_UPWARDS] | squares >> facts[_STEP] & facts[_DOWNWARDS]


@kernel("uint64(uint64, int64, int64)", inline=True)
def _safe_along(occupied: Bitboard, line: int, size: Int) -> Bitboard:
    unfilled = AREA[size] ^ occupied
    for _ in range(7):
        unfilled |= _beside(unfilled, line, size)
    return ~unfilled | _LINE_STEPS[size, line, _ENDS]


@kernel("uint64(uint64, uint64, int64)")
def stable_discs(discs: Bitboard, occupied: Bitboard, size: Int) -> Bitboard:
    """The discs whose four lines are each full, end there, or hold a stable neighbour."""
    safe = (
        _safe_along(occupied, 0, size),
        _safe_along(occupied, 1, size),
        _safe_along(occupied, 2, size),
        _safe_along(occupied, 3, size),
    )
    stable = np.uint64(0)
    while True:
        grown = discs
        for line in range(4):
            grown &= safe[line] | _beside(stable, line, size)
        if grown == stable:
            return stable
        stable = grown
