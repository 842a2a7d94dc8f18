"""The record of a game."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from othello_env.errors import IllegalMoveError, InvalidMoveError
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS, parse_move, require_same_size, require_size


@dataclass(frozen=True, slots=True)
class Game:
    """A start position, the actions played from it with every pass, and text tags.

    Build one with `Game.from_moves`, which checks the moves. Tags use PGN's names, such as
    `Black`, `White`, `Event` and `Date`.

    >>> game = Game.from_moves(["f5", "d6"])
    >>> game.moves, game.transcript, game.final.empties
    ((37, 43), 'f5d6', 58)
    """

    start: Position
    moves: tuple[int, ...]
    tags: Mapping[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def from_moves(
        cls,
        moves: Iterable[int | str],
        start: Position | None = None,
        tags: Mapping[str, str] | None = None,
        size: int | None = None,
    ) -> "Game":
        """Check actions or move texts, and put in the forced passes that they leave out.

        Passes after the end of the game, which some programs record, are dropped. With no
        `start`, the game begins at the standard one of `size`, which is 8 unless given.
        """
        first = position = Position.initial(8 if size is None else size) if start is None else start
        if size is not None:
            require_same_size("the start", first.size, "the game", require_size(size))
        passing = first.pass_action
        actions: list[int] = []
        for number, move in enumerate(moves, 1):
            try:
                action = parse_move(move, first.size)
                if action == passing and position.is_over:
                    continue
                implied = action != passing and position.must_pass
                for step in (passing, action) if implied else (action,):
                    position = position.play(step)
                    actions.append(step)
            except (InvalidMoveError, IllegalMoveError) as error:
                raise type(error)(f"move {number}: {error}") from None
        return cls(first, tuple(actions), dict(tags or {}))

    @property
    def size(self) -> int:
        """The squares along a side of the board."""
        return self.start.size

    def positions(self) -> list[Position]:
        """The position before each move, and then the last one."""
        positions = [self.start]
        for action in self.moves:
            positions.append(positions[-1].play(action))
        return positions

    @property
    def final(self) -> Position:
        """The position after the last move."""
        return self.positions()[-1]

    @property
    def transcript(self) -> str:
        """The moves in lower case with no passes, such as `f5d6c3`."""
        texts, passing = MOVE_TEXTS[self.size], self.start.pass_action
        return "".join(texts[action] for action in self.moves if action != passing)
