"""An immutable position, and the checked Python interface to the rules."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env.errors import (
    IllegalMoveError,
    InputError,
    InvalidPositionError,
    excerpt,
    require_int,
)
from othello_env.game import rules, symmetry
from othello_env.game.squares import (
    MOVE_TEXTS,
    SIZES,
    board_name,
    parse_move,
    require_size,
    squares_of,
)

_BLACK, _WHITE, _EMPTY = "XxBb*", "OoWw", "-._"
_DISCS = frozenset(_BLACK + _WHITE + _EMPTY)
# int() reads the highest bit first, so these are applied to the reversed board.
_BLACK_BITS = str.maketrans({disc: "01"[disc in _BLACK] for disc in _DISCS})
_WHITE_BITS = str.maketrans({disc: "01"[disc in _WHITE] for disc in _DISCS})
_SIZE_OF_TEXT = {size * size + 1: size for size in SIZES}


@dataclass(frozen=True, slots=True, repr=False)
class Position:
    """The discs and the side to move. Immutable, hashable and picklable.

    `player` is the bitboard of the side to move and `opponent` that of the other side; bit i is
    square i, from a1 = 0 to h8 = 63, or on the board of `size` 6 to f6 = 35.

    >>> Position.initial().play("f5").legal_moves()
    [29, 43, 45]
    """

    player: int
    opponent: int
    black_to_move: bool = True
    size: int = 8

    def __post_init__(self) -> None:
        if self.size.__class__ is not int or self.size != 8:
            object.__setattr__(self, "size", require_size(self.size))
        for name in ("player", "opponent"):
            object.__setattr__(self, name, _bitboard(name, getattr(self, name)))
        if not isinstance(self.black_to_move, bool | np.bool_):
            raise InvalidPositionError(
                f"black_to_move must be True or False, not {excerpt(self.black_to_move)}"
            )
        object.__setattr__(self, "black_to_move", bool(self.black_to_move))
        if (self.player | self.opponent) >> self.size**2:
            raise InvalidPositionError(off_the_board(self.player | self.opponent, self.size))
        if shared := self.player & self.opponent:
            raise InvalidPositionError(
                f"both sides have a disc on {self._names(squares_of(shared))}"
            )

    @classmethod
    def initial(cls, size: int = 8) -> "Position":
        """The standard start: Black on d5 and e4, White on d4 and e5, Black to move.

        The small boards have the same four discs in their centre.
        """
        size = require_size(size)
        first = (size // 2 - 1) * (size + 1)
        return cls((2 | 1 << size) << first, (1 | 2 << size) << first, True, size)

    @classmethod
    def from_colors(
        cls, black: int, white: int, black_to_move: bool = True, size: int = 8
    ) -> "Position":
        """A position from Black's and White's bitboards."""
        player, opponent = (black, white) if black_to_move else (white, black)
        return cls(player, opponent, black_to_move, size)

    @classmethod
    def parse(cls, text: str) -> "Position":
        """Read 64 squares from a1 to h8, then the side to move. 36 or 16 make a small board.

        Black is `X`, `B` or `*`, White `O` or `W`, and empty `-`, `.` or `_`. Case and white
        space are ignored, but a small board's side to move stands after a space.
        """
        if not isinstance(text, str):
            raise InvalidPositionError(f"a position must be text, not {excerpt(text)}")
        letters = "".join(text.split())
        if strange := next((letter for letter in letters if letter not in _DISCS), None):
            raise InvalidPositionError(
                f"unexpected {strange!r} at square {letters.index(strange) + 1} of a position: "
                "use X for Black, O for White and - for empty"
            )
        size = _SIZE_OF_TEXT.get(len(letters))
        if size is None:
            raise InvalidPositionError(
                "a position is 64 squares and then the side to move (X or O), "
                f"65 letters in all (37 on 6x6, 17 on 4x4); found {len(letters)}"
            )
        if size < 8 and len(text.split()[-1]) > 1:
            raise InvalidPositionError(
                f"{len(letters)} letters in a row look like an 8x8 position that was cut short; "
                f"on {board_name(size)}, put a space before the side to move"
            )
        if letters[-1] in _EMPTY:
            raise InvalidPositionError(f"the side to move must be X or O, not {letters[-1]!r}")
        squares = letters[-2::-1]
        black, white = (int(squares.translate(bits), 2) for bits in (_BLACK_BITS, _WHITE_BITS))
        return cls.from_colors(black, white, letters[-1] in _BLACK, size)

    @classmethod
    def from_observation(cls, observation: ArrayLike, black_to_move: bool) -> "Position":
        """The position that a (3, size, size) observation shows."""
        planes = np.asarray(observation)
        if planes.shape not in [(3, size, size) for size in SIZES]:
            raise InvalidPositionError(
                f"an observation has shape (3, 8, 8), (3, 6, 6) or (3, 4, 4), not {planes.shape}"
            )
        if not ((planes == 0) | (planes == 1)).all():
            raise InvalidPositionError("an observation holds only 0 and 1")
        player, opponent = (
            int.from_bytes(np.packbits(plane == 1, bitorder="little"), "little")
            for plane in planes[:2]
        )
        return cls(player, opponent, black_to_move, planes.shape[1])

    @property
    def black(self) -> int:
        """Black's bitboard."""
        return self.player if self.black_to_move else self.opponent

    @property
    def white(self) -> int:
        """White's bitboard."""
        return self.opponent if self.black_to_move else self.player

    @property
    def empties(self) -> int:
        """The number of empty squares."""
        return self.size**2 - (self.player | self.opponent).bit_count()

    @property
    def pass_action(self) -> int:
        """The action that passes: 64 on 8x8, 36 on 6x6 and 16 on 4x4."""
        return self.size**2

    @property
    def is_over(self) -> bool:
        """Whether neither side can move."""
        return rules.is_over(self.player, self.opponent, self.size)

    @property
    def must_pass(self) -> bool:
        """Whether the pass is the only legal action."""
        return rules.is_legal(self.player, self.opponent, self.pass_action, self.size)

    @property
    def score(self) -> int:
        """The final margin for the side to move, empty squares going to the winner."""
        if not self.is_over:
            raise InputError("the game is not over; solvers.solve gives its score with best play")
        return int(rules.final_score(self.player, self.opponent, self.size))

    def legal_moves(self) -> list[int]:
        """The legal actions in rising order: only the pass where it is forced, `[]` once over."""
        squares = squares_of(rules.legal_moves(self.player, self.opponent, self.size))
        return squares or ([self.pass_action] if self.must_pass else [])

    def play(self, move: int | str | np.integer[Any]) -> "Position":
        """The position after an action or move text."""
        action = parse_move(move, self.size)
        if not rules.is_legal(self.player, self.opponent, action, self.size):
            raise IllegalMoveError(f"{self._names([action])} is illegal: {self._objection(action)}")
        player, opponent = rules.play(self.player, self.opponent, action, self.size)
        return Position(player, opponent, not self.black_to_move, self.size)

    def transform(self, index: int) -> "Position":
        """The image under symmetry 0-7: bit 1 mirrors columns, 2 mirrors rows, 4 transposes."""
        index = require_int("a symmetry", index, 0, symmetry.SYMMETRIES - 1)
        player, opponent = (
            symmetry.transform(bits, index, self.size) for bits in (self.player, self.opponent)
        )
        return Position(player, opponent, self.black_to_move, self.size)

    def canonical(self) -> "Position":
        """The one image that all eight symmetric positions share."""
        player, opponent = symmetry.canonical(self.player, self.opponent, self.size)
        return Position(player, opponent, self.black_to_move, self.size)

    def observation(self) -> NDArray[np.int8]:
        """The env's (3, size, size) planes: the mover's discs, the other's, the legal squares."""
        planes = [
            self.player,
            self.opponent,
            rules.legal_moves(self.player, self.opponent, self.size),
        ]
        bits = np.unpackbits(np.array(planes, "<u8").view(np.uint8), bitorder="little")
        return bits.view(np.int8).reshape(3, 64)[:, : self.size**2].reshape(3, self.size, -1).copy()

    def _objection(self, action: int) -> str:
        legal = self.legal_moves()
        if not legal:
            return "the game is over"
        if action == self.pass_action:
            cause = "a side with a move may not pass"
        elif (self.player | self.opponent) >> action & 1:
            cause = "the square is taken"
        else:
            cause = "it flips no disc"
        mover = "Black" if self.black_to_move else "White"
        return f"{cause}; {mover} can play {self._names(legal)}"

    def _names(self, actions: list[int]) -> str:
        return ", ".join(MOVE_TEXTS[self.size][action] for action in actions)

    def __str__(self) -> str:
        black, white = self.black, self.white
        squares = (
            "X" if black >> i & 1 else "O" if white >> i & 1 else "-" for i in range(self.size**2)
        )
        return f"{''.join(squares)} {'X' if self.black_to_move else 'O'}"

    def __repr__(self) -> str:
        return f"Position.parse({str(self)!r})"

    def _repr_svg_(self) -> str:
        from othello_env.game.drawing import board_svg

        return board_svg(self)


def _restore(position: Position, state: list[Any]) -> None:
    """Unpickle. The first release stored no size."""
    for name, value in zip(Position.__slots__, [*state, 8], strict=False):
        object.__setattr__(position, name, value)


# Until Python 3.11.4, `dataclass` replaces one that the class defines.
Position.__setstate__ = _restore  # type: ignore[attr-defined]


def off_the_board(bits: int, size: int) -> str:
    """Why a bitboard with too high a bit is refused."""
    least = next(each for each in SIZES if not bits >> each * each)
    return (
        f"bit {bits.bit_length() - 1} is no square of {board_name(size)}; "
        f"the board looks like one of {board_name(least)}"
    )


def as_position(position: object) -> Position:
    """A `Position`, given one or its text."""
    if isinstance(position, Position):
        return position
    if isinstance(position, str):
        return Position.parse(position)
    raise InvalidPositionError(f"expected a Position or position text, not {excerpt(position)}")


def _bitboard(name: str, value: Any) -> int:
    try:
        bits = operator.index(value)
    except TypeError:
        bits = -1
    if not 0 <= bits < 1 << 64:
        raise InvalidPositionError(
            f"{name} must be a bitboard, an integer from 0 to 2**64 - 1, not {excerpt(value)}"
        )
    return bits
