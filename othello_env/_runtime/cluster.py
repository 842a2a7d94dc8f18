"""The connection to a Dask cluster."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from othello_env._runtime.release import NAME, install_command, version
from othello_env.errors import InputError, RunError, excerpt

CONNECT_SECONDS = 15
WORKER_WAIT_SECONDS = 120


@contextmanager
def connect(address: str) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """Yield an executor on the scheduler's workers, and a function that counts their threads."""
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
    with _silenced(logging.getLogger("distributed.client")), client:
        try:
            _require_workers(client, address)
            yield client.get_executor(pure=False), _ClusterSize(client)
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
    for worker, release in client.run(version, on_error="return").items():
        if release != version() and not isinstance(release, OSError):
            found = f"release {release}" if isinstance(release, str) else "no working copy"
            raise RunError(
                f"the worker at {worker} has {found} of {NAME}; install {version()} there"
            )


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
