"""Games of the search against itself, with a label for every position.

All games of a batch make each move together, so Python's share of the time is small, and the
weights of one phase stay in the processor's cache.
"""

from typing import Any, ClassVar, NamedTuple, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, board_keys
from othello_env.play.games import Games, play_games
from othello_env.play.players import Actions, Rows, Turns
from solvers.estimates import estimate_batch, score_moves
from solvers.evaluator.shapes import DISC
from solvers.evaluator.weights import Weights
from solvers.limits import Limit

Floats: TypeAlias = NDArray[np.float32]
# Boards (plies, games, 2), and their labels in discs (plies, games), NaN after a game's end.
Labelled: TypeAlias = tuple[Boards, Floats]

_OPENING_PLIES = {8: (6, 20), 6: (4, 12)}
_SHARED_PLIES = 8  # in which many games are in the same position
# In discs: how far from the best an opening move may stray. Each game draws one.
_TEMPERATURES = (1.5, 3.0, 8.0)
# A search mostly sees positions that follow a blunder, so the games must have some too.
# The side that leads makes most of them, which keeps games close.
_BLUNDER_RATE_AHEAD, _BLUNDER_RATE_BEHIND = 0.09, 0.02


class _Play(msgspec.Struct, frozen=True, rename={"td_lambda": "carry"}):  # as folders name it
    games: int
    depth: int  # of the search that moves and labels
    exact: int  # the solver moves and labels from this many empties


class TableRound(_Play, frozen=True):
    """A round of play, after which the tables are fitted."""

    td_lambda: float  # the share of a label that comes from the next position's
    iterations: int  # of the fit
    blunders: ClassVar[float] = 1.0


class NetworkRound(_Play, frozen=True):
    """A round after which the network learns."""

    td_lambda: float
    window: int  # it goes once through the games of so many rounds, up to this one
    blunders: float = 1.0  # multiplies their rates


class ScaleRound(_Play, frozen=True):
    """Strong games after a `NetworkRound`. They set its scale, and then ProbCut is measured."""

    deepest: int  # of the searches that measure ProbCut
    td_lambda: ClassVar[float] = 1.0
    blunders: ClassVar[float] = 0.0


AnyRound: TypeAlias = TableRound | NetworkRound | ScaleRound


class ValuedGames(NamedTuple):
    """Finished games as arrays of (plies, games). A pass is no ply here."""

    squares: NDArray[np.int8]  # the move played; -1 after the game's end
    values: NDArray[np.int16]  # by the search or the solver, in `DISC`ths of a disc
    followed: NDArray[np.bool_]  # whether the value is an estimate, and its move was played

    def labelled(self, td_lambda: float, size: int = 8) -> Labelled:
        """The boards with their TD(lambda) labels, which look ahead along followed moves."""
        games = Games.from_squares(self.squares.T, size)
        is_played = self.squares >= 0
        if not games.ends.is_over.all() or (games.discs_placed != is_played.sum(axis=0)).any():
            raise InputError("a game has an illegal move")
        visits = games.positions()
        positions = visits.positions[visits.actions < size * size]
        boards, movers = np.zeros((*is_played.shape, 2), np.uint64), np.zeros_like(self.squares)
        boards.swapaxes(0, 1)[is_played.T] = positions.boards
        movers.T[is_played.T] = np.where(positions.black_to_move, 1, -1)

        labels = np.asarray(self.values / DISC, np.float32)
        for ply in reversed(range(len(labels) - 1)):
            # The sign changes with the mover, and is 0 after a game's last move.
            share = np.float32(td_lambda) * (movers[ply] * movers[ply + 1] * self.followed[ply])
            labels[ply] = (1 - np.abs(share)) * labels[ply] + share * labels[ply + 1]
        labels[~is_played] = np.nan
        return boards, labels


def plies_of(size: int) -> int:
    """The discs that a whole game places."""
    return size * size - 4


def self_play(
    count: int, plan: AnyRound, weights: Weights, rng: np.random.Generator
) -> ValuedGames:
    """Play from noisy openings to the end."""
    size, shape = weights.size, (plies_of(weights.size), count)
    squares, values = np.full(shape, -1, np.int8), np.zeros(shape, np.int16)
    followed = np.zeros(shape, np.bool_)
    opening_plies = rng.integers(*_OPENING_PLIES[size], count, endpoint=True)
    temperatures = rng.choice(_TEMPERATURES, count)

    def choose(turns: Turns, rows: Rows) -> Actions:
        ply = plies_of(size) - turns.positions.empties[0]
        boards, copies = turns.boards, np.arange(len(rows))
        if ply < _SHARED_PLIES:
            keys = board_keys(boards)
            _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
            boards = boards[firsts]
        found = estimate_batch(boards, plan.depth, exact_at=plan.exact, weights=weights, size=size)
        scores, best = found.scores[copies], found.moves[copies]

        actions = best.astype(np.int64)
        early = np.flatnonzero(ply < opening_plies[rows])
        actions[early] = _sample(turns.positions[early], temperatures[rows[early]], weights, rng)
        if plan.blunders:
            rates = plan.blunders * np.where(scores > 4, _BLUNDER_RATE_AHEAD, _BLUNDER_RATE_BEHIND)
            blundering = np.flatnonzero(rng.random(len(rows)) < rates)
            masks = turns.positions[blundering].masks
            actions[blundering] = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)
        squares[ply, rows], values[ply, rows] = actions, DISC * scores
        followed[ply, rows] = (actions == best) & ~found.exact[copies]
        return actions

    play_games(Games.initial(count, size), choose, ask_passes=False)
    return ValuedGames(squares, values, followed)


def _sample(
    positions: PositionBatch, temperatures: NDArray[Any], weights: Weights, rng: np.random.Generator
) -> NDArray[np.intp]:
    """A sample from the softmax of each position's values after one move."""
    values = score_moves(positions, Limit(1, exact_at=0), weights).move_scores
    rows, squares = np.nonzero(~np.isnan(values))
    values[rows, squares] += rng.gumbel(size=len(rows)) * temperatures[rows]
    return np.asarray(np.nan_to_num(values, nan=-np.inf).argmax(axis=1))
