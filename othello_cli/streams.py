"""The standard streams, and keeping what a player prints out of the results."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

_results: TextIO | None = None


def results() -> TextIO:
    """The stream that leads to standard output."""
    return _results or sys.stdout


def mute_players() -> None:
    """Send all that is printed, by Python or to descriptor 1, to standard error, bar `results`."""
    global _results
    if _results is None:
        _results = usual = sys.stdout
        if sys.__stdout__ is not None and usual is sys.__stdout__:
            usual.flush()
            _results = os.fdopen(os.dup(1), "w", encoding=usual.encoding, errors=usual.errors)
            os.dup2(sys.stderr.fileno(), 1)
    sys.stdout = sys.stderr


@contextmanager
def command_streams(is_whole_process: bool) -> Iterator[None]:
    """Stand in for a closed stream, let none fail on a character, and flush the results.

    If the process ends with the command, players stay muted: one may print as it exits.
    """
    global _results
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # as under a program with no console
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    usual = sys.stdout
    try:
        yield
    finally:
        used, _results, sys.stdout = results(), None, usual
        try:
            used.flush()
        except OSError:
            # Python flushes once more as it exits, and would complain again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), used.fileno())
            raise
        finally:
            if used is not usual:
                if not is_whole_process:
                    os.dup2(used.fileno(), 1)
                used.close()
