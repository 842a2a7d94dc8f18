"""Board sizes, squares, actions and move text.

On a board of size n, square and bit `n * row + column` are one, and action `n * n` is the pass.
"""

import numbers
import operator
from typing import Any

from othello_env.errors import InputError, InvalidMoveError, excerpt

SIZES = (4, 6, 8)


def require_size(size: object) -> int:
    """`size` as an int, if there is such a board."""
    if isinstance(size, numbers.Integral) and size in SIZES:
        return int(size)
    raise InputError(f"size must be 4, 6 or 8, not {excerpt(size)}")


def board_name(size: int) -> str:
    """Such as `6x6`."""
    return f"{size}x{size}"


def require_same_size(what: str, size: int, other: str, other_size: int) -> None:
    """Refuse two things that are for different boards, naming both."""
    if size != other_size:
        raise InputError(
            f"{what} is for {board_name(size)}, but {other} is for {board_name(other_size)}"
        )


# These two are those of 8x8. In general the pass is `size * size`, and is the last action.
PASS = 64
ACTIONS = 65
# The entry of an illegal action in an array of move scores.
ILLEGAL_SCORE = -128
# With more empty squares, an exact solve could take days.
MAX_SOLVED_EMPTIES = 36

# For each size, the text of each action.
MOVE_TEXTS = {
    size: (*(column + row for row in "12345678"[:size] for column in "abcdefgh"[:size]), "pass")
    for size in SIZES
}
_ACTION_OF = {
    size: {text: action for action, text in enumerate(texts)} for size, texts in MOVE_TEXTS.items()
}


def parse_move(move: Any, size: int = 8) -> int:
    """The action, 0 to `size * size`, for move text in any case or for an integer of any type.

    >>> parse_move("F5")
    37
    """
    size = size if size.__class__ is int and size == 8 else require_size(size)
    if isinstance(move, str):
        action = _ACTION_OF[size].get(move.strip().lower())
        if action is None:
            raise InvalidMoveError(
                f"{excerpt(move)} is not a move{_on(size)}: "
                f"expected a1 to {MOVE_TEXTS[size][-2]}, or pass"
            )
        return action
    try:
        action = None if isinstance(move, bool) else operator.index(move)
    except TypeError:
        action = None
    if action is None:
        raise InvalidMoveError(f"{excerpt(move)} is not a move: expected an integer or move text")
    if not 0 <= action <= size * size:
        raise InvalidMoveError(
            f"action {action} is out of range{_on(size)}: "
            f"0-{size * size - 1} are squares, {size * size} is the pass"
        )
    return action


def _on(size: int) -> str:
    return "" if size == 8 else f" on {board_name(size)}"


def move_text(action: int, size: int = 8) -> str:
    """The text of an action, such as `f5` or `pass`.

    >>> move_text(37), move_text(36, size=6)
    ('f5', 'pass')
    """
    action = parse_move(action, size)
    return MOVE_TEXTS[size][action]


def squares_of(bits: int) -> list[int]:
    """The squares of a bitboard, in rising order."""
    squares = []
    while bits:
        lowest = bits & -bits
        squares.append(lowest.bit_length() - 1)
        bits ^= lowest
    return squares
