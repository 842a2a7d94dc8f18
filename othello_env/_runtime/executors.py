"""Where work runs: threads on this machine, or a Dask cluster, behind one ordered map."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from numba.core import event

from othello_env._runtime.runs import Fingerprints
from othello_env._runtime.threads import Threads, cancellation
from othello_env.errors import InputError, require_int

_CGROUP = Path("/sys/fs/cgroup")

# Tasks in flight for each thread: enough that one slow task does not leave the others idle.
_TASKS_PER_THREAD = 8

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
        """Yield `function(item)` in order, with at most `ahead` tasks per thread in flight.

        `items` is read lazily and may be endless. For a cluster, the function must be importable
        there, and its items and results picklable.
        """
        pending: deque[futures.Future[_Result]] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(function, item))
                while pending and (
                    len(pending) >= (ahead or _TASKS_PER_THREAD) * self.size() or pending[0].done()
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
            self.size()  # raises if a cluster can no longer finish the task
        return future.result()


@contextmanager
def open_pool(
    workers: int | None = None,
    cluster: str | None = None,
    fingerprints: Callable[[], Fingerprints] = dict,
) -> Iterator[Pool]:
    """`workers` threads (by default one per core), or the workers of the scheduler at `cluster`.

    A cluster's worker refuses a task unless its code, its `OTHELLO_WEIGHTS` and what
    `fingerprints()` returns there are the same as here.
    On leaving the block, threads see their `cancellation()` set, which stops any search in them.
    """
    if cluster is not None:
        if workers is not None:
            raise InputError("give workers or a cluster, not both: a cluster brings its own")
        from othello_env._runtime.cluster import connect

        with connect(cluster, fingerprints) as remote:
            yield Pool(remote, remote.size, remote=True)
        return
    count = available_cores() if workers is None else require_int("workers", workers, 1, 1024)
    threads, interrupted = Threads(count, "othello"), False
    with ExitStack() as closing:
        try:
            yield Pool(threads, lambda: count)
        except KeyboardInterrupt:
            interrupted = True
            closing.enter_context(event.install_listener("numba:run_pass", _StopCompiling()))
            raise
        finally:
            threads.cancel.set()
            threads.shutdown(wait=not interrupted)


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    # loky and joblib know this too, but cannot be imported once the main thread has ended.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError):
            quota, period = " ".join((_CGROUP / name).read_text() for name in names).split()
            if quota.isdecimal():  # and otherwise there is none
                return min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1


class _StopCompiling(event.Listener):  # type: ignore[misc]
    """Hands Ctrl-C on to a thread that is compiling, which could take half a minute more."""

    def on_start(self, _: object) -> None:
        if cancellation().is_set():
            raise KeyboardInterrupt

    def on_end(self, _: object) -> None:
        pass
