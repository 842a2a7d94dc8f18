"""A game's clock: so many seconds for each side, and an increment after each of its moves."""

import numbers
from typing import Any, NamedTuple

from othello_env.errors import InputError, excerpt

MAX_SECONDS = 1_000_000  # engines keep milliseconds in 32 bits


class TimeControl(NamedTuple):
    """What each side starts with, and what it gains with each move."""

    seconds: float
    increment: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:g} s" + (f" + {self.increment:g} s" if self.increment else "")


class Clock(NamedTuple):
    """The clock as a player is asked to move. The increment comes after the move."""

    control: TimeControl
    left: float  # the mover's seconds
    other_left: float


def as_time_control(clock: object) -> TimeControl:
    """From `SECONDS[+INCREMENT]`, a number of seconds, or a pair of numbers."""
    parts: list[Any] = list(clock) if isinstance(clock, tuple | list) else [clock]
    try:
        if isinstance(clock, str):
            parts = [float(word) for word in clock.split("+")]
        are_numbers = all(isinstance(each, numbers.Real) for each in parts)
        values = [float(each) for each in parts] if are_numbers and clock is not True else []
    except (ValueError, OverflowError):
        values = []
    if len(values) in (1, 2) and values[0] and all(0 <= each <= MAX_SECONDS for each in values):
        return TimeControl(*values)
    raise InputError(
        "clock must be SECONDS or SECONDS+INCREMENT, such as 60+0.5, with more than 0 seconds "
        f"and at most {MAX_SECONDS:,}, not {excerpt(clock)}"
    )
