"""Options that several subcommands share, and reading INPUT."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli.output import warn

if TYPE_CHECKING:
    from othello_env.formats.reader import Reader, Source
    from othello_env.formats.records import Notes

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of everything random.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Threads to work on.  [default: every core]")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Size = Annotated[int, typer.Option(metavar="N", help="The board's size: 4, 6 or 8.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Report bad records and go on.")]
Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Files, folders or zips, - for standard input, a position text or a transcript.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The files' encoding, such as shift_jis.  [default: Unicode]"
    ),
]
InputSize = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Read only this board: 4, 6 or 8.  [default: games on 8x8, positions of any size]",
    ),
]


@contextmanager
def open_input(
    source: "Source", skip_bad: bool = False, size: int | None = None, encoding: str | None = None
) -> Iterator["Reader"]:
    """Yield a reader that warns of each bad record, and give its counts at the end."""
    from othello_env.formats.reader import Reader

    reader = Reader(source, skip_bad, lambda message: warn(f"warning: {message}"), size, encoding)
    reader.size_hint, reader.encoding_hint = "--size {}", "--encoding"
    yield reader
    if summary := reader.summary():
        warn(f"{reader.name}: {summary}")


def warn_of_losses(format: str, left_out: "Notes") -> None:
    """Say what a format that was written could not hold."""
    if phrases := left_out.phrases("left out"):
        warn(f"warning: what {format} cannot hold was not written: {'; '.join(phrases)}")
