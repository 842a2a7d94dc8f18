"""Each request's work runs on a thread, and its results stream back as lines of JSON."""

import asyncio
import contextlib
import json
import queue
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable
from concurrent import futures
from typing import Any, TypeAlias

from numba.core import event

from othello_env._runtime.threads import Worker
from othello_env.errors import InputError, RunError

MAX_JOBS = 16
# A silent job sends a line this often, so that the page can tell a slow server from a lost one.
_PULSE_SECONDS = 0.25
_FAREWELL_SECONDS = 2.0

Send: TypeAlias = Callable[[object], None]
Work: TypeAlias = Callable[[Send], object]


class Compilations(event.Listener):  # type: ignore[misc]
    """Counts the kernels that are being compiled."""

    under_way = 0

    def on_start(self, _: object) -> None:
        self.under_way += 1

    def on_end(self, _: object) -> None:
        self.under_way -= 1


class Jobs:
    """At most `MAX_JOBS` at once, each for `seconds` at most, time spent compiling aside."""

    def __init__(self, seconds: float) -> None:
        self.compilations = Compilations()
        self._seconds = seconds
        self._workers: list[Worker] = []

    async def lines(self, work: Work, cancel: threading.Event) -> AsyncIterator[str]:
        """A `result` for each that `work` sends, and then its own, marked `done`, or an `error`.

        Setting `cancel` stops the work, and ends the lines with neither.
        """
        while len(self._running()) >= MAX_JOBS:
            # One that was cancelled ends soon, or as soon as its compilation does.
            if not any(worker.cancel.is_set() for worker in self._workers):
                yield _line(error=f"the server is at its limit of {MAX_JOBS} jobs; try again soon")
                return
            yield self._pulse()
            await asyncio.sleep(_PULSE_SECONDS)
            if cancel.is_set():
                return
        loop, said = asyncio.get_running_loop(), asyncio.Queue[tuple[str, bool]]()

        def say(line: str, is_last: bool = False) -> None:
            with contextlib.suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(said.put_nowait, (line, is_last))

        self._start(
            lambda: say(_outcome(work, lambda result: say(_line(result=result))), True), cancel
        )
        spent, is_last = 0.0, False
        try:
            while not is_last:
                began = time.monotonic()
                try:
                    line, is_last = await asyncio.wait_for(said.get(), _PULSE_SECONDS)
                except TimeoutError:
                    line = self._pulse()
                if cancel.is_set():
                    return
                if not self.compilations.under_way:
                    spent += time.monotonic() - began
                if spent > self._seconds and not is_last:
                    cause = f"stopped at the limit of {self._seconds:g} s, which --time-limit sets"
                    line, is_last = _line(error=cause), True
                yield line
        finally:
            cancel.set()

    def cancel(self) -> None:
        """Tell every job to stop."""
        for worker in self._workers:
            worker.cancel.set()

    def close(self) -> None:
        """Stop every job, and leave behind one that will not."""
        self.cancel()
        deadline = time.monotonic() + _FAREWELL_SECONDS
        for worker in self._workers:
            worker.join(max(0.0, deadline - time.monotonic()))

    def _running(self) -> list[Worker]:
        self._workers = [worker for worker in self._workers if worker.is_alive()]
        return self._workers

    def _pulse(self) -> str:
        return _line(compiling=self.compilations.under_way > 0)

    def _start(self, task: Callable[[], None], cancel: threading.Event) -> None:
        # On a Worker, every search and every outside engine watches `cancel` by itself.
        tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
        tasks.put((futures.Future(), task))
        tasks.put(None)
        self._workers.append(Worker("othello-web", tasks, cancel))
        self._workers[-1].start()


def _outcome(work: Work, send: Send) -> str:
    try:
        return _line(result=work(send), done=True)
    except (InputError, RunError, OSError, futures.CancelledError) as error:
        return _line(error=str(error))
    except Exception as error:
        traceback.print_exc()
        return _line(error=f"the server failed with {error!r}; its terminal has the details")


def _line(**content: object) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n"
