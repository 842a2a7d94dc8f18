"""The clocks of a game as each protocol states them. Lists hold White's value, then Black's."""

import math
import re
from typing import Self

from othello_env.errors import InputError
from othello_env.formats import properties
from othello_env.play.players import Clock, TimeControl

_SECONDS = re.compile(r"-?[0-9]{1,9}(\.[0-9]{0,20})?")
_GGF_TIME = re.compile(r"(?:(?:([0-9]{1,6}):)?([0-9]{1,6}):)?([0-9]{1,9}(?:\.[0-9]{0,20})?)")


class GtpClocks:
    """What a controller has said of the time, less what the server has spent since.

    Of byo-yomi, each move gets its even share, which can never overrun a period.
    """

    def __init__(self) -> None:
        self._control: TimeControl | None = None
        self._share = 0.0
        self._is_unlimited = False
        self.restart()

    def restart(self) -> None:
        """Begin a game."""
        self._main = [self._control and self._control.seconds] * 2
        self._shares = [self._share] * 2

    def set_canadian(self, main: str, period: str, stones: str) -> None:
        seconds, extra, count = map(_seconds, (main, period, stones))
        is_unlimited = not count and (extra > 0 or not seconds)
        self._set(None if is_unlimited else TimeControl(seconds), extra / max(count, 1))

    def set_by_system(self, system: str, *values: str) -> None:
        """The extension `kgs-time_settings`, with the `fischer` that KataGo added to it."""
        match system.lower(), len(values):
            case "none", 0:
                self._set(None)
            case ("absolute", 1) | ("fischer", 2):
                self._set(TimeControl(*map(_seconds, values)))
            case "byoyomi", 3:
                self.set_canadian(values[0], values[1], "1")
            case "canadian", 3:
                self.set_canadian(*values)
            case _:
                raise InputError("syntax error")

    def tell(self, black: bool, seconds: str, stones: str) -> None:
        """Take a `time_left`."""
        left, count = _seconds(seconds), _seconds(stones)
        if count:
            self._main[black], self._shares[black] = 0.0, left / count
        elif not self._is_unlimited:
            self._main[black] = left

    def clock(self, black: bool) -> Clock | None:
        if (main := self._main[black]) is None:
            return None
        increment = self._shares[black] + (self._control.increment if self._control else 0.0)
        other = (self._main[not black] or 0.0) + self._shares[not black]
        seconds = self._control.seconds if self._control else main
        return Clock(TimeControl(seconds, increment), main + self._shares[black], other)

    def charge(self, black: bool, seconds: float) -> None:
        if (main := self._main[black]) is not None:
            gained = self._control.increment if self._control else 0.0
            self._main[black] = max(main - seconds, 0.0) + gained

    def _set(self, control: TimeControl | None, share: float = 0.0) -> None:
        self._control, self._share, self._is_unlimited = control, share, control is None
        self.restart()


def _seconds(text: str) -> float:
    if not _SECONDS.fullmatch(text):
        raise InputError("syntax error")
    return max(float(text), 0.0)


class GgfClocks:
    """The clocks that NBoard implies: a game's `TI`, less the time written after each move."""

    def __init__(self, white: TimeControl, black: TimeControl) -> None:
        self._controls = [white, black]
        self._left = [white.seconds, black.seconds]

    @classmethod
    def read(cls, ggf: str) -> Self | None:
        """The clocks at the end of a game, or None if it is not timed."""
        fields = [(key.upper(), value) for key, value in properties.tokens(ggf, escapes=False)]
        stated = dict(fields)
        controls = [
            TimeControl(*map(ggf_seconds, stated.get(key, stated.get("TI", "")).split("/")[:2]))
            for key in ("TW", "TB")
        ]
        if not all(control.seconds for control in controls):
            return None
        clocks = cls(*controls)
        for key, value in fields:
            if key in ("B", "W"):
                clocks.charge(key == "B", move_seconds(value))
        return clocks

    @classmethod
    def above(cls, clock: Clock) -> Self:
        """Clocks in GGF's whole seconds, which move times can bring down to the true ones."""
        start = math.ceil(max(clock.control.seconds, clock.left, clock.other_left))
        return cls(*[TimeControl(start, math.floor(clock.control.increment))] * 2)

    @property
    def text(self) -> str:
        """The value of `TI`."""
        seconds, increment = map(int, self._controls[0])
        return f"{seconds // 60}:{seconds % 60:02}" + (f"/{increment}" if increment else "")

    def clock(self, black: bool) -> Clock:
        return Clock(self._controls[black], self._left[black], self._left[not black])

    def charge(self, black: bool, seconds: float) -> None:
        self._left[black] += self._controls[black].increment - seconds

    def charge_down_to(self, black: bool, left: float) -> float:
        """Charge a move the time that leaves its side no more than `left`, and return that."""
        excess = self._left[black] + self._controls[black].increment - left
        seconds = max(math.ceil(1000 * excess), 0) / 1000
        self.charge(black, seconds)
        return seconds


def ggf_seconds(text: str) -> float:
    """The seconds of `[[hours:]minutes:]seconds`; 0 for anything else."""
    found = _GGF_TIME.fullmatch(text.strip())
    hours, minutes, seconds = map(float, found.groups("0")) if found else (0, 0, 0)
    return 3600 * hours + 60 * minutes + seconds


def move_seconds(move: str) -> float:
    """The time in `MOVE/EVALUATION/TIME`."""
    return ggf_seconds("".join(move.split("/")[2:3]))
