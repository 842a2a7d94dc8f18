"""Batches of boards: uint64 arrays of shape (N, 2), the mover's discs first.

`as_boards` is the check at the Python boundary. The other functions trust its result.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.intrinsics import advanced, pointer_to, spread
from othello_env._compile.jit import Int, kernel
from othello_env.errors import InvalidPositionError, excerpt
from othello_env.game import rules, symmetry
from othello_env.game.position import Position, as_position, off_the_board
from othello_env.game.squares import require_same_size

Boards: TypeAlias = NDArray[np.uint64]
BoardsLike: TypeAlias = NDArray[np.uint64] | Iterable[Position | str]


class HoldsBoards:
    """The base of `PositionBatch`, whose boards were checked when it was made."""

    _boards: Boards
    _size: int


def as_boards(boards: BoardsLike, size: int = 8) -> Boards:
    """A checked, contiguous, writable array from an array or from positions. It may be a view."""
    if isinstance(boards, HoldsBoards):
        require_same_size("the batch", boards._size, "this call", size)
        return boards._boards
    if not isinstance(boards, np.ndarray):
        if isinstance(boards, str) or not isinstance(boards, Iterable):
            raise InvalidPositionError(
                f"expected a uint64 array of shape (N, 2) or a list of positions, "
                f"not {excerpt(boards)}"
            )
        pairs = []
        for row, each in enumerate(map(as_position, boards)):
            require_same_size(f"position {row}", each.size, "the batch", size)
            pairs.append((each.player, each.opponent))
        return np.array(pairs, np.uint64).reshape(-1, 2)
    boards = np.asarray(boards)  # a masked array would hide rows from the checks
    if boards.dtype != np.uint64:
        raise InvalidPositionError(f"boards must have dtype uint64, not {boards.dtype}")
    if boards.ndim != 2 or boards.shape[1] != 2:
        raise InvalidPositionError(f"boards must have shape (N, 2), not {boards.shape}")
    if size < 8 and (stray := np.flatnonzero((boards[:, 0] | boards[:, 1]) >> size * size)).size:
        discs = int(boards[stray[0], 0] | boards[stray[0], 1])
        raise InvalidPositionError(f"board {stray[0]}: {off_the_board(discs, size)}")
    overlapping = np.flatnonzero(boards[:, 0] & boards[:, 1])
    if overlapping.size:
        raise InvalidPositionError(f"board {overlapping[0]} has discs of both sides on one square")
    return np.require(boards, requirements=["C", "A", "W", "E"])


def require_meant_for_8x8(boards: Boards) -> None:
    """Refuse an array, given without a size, that holds the boards of a smaller game."""
    # Bit 36 is e5, a centre square of 8x8, and the first bit beyond 6x6.
    fits_6x6 = np.flatnonzero((boards[:, 0] | boards[:, 1]) >> 36 == 0)
    if fits_6x6.size:
        raise InvalidPositionError(
            f"board {fits_6x6[0]} has an empty centre square on 8x8, and fits a smaller board; "
            "give the size of the array's boards, such as size=6"
        )


def empties_of(boards: Boards, size: int) -> NDArray[np.int64]:
    """The number of empty squares on each board, (N,)."""
    counts: NDArray[np.int64] = np.bitwise_count(boards[:, 0] | boards[:, 1]).astype(np.int64)
    return size * size - counts


def legal_squares(boards: Boards, size: int) -> NDArray[np.uint64]:
    """The bitboard of each mover's legal squares, (N,)."""
    moves = np.empty(len(boards), np.uint64)
    _fill_legal_squares(boards, moves, size)
    return moves


def finished(boards: Boards, size: int) -> NDArray[np.bool_]:
    """Whether each game is over, (N,)."""
    either = legal_squares(boards, size) | legal_squares(boards[:, ::-1].copy(), size)
    return ~either.astype(np.bool_)


