"""Reading INPUT, so that every subcommand reports what it passes over in the same way."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING

from othello_cli.output import warn

if TYPE_CHECKING:
    from othello_env.formats.reader import Reader


@contextmanager
def open_input(source: str | PathLike[str], skip_bad: bool = False) -> Iterator["Reader"]:
    """Yield a reader that warns of each bad record, and give its counts at the end."""
    from othello_env.formats.reader import Reader

    reader = Reader(source, skip_bad, lambda message: warn(f"warning: {message}"))
    yield reader
    if summary := reader.summary():
        warn(f"{reader.name}: {summary}")
