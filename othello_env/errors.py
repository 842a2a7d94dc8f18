"""The errors that the package raises on purpose."""

import difflib
import numbers
from collections.abc import Collection


class InputError(ValueError):
    """The caller's input cannot be used; the message names the cause."""


class InvalidPositionError(InputError):
    """Text, bitboards or an observation that describe no position."""


class InvalidMoveError(InputError):
    """A value that is neither an action nor move text."""


class IllegalMoveError(InputError):
    """A well-formed move that the rules forbid in its position."""


class RunError(RuntimeError):
    """The input was sound, but the work failed or a check did not hold."""


class PlayerError(RunError):
    """A player failed. The message names it and the position; `reason` is just what it did."""

    reason = ""


class IllegalAnswerError(PlayerError, IllegalMoveError):
    """A player chose a move that the rules forbid."""


class InvalidAnswerError(PlayerError, InvalidMoveError):
    """A player answered with something that is no move."""


def excerpt(value: object, limit: int = 80) -> str:
    """Quote a user's value for a message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def require_choice(what: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`, or raise with the nearest one."""
    if isinstance(value, str) and value in choices:
        return value
    nearest = difflib.get_close_matches(str(value)[:80].lower(), list(choices), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"unknown {what} {excerpt(value)}.{hint} Choose from: {', '.join(choices)}.")


def require_int(what: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int if it is a whole number from `low` to `high`, or raise."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    allowed = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise InputError(f"{what} must be a whole number {allowed}, not {excerpt(value)}")
