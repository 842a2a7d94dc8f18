"""Where a run's time goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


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
