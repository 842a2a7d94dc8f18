"""A Dask cluster as an executor, whose workers refuse a task that they would do differently."""

import asyncio
import functools
import hashlib
import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from othello_env._runtime.release import NAME, install_command, version
from othello_env._runtime.runs import Fingerprints, differences, file_digest
from othello_env.errors import InputError, RunError, excerpt

CONNECT_SECONDS = 15
WORKER_WAIT_SECONDS = 120
_PACKAGES = ("othello_env", "solvers", "agents")


@contextmanager
def connect(address: str, fingerprints: Callable[[], Fingerprints]) -> Iterator["Cluster"]:
    """Connect to the scheduler at `address`, and wait for a first worker."""
    try:
        import distributed
        from distributed.comm import CommClosedError, get_address_host_port
    except ImportError:
        raise InputError(f"a cluster needs Dask: {install_command('cluster')}") from None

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
    # Dask logs a page of tracebacks for a lost connection, which our error says in a line.
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield Cluster(client, address, fingerprints)
    except distributed.KilledWorker as error:
        raise RunError(f"a task killed every worker that ran it: {error}") from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, CommClosedError):
            raise
        raise RunError(f"the connection to the scheduler at {address} was lost") from None
    finally:
        client.close()
        logger.disabled = was_disabled


class Cluster(Executor):
    """Sends each task with this machine's fingerprints, for its worker to compare with its own."""

    def __init__(self, client: Any, address: str, fingerprints: Callable[[], Fingerprints]) -> None:
        self._client, self._address = client, address
        self._checked = functools.partial(_run, _installation(), fingerprints, fingerprints())
        self._threads, self._counted_at, self._give_up_at = 0, -math.inf, math.inf
        while not self._count_threads():
            time.sleep(0.25)
        # A worker with no working copy could not even unpack a task.
        for worker, found in client.run(_installation, on_error="return").items():
            if isinstance(found, Exception) and not isinstance(found, OSError | InputError):
                raise RunError(f"the worker at {worker} lacks {NAME} {version()}; install it there")

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        call = functools.partial(function, *args, **kwargs)
        task = self._client.submit(self._checked, call, pure=False)

        async def result() -> Any:
            return await task

        # Dask's own executor fails with a traceback when a worker dies or a task is cancelled.
        return asyncio.run_coroutine_threadsafe(result(), self._client.loop.asyncio_loop)

    def size(self) -> int:
        """How many tasks run at once. Raises once the scheduler or every worker is gone."""
        return max(1, self._count_threads())

    def _count_threads(self) -> int:
        if self._client.status != "running":
            raise ConnectionError
        if (now := time.monotonic()) >= self._counted_at + 1:
            self._threads, self._counted_at = sum(self._client.nthreads().values()), now
            lack = f"the scheduler at {self._address} has no worker"
            if self._threads:
                self._give_up_at = math.inf
            elif self._give_up_at == math.inf:
                self._give_up_at = now + WORKER_WAIT_SECONDS
                logging.getLogger("othello").warning(f"{lack}; waiting {WORKER_WAIT_SECONDS} s")
            elif now >= self._give_up_at:
                raise RunError(f"{lack}: no worker joined in {WORKER_WAIT_SECONDS} s")
        return self._threads


@functools.cache
def _installation() -> Fingerprints:
    """What a process loads once and then keeps, so that only a restart can change it."""
    root, code = Path(__file__).parents[2], hashlib.sha256()
    sources = (path for name in _PACKAGES for path in (root / name).rglob("[!.]*.py"))
    for path in sorted(sources, key=Path.as_posix):
        code.update(path.read_text(encoding="utf-8").encode())  # whatever the line endings
    weights = os.environ.get("OTHELLO_WEIGHTS")
    weights_digest = file_digest(Path(weights)) if weights else "unset"
    return {NAME: {"code": code.hexdigest(), "OTHELLO_WEIGHTS": weights_digest}}


def _run(
    installation: Fingerprints,
    fingerprints: Callable[[], Fingerprints],
    expected: Fingerprints,
    task: Callable[[], Any],
) -> Any:
    """A task as its worker runs it."""
    from distributed import get_worker

    worker = f"the worker at {get_worker().address}"
    try:
        other = differences(installation, _installation()) or differences(expected, fingerprints())
    except InputError as error:
        raise RunError(f"{worker} cannot do this job: {error}") from None
    if other:
        raise RunError(
            f"{worker} differs from this machine in {other}, so its results would differ too. "
            "Give both the same, and restart the worker."
        )
    return task()
