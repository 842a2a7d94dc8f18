"""Running kernels so that Ctrl-C, a timeout or another thread can stop them."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures

import numpy as np
from numpy.typing import NDArray

_POLL_SECONDS = 0.05
_this_thread = threading.local()


def set_cancellation(cancel: threading.Event) -> None:
    """Have every long search that this thread starts end once `cancel` is set."""
    _this_thread.cancel = cancel


def cancellation() -> threading.Event:
    """The event that ends this thread's work. A pool sets it when it closes."""
    return getattr(_this_thread, "cancel", None) or threading.Event()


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
    with futures.ThreadPoolExecutor(len(jobs), "othello-search") as pool:
        try:
            pending = {pool.submit(job) for job in jobs}
            while pending and (left := deadline - time.monotonic()) > 0:
                done, pending = futures.wait(pending, min(left, _POLL_SECONDS))
                for job in done:
                    job.result()
                if cancel.is_set():
                    raise futures.CancelledError
                if pending and on_poll is not None:
                    on_poll()
        finally:
            stop[0] = 1
    for job in pending:
        job.result()
