"""A user's code, which need not be thread-safe, may never return, and may raise anything."""

import os
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from othello_env.errors import PlayerError
from othello_env.work.stopping import raise_if_cancelled
from othello_env.work.threads import POLL_SECONDS, Worker

_Error = TypeVar("_Error", bound=PlayerError)
_OURS = tuple(str(Path(__file__).parents[2] / name) + os.sep for name in ("agents", "othello_env"))
# One for all players, since every worker sees the same modules.
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def user_code() -> Iterator[None]:
    """Be the only thread in a user's code. After Ctrl-C, a pool does not wait for this block."""
    while not (lock := _lock).acquire(timeout=POLL_SECONDS):
        raise_if_cancelled()
    thread = threading.current_thread()
    outermost = thread if isinstance(thread, Worker) and not thread.abandon else None
    try:
        if outermost:
            raise_if_cancelled()
            outermost.abandon = _renew_lock
        yield
    finally:
        if outermost:
            outermost.abandon = None
        lock.release()


def describe(error: BaseException) -> str:
    """What the user's code raised, and where, in one line. It survives a failing `__str__`."""
    account = traceback.TracebackException.from_exception(error, lookup_lines=False)
    theirs = [frame for frame in account.stack if not frame.filename.startswith(_OURS)]
    place = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
    text = " ".join(str(account).split())[:300]
    return f"raised {type(error).__name__}{place}: {text}".removesuffix(": ")


def blame(kind: type[_Error], player: str, reason: str, where: object) -> _Error:
    """An error that names a player, what it did, and the position."""
    error = kind(f"{player} {reason}, in {where}")
    error.reason = reason
    return error
