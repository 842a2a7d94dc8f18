"""Where work runs: threads on this machine, or a Dask cluster, behind one ordered map."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from typing import Any, TypeVar

from othello_env.errors import InputError, RunError, excerpt, require_int
from solvers.midgame.supervision import set_cancellation

CONNECT_SECONDS = 15
WORKER_WAIT_SECONDS = 120
# Tasks in flight for each thread: enough that one slow task does not leave the others idle.
_TASKS_A_THREAD = 8

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Pool:
    """An executor, and how many tasks it runs at once."""

    executor: futures.Executor
    size: Callable[[], int]  # a cluster may grow or shrink during a run
    remote: bool = False

    def map(
        self, function: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int | None = None
    ) -> Generator[_Result, None, None]:
        """Yield `function(item)` in order, with at most `ahead` tasks a thread in flight.

        `items` is read lazily and may be endless. For a cluster, the function must be importable
        there, and its items and results picklable.
        """
        pending: deque[futures.Future[_Result]] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(function, item))
                while pending and (
                    len(pending) >= (ahead or _TASKS_A_THREAD) * self.size() or pending[0].done()
                ):
                    yield self._result_of(pending.popleft())
            while pending:
                yield self._result_of(pending.popleft())
        finally:
            for future in pending:
                future.cancel()

    def _result_of(self, future: futures.Future[_Result]) -> _Result:
        # On Windows, Ctrl-C does not interrupt a wait that has no timeout.
        while not future.done():
            futures.wait([future], timeout=0.25)
            self.size()  # raises if the scheduler is gone, and the task with it
        return future.result()


@contextmanager
def open_pool(workers: int | None = None, cluster: str | None = None) -> Iterator[Pool]:
    """`workers` threads (by default one a core), or the workers of the scheduler at `cluster`.

    On leaving the block, threads see their `cancellation()` set, which stops any search in them.
    """
    if cluster is not None and workers is not None:
        raise InputError("give --workers or --cluster, not both: a cluster brings its own workers")
    with _threads(workers) if cluster is None else _cluster(cluster) as pool:
        yield pool


def available_cores() -> int:
    """The cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@contextmanager
def _threads(workers: int | None) -> Iterator[Pool]:
    count = available_cores() if workers is None else require_int("workers", workers, 1, 1024)
    cancel = threading.Event()
    executor = futures.ThreadPoolExecutor(count, "othello", set_cancellation, (cancel,))
    try:
        yield Pool(executor, lambda: count)
    finally:
        cancel.set()
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        import distributed
        from distributed.comm import CommClosedError, get_address_host_port
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'othello-env[cluster]'") from None

    try:
        get_address_host_port(address)
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("it is empty")
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"{excerpt(address)} is not a scheduler's address, such as tcp://HOST:8786: {error}"
        ) from None
    except OSError:
        raise RunError(f"no Dask scheduler answered at {address}") from None
    with _silenced(logging.getLogger("distributed.client")), client:
        try:
            _require_workers(client, address)
            yield Pool(client.get_executor(pure=False), _ClusterSize(client), remote=True)
        except distributed.KilledWorker as error:
            raise RunError(f"a task killed every worker that ran it: {error}") from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CommClosedError):
                raise
            raise RunError(f"the connection to the scheduler at {address} was lost") from None


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    """Dask logs a page of tracebacks for a lost connection, which our error says in a line."""
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def _require_workers(client: Any, address: str) -> None:
    """Wait for a first worker, and refuse workers whose results could differ from ours."""
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError:
        raise RunError(
            f"no worker joined the scheduler at {address} in {WORKER_WAIT_SECONDS} s"
        ) from None
    for worker, release in client.run(_release, on_error="return").items():
        if release != _release() and not isinstance(release, OSError):
            found = f"release {release}" if isinstance(release, str) else "no working copy"
            raise RunError(
                f"the worker at {worker} has {found} of othello-env; install {_release()} there"
            )


def _release() -> str:
    try:
        return metadata.version("othello-env")
    except metadata.PackageNotFoundError:
        return "unknown"


class _ClusterSize:
    """The cluster's threads, asked of the scheduler at most every few seconds."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads = 1
        self._due = 0.0

    def __call__(self) -> int:
        if self._client.status != "running":
            raise ConnectionError
        if time.monotonic() >= self._due:
            self._threads = max(1, sum(self._client.nthreads().values()))
            self._due = time.monotonic() + 5
        return self._threads