def observations_of(boards: Boards, size: int) -> NDArray[np.int8]:
    """The env's observations, (N, 3, size, size)."""
    observations = np.empty((len(boards), 3, size, size), np.int8)
    _fill_observations(boards, observations, size)
    return observations


def masks_of(boards: Boards, size: int) -> NDArray[np.int8]:
    """The env's action masks, (N, actions). A finished game has no legal action."""
    masks = np.empty((len(boards), size * size + 1), np.int8)
    _fill_masks(boards, masks, size)
    return masks


def final_scores(boards: Boards, size: int) -> NDArray[np.int8]:
    """Each mover's final margin, (N,), and 0 where the game is not over."""
    scores = np.empty(len(boards), np.int8)
    _fill_final_scores(boards, scores, size)
    return scores


def played(boards: Boards, actions: NDArray[np.int64], size: int) -> Boards:
    """The boards after one legal action each."""
    children = np.empty_like(boards)
    _fill_played(boards, actions, children, size)
    return children


def canonical_boards(boards: Boards, size: int) -> Boards:
    """Each board's canonical image."""
    images = np.empty_like(boards)
    _fill_canonical(boards, images, size)
    return images


def board_keys(boards: Boards) -> NDArray[np.bytes_]:
    """Each board as one sortable item, (N,). NumPy sorts these far faster than rows."""
    return boards.astype(">u8", order="C").view("S16")[:, 0]


def first_of_each(boards: Boards) -> NDArray[np.intp]:
    """The first row of each distinct board, in the order of the boards."""
    return np.unique(board_keys(boards), return_index=True)[1]


@kernel("void(uint64[:, ::1], int8[:, :, :, ::1], int64)")
def _fill_observations(boards: Boards, observations: NDArray[np.int8], size: Int) -> None:
    for i in range(len(boards)):
        planes = advanced(pointer_to(observations), 3 * size * size * i)
        player, opponent = boards[i, 0], boards[i, 1]
        spread(planes, player, size)
        spread(advanced(planes, size * size), opponent, size)
        spread(advanced(planes, 2 * size * size), rules.legal_moves(player, opponent, size), size)


@kernel("void(uint64[:, ::1], int8[:, ::1], int64)")
def _fill_masks(boards: Boards, masks: NDArray[np.int8], size: Int) -> None:
    for i in range(len(boards)):
        moves = rules.legal_moves(boards[i, 0], boards[i, 1], size)
        spread(advanced(pointer_to(masks), masks.shape[1] * i), moves, size)
        masks[i, size * size] = (
            not moves and rules.legal_moves(boards[i, 1], boards[i, 0], size) != 0
        )


@kernel("void(uint64[:, ::1], int8[::1], int64)")
def _fill_final_scores(boards: Boards, scores: NDArray[np.int8], size: Int) -> None:
    for i in range(len(boards)):
        player, opponent = boards[i, 0], boards[i, 1]
        scores[i] = (
            rules.final_score(player, opponent, size)
            if rules.is_over(player, opponent, size)
            else 0
        )


@kernel("void(uint64[:, ::1], uint64[::1], int64)")
def _fill_legal_squares(boards: Boards, moves: NDArray[np.uint64], size: Int) -> None:
    for i in range(len(boards)):
        moves[i] = rules.legal_moves(boards[i, 0], boards[i, 1], size)


@kernel("void(uint64[:, ::1], int64[::1], uint64[:, ::1], int64)")
def _fill_played(boards: Boards, actions: NDArray[np.int64], children: Boards, size: Int) -> None:
    for i in range(len(boards)):
        children[i, 0], children[i, 1] = rules.play(boards[i, 0], boards[i, 1], actions[i], size)


@kernel("void(uint64[:, ::1], uint64[:, ::1], int64)")
def _fill_canonical(boards: Boards, images: Boards, size: Int) -> None:
    for i in range(len(boards)):
        images[i, 0], images[i, 1] = symmetry.canonical(boards[i, 0], boards[i, 1], size)
