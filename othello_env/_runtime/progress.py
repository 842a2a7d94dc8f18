"""What a long job tells its caller, and where its time goes."""

import time
from collections.abc import Callable
from typing import TypeAlias

Note: TypeAlias = Callable[[str], None]  # is called with what a user should know meanwhile
Progress: TypeAlias = Callable[[float, str], None]  # is called with the share done, and a few words


def ignore(*_: object) -> None:
    """The default `note` and `progress`."""


class Stopwatch:
    """Adds wall and processor time to `totals`, as `prefix` + `seconds` and `cpu_seconds`."""

    def __init__(
        self,
        totals: dict[str, float],
        prefix: str = "",
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._totals, self._prefix, self._clock = totals, prefix, clock
        self._last = self._now()

    def _now(self) -> dict[str, float]:
        return {"seconds": self._clock(), "cpu_seconds": time.process_time()}

    def lap(self) -> None:
        """Add the time since the last lap."""
        before, self._last = self._last, self._now()
        for name, now in self._last.items():
            key = self._prefix + name
            self._totals[key] = self._totals.get(key, 0.0) + now - before[name]
