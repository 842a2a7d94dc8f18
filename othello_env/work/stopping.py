"""Running work so that Ctrl-C, a timeout or another thread can stop it."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress

import numpy as np
from numpy.typing import NDArray

from othello_env.work.progress import Note
from othello_env.work.threads import POLL_SECONDS, Threads, Worker

_NEVER = threading.Event()


def cancellation() -> threading.Event:
    """The event that ends this thread's work. A pool sets it when it closes."""
    thread = threading.current_thread()
    return thread.cancel if isinstance(thread, Worker) else _NEVER


def raise_if_cancelled() -> None:
    """End a long loop whose pool has closed."""
    if cancellation().is_set():
        raise futures.CancelledError


def new_stop_flag() -> NDArray[np.uint64]:
    """A flag for kernels to watch, alone on its cache line."""
    return np.zeros(24, np.uint64)[8:9]


def supervise(
    jobs: Sequence[Callable[[], object]],
    stop: NDArray[np.uint64],
    *,
    timeout: float | None = None,
    cancel: threading.Event | None = None,
    on_poll: Callable[[], None] | None = None,
) -> None:
    """Run each job on its own thread, and raise `stop` when time is up or the wait is broken.

    Python handles Ctrl-C only between calls, so the calling thread must not enter a long kernel.
    """
    cancel = cancel or cancellation()
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    # A thread that starts among searching ones waits long for a core, so all begin together.
    all_started = threading.Event()

    def run(job: Callable[[], object]) -> None:
        all_started.wait()
        job()

    with Threads(len(jobs), "othello-search") as threads:
        try:
            pending = {threads.submit(run, job) for job in jobs}
            all_started.set()
            while pending and (left := deadline - time.monotonic()) > 0:
                done, pending = futures.wait(pending, min(left, POLL_SECONDS))
                for job in done:
                    job.result()
                if cancel.is_set():
                    raise futures.CancelledError
                if pending and on_poll is not None:
                    on_poll()
        finally:
            stop[0] = 1
            all_started.set()
    for job in pending:
        job.result()


@contextmanager
def deferred_interrupt(note: Note) -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a flag, so that the update under way ends. A second one stops."""
    interrupted = threading.Event()
    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, before)
        with suppress(RuntimeError):  # the signal may have broken into another write
            note("Finishing this update. Ctrl-C again stops at once.")

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
