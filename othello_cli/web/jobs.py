"""Each request's work runs on a thread, and its results stream back as lines of JSON."""

import asyncio
import contextlib
import json
import queue
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent import futures
from typing import Any, TypeAlias

from numba.core import event

from othello_env._runtime.threads import POLL_SECONDS, Worker
from othello_env.errors import InputError, RunError

MAX_JOBS = 16
_STOP_SECONDS = 2.0  # how long closing waits for the jobs to end


class Job:
    """What a request's work can do besides returning its result."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self.send = send  # an early result, such as the scores at one depth
        self.is_timed = False

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        """Count this block against the time limit. Loading and waiting stay outside it."""
        self.is_timed = True
        try:
            yield
        finally:
            self.is_timed = False


Work: TypeAlias = Callable[[Job], object]


class Compilations(event.Listener):  # type: ignore[misc]
    """Counts the kernels that are being compiled."""

    under_way = 0

    def on_start(self, _: object) -> None:
        self.under_way += 1

    def on_end(self, _: object) -> None:
        self.under_way -= 1


class Jobs:
    """At most `MAX_JOBS` at once, each with `seconds` of timed work. Compiling is never timed."""

    def __init__(self, seconds: float) -> None:
        self.compilations = Compilations()
        self._seconds = seconds
        self._running: dict[futures.Future[None], threading.Event] = {}  # with their cancel events

    async def lines(self, work: Work) -> AsyncIterator[str]:
        """A `result` for each that `work` sends, and then its own, marked `done`, or an `error`.

        A `compiling` line tells when that starts or ends. Closing the iterator stops the work,
        and Starlette closes it when the page drops its request.
        """
        while len(self._running) >= MAX_JOBS:
            # One that was cancelled ends soon, or as soon as its compilation does.
            if not any(cancel.is_set() for cancel in list(self._running.values())):
                yield _line(error=f"the server is at its limit of {MAX_JOBS} jobs; try again soon")
                return
            await asyncio.sleep(POLL_SECONDS)
        loop, outbox = asyncio.get_running_loop(), asyncio.Queue[tuple[str, bool]]()

        def post(line: str, is_last: bool = False) -> None:
            with contextlib.suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(outbox.put_nowait, (line, is_last))

        job = Job(lambda result: post(_line(result=result)))
        cancel = self._start(lambda: post(_last_line(work, job), is_last=True))
        spent, is_last, is_compiling = 0.0, False, False
        try:
            while not is_last:
                began, line = time.monotonic(), ""
                with contextlib.suppress(TimeoutError):
                    line, is_last = await asyncio.wait_for(outbox.get(), POLL_SECONDS)
                if cancel.is_set():  # the server is stopping
                    return
                if not line and is_compiling != (self.compilations.under_way > 0):
                    is_compiling = not is_compiling
                    line = _line(compiling=is_compiling)
                if job.is_timed and not self.compilations.under_way:
                    spent += time.monotonic() - began
                if spent > self._seconds and not is_last:
                    cause = f"stopped at the limit of {self._seconds:g} s, which --time-limit sets"
                    line, is_last = _line(error=cause), True
                if line:
                    yield line
        finally:
            cancel.set()

    def cancel(self) -> None:
        """Tell every job to stop."""
        for cancel in list(self._running.values()):
            cancel.set()

    def close(self) -> None:
        """Stop every job, and leave behind one that will not stop."""
        self.cancel()
        futures.wait(list(self._running), _STOP_SECONDS)

    def _start(self, task: Callable[[], None]) -> threading.Event:
        # On a Worker, every search and every outside engine watches `cancel` by itself.
        tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
        future, cancel = futures.Future[None](), threading.Event()
        tasks.put((future, task))
        tasks.put(None)
        self._running[future] = cancel
        future.add_done_callback(self._running.pop)
        Worker("othello-web", tasks, cancel).start()
        return cancel


def _last_line(work: Work, job: Job) -> str:
    try:
        return _line(result=work(job), done=True)
    except (InputError, RunError, OSError, futures.CancelledError) as error:
        return _line(error=str(error))
    except Exception as error:
        traceback.print_exc()
        # Its text stays in the terminal, since a library's error can hold a key.
        kind = type(error).__name__
        return _line(error=f"the server failed with {kind}; its terminal has the details")


def _line(**content: object) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n"
