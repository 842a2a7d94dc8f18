"""Playing many games between two agents: timing, forfeits and adjudication."""

from functools import partial
from typing import Any

import numpy as np

from agents.arena.played import Ending, Played
from agents.arena.seats import Seat
from othello_env._compile.jit import kernel
from othello_env.game.boards import empties_of, legal_squares
from othello_env.game.streams import Streams
from othello_env.play.games import Games, play_in_step
from othello_env.play.players import NO_ACTION, Actions, Clock, Rows, Turns


def play_games(
    black: Seat, white: Seat, rounds: range, openings: Games, streams: Streams, adjudicate: int
) -> Played:
    """Play one game from each opening. Forced passes are made without asking, and gain no time.

    A game that comes down to `adjudicate` empty squares ends with its exact score.
    """
    reasons, forfeited = np.full(len(rounds), None), np.zeros(len(rounds), np.bool_)
    seconds, moves_made = np.zeros((2, len(rounds))), np.zeros((2, len(rounds)), np.int64)
    size, control = openings.size, black.terms.control

    def ask(seat: Seat, side: int, turns: Turns, rows: Rows) -> Actions:
        actions, has_choice = (
            np.full(len(rows), size * size),
            legal_squares(turns.boards, size) != 0,
        )
        if adjudicate:
            late = has_choice & (empties_of(turns.boards, size) <= adjudicate)
            actions[late], has_choice[late] = NO_ACTION, False
        if control:
            (game,) = rows
            left = control.seconds + control.increment * moves_made[:, game] - seconds[:, game]
            turns.clock = Clock(control, float(left[side]), float(left[1 - side]))
        if len(asked := has_choice.nonzero()[0]):
            actions[asked], spent, failures = seat.ask(turns, asked)
            _book(rows, asked, spent / len(asked), seconds[side], moves_made[side])
            for row, reason in failures.items():
                reasons[rows[row]], forfeited[rows[row]] = reason, True
        return actions

    alone = black.one_game_at_a_time or white.one_game_at_a_time
    games = play_in_step(openings, partial(ask, black, 0), partial(ask, white, 1), streams, alone)
    ends = games.ends
    scores, adjudicated = (
        np.where(forfeited, -size * size, ends.final_scores),
        ~ends.is_over & ~forfeited,
    )
    if adjudicated.any():
        from solvers.endgame.batch import solve_batch

        scores[adjudicated] = solve_batch(ends[adjudicated]).scores
    endings = np.select(
        [forfeited, adjudicated, ends.empties == 0, ends.boards.all(axis=1)],
        [Ending.FORFEIT, Ending.ADJUDICATED, Ending.FULL, Ending.BLOCKED],
        Ending.WIPEOUT,
    )
    return Played(
        np.arange(rounds.start, rounds.stop) + 1,
        games,
        np.where(ends.black_to_move, scores, -scores),
        endings.astype(np.uint8),
        reasons,
        seconds.T,
        moves_made.T,
    )


@kernel("void(int64[::1], int64[::1], float64, float64[::1], int64[::1])")
def _book(rows: Rows, asked: Rows, seconds_each: float, seconds: Any, moves_made: Any) -> None:
    for i in range(len(asked)):
        seconds[rows[asked[i]]] += seconds_each
        moves_made[rows[asked[i]]] += 1
