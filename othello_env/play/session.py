"""A game in progress, with no user interface."""

from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import parse_move


class Session:
    """The moves so far, which can be added to and taken back. A refused move changes nothing."""

    def __init__(self, game: Game | None = None, size: int = 8) -> None:
        game = game or Game(Position.initial(size), ())
        self._moves, self._positions = list(game.moves), game.positions()
        self._pass = game.start.pass_action

    @property
    def game(self) -> Game:
        return Game(self._positions[0], tuple(self._moves))

    @property
    def position(self) -> Position:
        return self._positions[-1]

    @property
    def plies(self) -> int:
        """How many moves were made, passes counted."""
        return len(self._moves)

    @property
    def last_square(self) -> int | None:
        """Where the last disc was placed."""
        return next((move for move in reversed(self._moves) if move != self._pass), None)

    def play(self, move: int | str) -> None:
        """Make a move, after a forced pass if that was left out. A pass at the end is dropped."""
        action = parse_move(move, self.position.size)
        if action == self._pass and self.position.is_over:
            return
        if action != self._pass and self.position.must_pass:
            passed = self.position.play(self._pass)
            self._positions += [passed, passed.play(action)]
            self._moves += [self._pass, action]
        else:
            self._positions.append(self.position.play(action))
            self._moves.append(action)

    def rewind(self, plies: int) -> None:
        """Keep only the first moves."""
        del self._moves[plies:], self._positions[plies + 1 :]

    def take_back(self, black: bool) -> int | None:
        """Go back to before a side's last choice, and return it; None if it has made none."""
        for ply in reversed(range(self.plies)):
            move = self._moves[ply]
            if self._positions[ply].black_to_move == black and move != self._pass:
                self.rewind(ply)
                return move
        return None
