"""Playing many games between two agents, in step."""

from concurrent.futures import CancelledError

import numpy as np
from numpy.typing import NDArray

from agents.arena.openings import NO_MOVE, Openings
from agents.arena.played import Ending, Played
from agents.arena.seats import FORFEIT, Seat
from othello_env.game import rules
from othello_env.game.boards import Boards, empties_of
from othello_env.game.intrinsics import popcount
from othello_env.game.jit import Int, kernel
from othello_env.game.squares import PASS
from othello_env.game.streams import Streams
from othello_env.play.players import Actions, Turns
from othello_env.work.stopping import cancellation

_NO_ACTION = -2
_UNDER_WAY = 255
_FULL, _BLOCKED, _WIPEOUT = int(Ending.FULL), int(Ending.BLOCKED), int(Ending.WIPEOUT)
_FORFEITED = int(Ending.FORFEIT)


def play_games(
    black: Seat, white: Seat, rounds: range, openings: Openings, streams: Streams, adjudicate: int
) -> Played:
    """Play one game from each opening. Forced passes are made without asking.

    A game that comes down to `adjudicate` empty squares ends with its exact score.
    """
    table = _Table(rounds, openings, streams)
    everyone = np.arange(len(rounds))
    alone = black.one_game_at_a_time or white.one_game_at_a_time
    cancel = cancellation()
    table.advance(everyone, np.full(len(rounds), _NO_ACTION), 0.0)
    for rows in everyone.reshape(-1, 1) if alone else [everyone]:
        while len(rows):
            for seat, is_black in ((black, True), (white, False)):
                if cancel.is_set():
                    raise CancelledError
                if adjudicate:
                    table.adjudicate(rows, adjudicate)
                rows = rows[table.played.endings[rows] == _UNDER_WAY]
                table.ask(seat, rows[table.turns.black_to_move[rows] == is_black])
    return table.played


class _Table:
    """The boards, and the record that grows as they are played on."""

    def __init__(self, rounds: range, openings: Openings, streams: Streams) -> None:
        count = len(rounds)
        self.played = Played(
            np.arange(rounds.start, rounds.stop) + 1,
            openings.starts,
            openings.moves.copy(),
            np.zeros(count, np.int8),
            np.full(count, _UNDER_WAY, np.uint8),
            np.full(count, None),
            np.zeros((count, 2)),
            np.zeros((count, 2), np.int64),
        )
        boards, black_to_move = openings.boards.copy(), openings.black_to_move.copy()
        self.turns = Turns(boards, black_to_move, streams, self.played.game)
        self._plies = np.count_nonzero(openings.moves != NO_MOVE, axis=1)

    def ask(self, seat: Seat, rows: NDArray[np.intp]) -> None:
        if len(rows):
            actions, seconds, reasons = seat.ask(self.turns, rows)
            for row, reason in reasons.items():
                self.played.reasons[row] = reason
            self.advance(rows, actions, seconds / len(rows))

    def advance(self, rows: NDArray[np.intp], actions: Actions, seconds_each: float) -> None:
        turns, played = self.turns, self.played
        _book(rows, actions, seconds_each, turns.black_to_move, played.seconds, played.turns)
        _advance(
            rows,
            actions,
            turns.boards,
            turns.black_to_move,
            played.moves,
            self._plies,
            played.scores,
            played.endings,
        )

    def adjudicate(self, rows: NDArray[np.intp], empties: int) -> None:
        from solvers.endgame.batch import solve_batch

        turns, played = self.turns, self.played
        due = rows[
            (played.endings[rows] == _UNDER_WAY) & (empties_of(turns.boards[rows]) <= empties)
        ]
        if len(due):
            scores = solve_batch(turns.boards[due]).scores
            played.scores[due] = np.where(turns.black_to_move[due], scores, -scores)
            played.endings[due] = Ending.ADJUDICATED


@kernel("void(int64[::1], int64[::1], float64, boolean[::1], float64[:, ::1], int64[:, ::1])")
def _book(
    rows: NDArray[np.intp],
    actions: Actions,
    seconds_each: float,
    black_to_move: NDArray[np.bool_],
    seconds: NDArray[np.float64],
    turns: NDArray[np.int64],
) -> None:
    """Charge each mover for its turn."""
    for i in range(len(rows)):
        if actions[i] != _NO_ACTION:
            side = 0 if black_to_move[rows[i]] else 1
            seconds[rows[i], side] += seconds_each
            turns[rows[i], side] += 1


@kernel(
    "void(int64[::1], int64[::1], uint64[:, ::1], boolean[::1], uint8[:, ::1], int64[::1], "
    "int8[::1], uint8[::1])"
)
def _advance(
    rows: NDArray[np.intp],
    actions: Actions,
    boards: Boards,
    black_to_move: NDArray[np.bool_],
    moves: NDArray[np.uint8],
    plies: NDArray[np.int64],
    scores: NDArray[np.int8],
    endings: NDArray[np.uint8],
) -> None:
    """Play each action and the forced pass after it, and score the games that end."""
    for i in range(len(rows)):
        row = rows[i]
        action: Int = actions[i]
        if action == FORFEIT:
            scores[row], endings[row] = -64 if black_to_move[row] else 64, _FORFEITED
            continue
        player, opponent = boards[row, 0], boards[row, 1]
        while True:
            if action != _NO_ACTION:
                player, opponent = rules.play(player, opponent, action)
                black_to_move[row] = not black_to_move[row]
                moves[row, plies[row]] = action
                plies[row] += 1
            if rules.legal_moves(player, opponent):
                break
            if not rules.legal_moves(opponent, player):
                margin = rules.final_score(player, opponent)
                scores[row] = margin if black_to_move[row] else -margin
                blocked = _BLOCKED if player and opponent else _WIPEOUT
                endings[row] = _FULL if popcount(player | opponent) == 64 else blocked
                break
            action = PASS
        boards[row, 0], boards[row, 1] = player, opponent
