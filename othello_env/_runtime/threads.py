"""Threads whose work can be stopped by Ctrl-C, a timeout or another thread.

The standard executor refuses all work once the main thread has ended, and keeps the process alive
for as long as any task runs, even one that will never return. That is why this one exists.
"""

import contextlib
import functools
import gc
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.progress import Note

POLL_SECONDS = 0.05

_Tasks: TypeAlias = "queue.SimpleQueue[tuple[futures.Future[Any], Callable[[], Any]] | None]"


class Worker(threading.Thread):
    """Runs tasks until it is handed None."""

    # Set while it is in code that nothing can stop. It lets go of what the thread holds.
    abandon: Callable[[], None] | None = None

    def __init__(self, name: str, tasks: _Tasks, cancel: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self.cancel, self._tasks = cancel, tasks

    def run(self) -> None:
        for future, task in iter(self._tasks.get, None):
            if self.cancel.is_set():
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except BaseException as error:
                    future.set_exception(error)


class Threads(futures.Executor):
    """At most `count` workers, of which each of the first tasks starts one."""

    def __init__(self, count: int, name: str) -> None:
        self.cancel = threading.Event()
        self._count, self._name = count, name
        self._tasks: _Tasks = queue.SimpleQueue()
        self._workers: list[Worker] = []

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if len(self._workers) < self._count:
            self._workers.append(Worker(self._name, self._tasks, self.cancel))
            self._workers[-1].start()
        future: futures.Future[Any] = futures.Future()
        self._tasks.put((future, partial(function, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Join the workers. Without `wait`, leave behind those that cannot be stopped."""
        for _ in self._workers:
            self._tasks.put(None)
        for worker in self._workers:
            while worker.is_alive():
                worker.join(POLL_SECONDS)
                if not wait and (abandon := worker.abandon):
                    abandon()
                    break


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


_NO_COLLECTION = 2**31 - 1


class ProcessSetting:
    """A changed setting of the process, as a context that many threads may be in at once.

    The first to enter changes the setting, and the last to leave restores it. If each did so for
    itself, one would restore the setting while another still needed it.
    """

    def __init__(self, context: Callable[[], contextlib.AbstractContextManager[Any]]) -> None:
        self._context, self._entered = context, contextlib.ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._entered.enter_context(self._context())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._entered.close()


@contextlib.contextmanager
def _young_collections_only() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], _NO_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


# A full garbage collection walks all of numba's objects, for longer than a timed move can spare.
no_full_collections = ProcessSetting(_young_collections_only)
# A network's products are small. More threads gain little, and on a busy machine they stall.
one_blas_thread = ProcessSetting(lambda: _thread_pools().limit(limits=1))
