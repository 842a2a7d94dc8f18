"""An executor on threads, for what the standard one cannot do.

That one refuses all work once the main thread has ended, and keeps the process alive for as long
as any task runs, even one that will never return.
"""

import queue
import threading
from collections.abc import Callable
from concurrent import futures
from functools import partial
from typing import Any, TypeAlias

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
