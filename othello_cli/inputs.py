"""Reading INPUT, so that every subcommand reports what it passes over in the same way."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli.output import warn

if TYPE_CHECKING:
    from othello_env.formats.reader import Reader

InputSize = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Read only this board: 4, 6 or 8.  [default: games on 8x8, positions of any size]",
    ),
]


@contextmanager
def open_input(
    source: str | PathLike[str], skip_bad: bool = False, size: int | None = None
) -> Iterator["Reader"]:
    """Yield a reader that warns of each bad record, and give its counts at the end."""
    from othello_env.formats.reader import Reader

    reader = Reader(source, skip_bad, lambda message: warn(f"warning: {message}"), size)
    reader._size_argument = "--size {}"
    yield reader
    if summary := reader.summary():
        warn(f"{reader.name}: {summary}")
