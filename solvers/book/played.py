"""What became of the games that played each move of a position."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from othello_env.errors import InputError, excerpt
from othello_env.formats.results import FORFEITS, stated_result
from othello_env.game.boards import as_boards, board_keys, canonical_boards, played
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.play.games import NO_MOVE, Games


class MoveResults(NamedTuple):
    """Some games, by how they ended for the mover. One with no result is in `games` alone."""

    games: int = 0
    wins: int = 0
    draws: int = 0
    losses: int = 0


class GameIndex:
    """Games of one board, and who won each. They are read once, and then asked about quickly."""

    def __init__(self, games: Iterable[Game], size: int) -> None:
        bare, claims, forfeited = [], [], []
        for game in games:
            if not isinstance(game, Game):
                raise InputError(f"expected games, as read_games gives them, not {excerpt(game)}")
            bare.append(Game(game.start, game.moves))  # the tags would take most of the memory
            claims.append(game.tags.get("Result", ""))
            forfeited.append(game.tags.get("Termination") in FORFEITS.values())
        self.games = Games.of(bare, size)

        # 1 for Black, -1 for White, 0 for a draw. The board outranks a tag, but for a forfeit.
        is_over = self.games.ends.is_over
        self._winners = np.where(is_over, np.sign(self.games.black_scores), np.nan)
        for row in np.flatnonzero(~is_over | np.array(forfeited, np.bool_)).tolist():
            if outcome := stated_result(claims[row]):
                self._winners[row] = outcome.winner

    def results(self, position: Position) -> dict[int, MoveResults]:
        """For each legal action, the games that played it here, by any order or symmetry.

        Moves that are mirror images of each other are one move, and so show the same games.
        """
        size = self.games.size
        visits = self.games.positions(position.empties, position.empties)
        boards = visits.positions.boards.copy()
        is_here = board_keys(canonical_boards(boards, size)) == _key(position)
        is_here &= visits.actions != NO_MOVE
        after = played(boards[is_here], visits.actions[is_here].astype(np.int64), size)
        keys = board_keys(canonical_boards(after, size))
        signs = np.where(visits.positions.black_to_move[is_here], 1, -1)
        outcomes = signs * self._winners[visits.rows[is_here]]

        results = {}
        for action in position.legal_moves():
            own = outcomes[keys == _key(position.play(action))]
            counts = (int(np.count_nonzero(own == outcome)) for outcome in (1, 0, -1))
            results[action] = MoveResults(len(own), *counts)
        return results


def _key(position: Position) -> np.bytes_:
    key: np.bytes_ = board_keys(as_boards([position.canonical()], position.size))[0]
    return key
