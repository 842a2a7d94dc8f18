"""The positions that an agent meets in its own games, and its moves in them."""

import numpy as np
from numpy.typing import NDArray

from agents.grading.questions import Questions
from othello_env.game.batch import PositionBatch, joined
from othello_env.game.boards import legal_squares
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_in_step
from othello_env.play.players import (
    NO_ACTION,
    Actions,
    Player,
    RandomPlayer,
    Rows,
    Turns,
    choose_for,
)

_AGENTS, _CHANCE = 1, 2  # the purposes of the random streams


def own_moves(
    agent: Player, opponent: Player | None, numbers: range, size: int, opening_plies: int, seed: int
) -> tuple[Questions, Actions]:
    """Play the numbered games. The agent takes both sides, or Black in the even games.

    The first `opening_plies` moves are random, so that the games differ. The agent is asked for
    those too, and its answer is graded but not played. A random move also replaces an illegal one.
    """
    chance = game_streams(seed, numbers, _CHANCE)
    asked: list[tuple[PositionBatch, NDArray[np.intp], Actions]] = []

    def side(turns: Turns, rows: Rows) -> Actions:
        drawn = Turns(turns.positions, chance[rows])
        at_random = RandomPlayer().choose(drawn)
        chance[rows] = drawn.streams
        actions, games = at_random.copy(), rows + numbers.start
        has_move = legal_squares(turns.boards, size) != 0
        is_opening = turns.positions.empties > size * size - 4 - opening_plies
        is_own = (turns.black_to_move == (games % 2 == 0)) | (opponent is None)
        if (
            opponent is not None
            and (theirs := np.flatnonzero(has_move & ~is_own & ~is_opening)).size
        ):
            actions[theirs] = choose_for(opponent, turns, theirs)
        if (own := np.flatnonzero(has_move & is_own)).size:
            lenient = Turns(turns.positions, turns.streams, turns.game, lenient=True)
            actions[own] = choose_for(agent, lenient, own)
            asked.append((turns.positions[own], games[own], actions[own]))
        return np.where(is_opening | (actions == NO_ACTION), at_random, actions)

    starts = Games.at(PositionBatch.initial(len(numbers), size))
    play_in_step(starts, side, side, game_streams(seed, numbers, _AGENTS))
    positions, games, actions = zip(*asked, strict=True)
    questions = Questions.unscored(numbers.start, joined(positions), games=np.concatenate(games))
    return questions, np.concatenate(actions)
