"""`othello convert`: from any format of games or positions to another."""

import io
import os.path
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli import options
from othello_cli.options import InputSize, SkipBad, open_input
from othello_cli.output import counted, warn

if TYPE_CHECKING:
    from othello_env.formats.records import Record


def convert(
    source: options.Inputs,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="transcript, ggf, pgn, sgf, jsonl or obf.  [default: by the extension of -o]",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here; .gz compresses."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    split: Annotated[
        str, typer.Option(help="Of a dataset: train, validation, test or all.")
    ] = "all",
    skip_bad: SkipBad = False,
    size: InputSize = None,
    encoding: options.Encoding = None,
) -> None:
    """Convert games or positions to another format.

    The input's format is recognised by content. It may also be a dataset's folder.
    """
    from othello_env.errors import InputError, require_choice
    from othello_env.formats.writer import FORMATS, game_text, write_games

    chosen = None if to is None else require_choice("format", to.lower(), FORMATS)
    with open_input(source, skip_bad, size, encoding) as reader:
        records: Iterable[Record] = reader
        if len(source) == 1 and os.path.isfile(Path(source[0], "manifest.json")):  # noqa: PTH113
            from solvers.datasets.loader import records_of

            records = _of_size(records_of(Path(source[0]), split), size)
        if output is not None and str(output) != "-":
            if output.is_file() and not overwrite:
                raise InputError(f"{output} exists; name another file, or add --overwrite")
            count = write_games(records, output, chosen, overwrite)
            warn(f"Wrote {counted(count, 'record')} to {output}")
            return
        if chosen is None:
            raise InputError(f"name a format with --to: {', '.join(FORMATS)}")
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            # Redirected output is a file, whose bytes must not depend on the console or the system.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
        for record in records:
            sys.stdout.write(game_text(record, chosen))


def _of_size(dataset: Iterable["Record"], size: int | None) -> Iterator["Record"]:
    from othello_env.game.squares import require_same_size

    for record in dataset:
        if size is not None:
            require_same_size("the dataset", record.position.size, "--size", size)
        yield record
