"""Results go to standard output; notes, progress and what players print go to standard error."""

import functools
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console

_results: TextIO | None = None


def results() -> TextIO:
    """The stream that leads to standard output."""
    return _results or sys.stdout


def mute_players() -> None:
    """Send all prints, and descriptor 1, to standard error. `results` stays standard output."""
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
        used = results()
        _results, sys.stdout = None, usual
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


def console(*, stderr: bool = False) -> "Console":
    """A Rich console that takes text as text: users' names are never read as markup."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    # A file or pipe has no width, and a table cut to 80 columns would lose figures.
    width = None if stream.isatty() else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> None:
    """Print a table, with the first `text_columns` aligned left and the figures right."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for column, heading in enumerate(headings):
        table.add_column(
            heading, justify="left" if column < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(str, row))
    console().print(table)


def print_json(document: object) -> None:
    """Print one line of JSON."""
    print(json.dumps(document), file=results(), flush=True)


def warn(message: str) -> None:
    """Print a note or an error."""
    print(message, file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    """`1 game`, `2,000 games`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def long_run(folder: Path | None = None, json: bool = False) -> Iterator[None]:
    """Keep a player's prints out of the results, and after Ctrl-C say that `folder` resumes.

    A player's thread may live on, so with `json` only `print_json` gets through afterwards.
    """
    mute_players()
    try:
        yield
    except KeyboardInterrupt:
        if folder is not None:
            warn(f"Interrupted. The same command resumes from what is saved in {folder}.")
        raise
    finally:
        if not json:
            sys.stdout = results()


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Show progress on a terminal. Yields `update(done, note, total)`, for any thread to call."""
    if not sys.stderr.isatty():
        yield lambda done, note="", total=None: None
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(show_speed=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(label, total=total, note="")
        yield lambda done, note="", total=None: bar.update(
            task, completed=done, note=note, total=total
        )


@functools.cache
def announce_warnings() -> None:
    """Print what the library logs as the command's own warnings."""

    class Announcer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            prefix = "" if record.name == "othello.compile" else "warning: "
            warn(prefix + record.getMessage())

    logging.getLogger("othello").addHandler(Announcer())
