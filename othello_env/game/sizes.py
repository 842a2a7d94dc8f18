"""The sizes of the board. A size is a value that travels with positions.

On a board of size n, square and bit `n * row + column` are one, and action `n * n` is the pass.
"""

import numbers

from othello_env.errors import InputError, excerpt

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
