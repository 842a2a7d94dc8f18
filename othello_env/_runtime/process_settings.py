"""Settings of the whole process, changed for as long as any thread needs them."""

import contextlib
import functools
import gc
import threading
from collections.abc import Callable, Iterator
from typing import Any

_NEVER = 2**31 - 1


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
    gc.set_threshold(*thresholds[:2], _NEVER)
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
