"""What a long job tells its caller, and where its time goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Note: TypeAlias = Callable[[str], None]  # hears what a user should know meanwhile
Progress: TypeAlias = Callable[[float, str], None]  # hears the share done, and a few words


def ignore(*_: object) -> None:
    """The listener of a caller who gives none."""


class Stopwatch:
    """Adds wall and processor time to `totals`, as `prefix` + `seconds` and `cpu_seconds`."""

    def __init__(self, totals: dict[str, float], prefix: str = "") -> None:
        self._totals, self._prefix = totals, prefix
        self._last = self._now()

    def _now(self) -> dict[str, float]:
        return {"seconds": time.perf_counter(), "cpu_seconds": time.process_time()}

    def lap(self) -> None:
        """Add the time since the last lap."""
        before, self._last = self._last, self._now()
        for name, now in self._last.items():
            key = self._prefix + name
            self._totals[key] = self._totals.get(key, 0.0) + now - before[name]


@contextmanager
def timed(totals: dict[str, float], prefix: str) -> Iterator[None]:
    """Add the time of a block."""
    watch = Stopwatch(totals, prefix)
    yield
    watch.lap()
