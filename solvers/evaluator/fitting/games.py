"""Finished games, compactly, and the labelled positions that they give."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env import Position
from othello_env._compile.jit import Int, kernel
from othello_env.errors import InputError
from othello_env.game.boards import Boards
from othello_env.game.rules import is_legal, legal_moves, play
from solvers.evaluator.shapes import DISC


def plies_of(size: int) -> int:
    """The discs that a whole game places."""
    return size * size - 4


class Games(NamedTuple):
    """Arrays of (plies, games). Each ply has one empty fewer, and a mover with a square to play."""

    squares: NDArray[np.int8]  # the move played; -1 after the game's end
    values: NDArray[np.int16]  # by the search or the solver, in `DISC`ths of a disc
    followed: NDArray[np.bool_]  # whether the value is an estimate, and its move was played


def first_boards(games: int, size: int) -> Boards:
    """The start, for each game."""
    start = Position.initial(size)
    return np.tile(np.array([start.player, start.opponent], np.uint64), (games, 1))


def labelled(games: Games, carry: float, size: int = 8) -> tuple[Boards, NDArray[np.float32]]:
    """Boards (plies, games, 2) and their labels in discs (plies, games), NaN after a game's end.

    Where the search's move was played, `carry` of a label is the next one: TD(lambda).
    """
    boards = np.zeros((*games.squares.shape, 2), np.uint64)
    boards[0] = first_boards(boards.shape[1], size)
    signs = np.zeros(games.squares.shape, np.int8)
    if not _replay(games.squares, boards, signs, size):
        raise InputError("it has a game with an illegal move")
    labels = np.asarray(games.values / DISC, np.float32)
    for ply in reversed(range(len(labels) - 1)):
        carried = np.float32(carry) * (signs[ply] * games.followed[ply])
        labels[ply] = (1 - np.abs(carried)) * labels[ply] + carried * labels[ply + 1]
    labels[games.squares < 0] = np.nan
    return boards, labels


@kernel("boolean(int8[:, ::1], uint64[:, :, ::1], int8[:, ::1], int64)")
def _replay(squares: NDArray[np.int8], boards: Boards, signs: NDArray[np.int8], size: Int) -> bool:
    """Fill in the later boards, and the sign of the next one's value. False if a move is wrong."""
    for ply in range(len(squares)):
        for game in range(squares.shape[1]):
            player, opponent, square = (
                boards[ply, game, 0],
                boards[ply, game, 1],
                squares[ply, game],
            )
            if square < 0 and not player | opponent:
                continue
            if not is_legal(player, opponent, square, size):
                return False
            mover, waiter = play(player, opponent, square, size)
            if legal_moves(mover, waiter, size):
                boards[ply + 1, game, 0], boards[ply + 1, game, 1] = mover, waiter
                signs[ply, game] = -1
            elif legal_moves(waiter, mover, size):
                boards[ply + 1, game, 0], boards[ply + 1, game, 1] = waiter, mover
                signs[ply, game] = 1
    return True
