"""Games of the search against itself, with a label for every position."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from othello_env import Position
from othello_env.game.boards import Boards, legal_squares, masks_of, played
from solvers.analysis.values import appraise
from solvers.midgame.estimates import estimate_batch
from solvers.patterns.weights import Weights

PLIES = 60
_OPENING_PLIES = (6, 20)
# In discs: how far from the best an opening move may stray. Each game draws one.
_TEMPERATURES = (1.5, 3.0, 8.0)
# A search mostly sees positions that follow a blunder, so the games must have some too.
# The side that leads makes most of them, which keeps games close.
_BLUNDER_RATE_AHEAD, _BLUNDER_RATE_BEHIND = 0.09, 0.02


@dataclass(frozen=True)
class Round:
    """One round of play."""

    games: int
    depth: int  # of the search that moves and labels
    exact: int  # the solver moves and labels from this many empties
    carry: float  # the share of a label that comes from the next position's: TD's lambda
    iterations: int  # of the fit that follows


def play_games(
    games: int, plan: Round, weights: Weights, rng: np.random.Generator
) -> tuple[Boards, NDArray[np.float32]]:
    """Boards (PLIES, games, 2) and their labels in discs (PLIES, games), NaN after a game's end.

    Ply p has `60 - p` empties and a mover with a square to play.
    """
    start = Position.initial()
    boards = np.tile(np.array([start.player, start.opponent], np.uint64), (games, 1))
    history = np.zeros((PLIES, games, 2), np.uint64)
    labels = np.full((PLIES, games), np.nan, np.float32)
    carried = np.zeros((PLIES, games), np.float32)  # the weight of the next label, with its sign
    opening = rng.integers(*_OPENING_PLIES, games, endpoint=True)
    temperatures = rng.choice(_TEMPERATURES, games)
    live = np.arange(games)

    for ply in range(PLIES):
        history[ply, live] = boards
        distinct, copies = _distinct(boards) if ply < 10 else (boards, np.arange(len(boards)))
        values = appraise(distinct, plan.exact, plan.depth, weights=weights)
        labels[ply, live], best = values.scores[copies], values.moves[copies]

        actions = best.copy()
        early = np.flatnonzero(ply < opening[live])
        guesses = estimate_batch(boards[early], 1, True, weights=weights).move_scores
        assert guesses is not None
        noise = rng.gumbel(size=guesses.shape) * temperatures[live[early], None]
        actions[early] = np.nan_to_num(guesses + noise, nan=-np.inf).argmax(axis=1)
        rates = np.where(labels[ply, live] > 4, _BLUNDER_RATE_AHEAD, _BLUNDER_RATE_BEHIND)
        blunders = np.flatnonzero(rng.random(len(live)) < rates)
        masks = masks_of(boards[blunders])
        actions[blunders] = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)

        boards = played(boards, actions)
        passes = legal_squares(boards) == 0
        boards[passes] = boards[passes, ::-1]
        going = legal_squares(boards) != 0
        if not values.exact.any():
            followed = (actions == best) & going
            carried[ply, live] = followed * np.where(passes, plan.carry, -plan.carry)
        boards, live = boards[going], live[going]

    for ply in reversed(range(PLIES - 1)):
        own_share = 1 - np.abs(carried[ply])
        labels[ply] = own_share * labels[ply] + carried[ply] * np.nan_to_num(labels[ply + 1])
    return history, labels


def _distinct(boards: Boards) -> tuple[Boards, NDArray[np.intp]]:
    distinct, copies = np.unique(boards, axis=0, return_inverse=True)
    return np.ascontiguousarray(distinct), copies.reshape(-1)
