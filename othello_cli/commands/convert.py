"""`othello convert`: from any format of games or positions to another."""

import io
import os.path
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli import options
from othello_cli.output import counted, warn

if TYPE_CHECKING:
    from othello_env.formats.records import Record
    from othello_env.game.record import Game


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
    overwrite: options.Overwrite = False,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only games of a player with these words.")
    ] = None,
    year: Annotated[
        str | None, typer.Option(metavar="YEARS", help="Only games of 2024, say, or 2020-2024.")
    ] = None,
    opening: Annotated[
        str | None,
        typer.Option(metavar="MOVES", help="Only games that begin so, in any orientation."),
    ] = None,
    split: Annotated[
        str, typer.Option(help="Of a dataset: train, validation, test or all.")
    ] = "all",
    skip_bad: options.SkipBad = False,
    size: options.InputSize = None,
    encoding: options.Encoding = None,
) -> None:
    """Convert games or positions to another format.

    The input's format is recognised by content. It may also be a dataset's folder.
    """
    from othello_env.errors import InputError, require_choice
    from othello_env.formats import writer
    from othello_env.formats.records import Notes

    output = None if str(output) == "-" else output
    if to is not None:
        chosen = require_choice("format", to.lower(), writer.FORMATS)
    elif output is not None:
        chosen = writer.format_of(output)
    else:
        raise InputError(f"name a format with --to: {', '.join(writer.FORMATS)}")
    tests = _filters(player, year, opening, size or 8)
    left_out = Notes()
    with options.open_input(source, skip_bad, size, encoding) as reader:
        records: Iterable[Record] = reader
        if len(source) == 1 and os.path.isfile(Path(source[0], "manifest.json")):  # noqa: PTH113
            records = _dataset_records(Path(source[0]), split, size)
        if tests:
            records = _matching(records, tests)
        texts = (writer.game_text(record, chosen, left_out) for record in records)
        if output is None:
            _print_texts(texts)
        else:
            writer.require_writable(output, overwrite, "add --overwrite")
            count = writer.write_texts(texts, output, overwrite)
            warn(f"Wrote {counted(count, 'record')} to {output}")
    options.warn_of_losses(chosen, left_out)


def _print_texts(texts: Iterable[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Redirected output is a file, whose bytes must not depend on the console or the system.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    sys.stdout.writelines(texts)


def _dataset_records(folder: Path, split: str, size: int | None) -> Iterator["Record"]:
    from othello_env.game.squares import require_same_size
    from solvers.datasets.loader import records_of

    for record in records_of(folder, split):
        if size is not None:
            require_same_size("the dataset", record.position.size, "--size", size)
        yield record


def _filters(
    player: str | None, years: str | None, opening: str | None, size: int
) -> list[Callable[["Game"], bool]]:
    from othello_env.errors import InputError, excerpt
    from othello_env.formats.sgf import iso_date
    from othello_env.formats.transcript import parse_transcript
    from othello_env.game.position import Position
    from othello_env.game.symmetry import ACTION_IMAGES

    def has_player(game: "Game") -> bool:
        return any(words <= _words(game.tags.get(side, "")) for side in ("Black", "White"))

    def has_year(game: "Game") -> bool:
        date = game.tags.get("Date", "")
        found = re.search(r"\b[0-9]{4}\b", iso_date(date)[0] or date)
        return found is not None and first <= found[0] <= last

    def has_opening(game: "Game") -> bool:
        return game.start == start and game.moves[: len(moves)] in images

    tests: list[Callable[[Game], bool]] = []
    if player is not None:
        words = _words(player)
        tests.append(has_player)
    if years is not None:
        if not re.fullmatch("[0-9]{4}(-[0-9]{4})?", years):
            raise InputError(f"--year must be like 2024 or 2020-2024, not {excerpt(years)}")
        first, last = years[:4], years[-4:]
        tests.append(has_year)
    if opening is not None:
        start = Position.initial(size)
        try:
            moves = parse_transcript(opening, start).as_game().moves
        except InputError as error:
            raise InputError(f"--opening: {error}") from None
        images = set(map(tuple, ACTION_IMAGES[size][:, list(moves)].tolist()))
        tests.append(has_opening)
    return tests


def _words(name: str) -> set[str]:
    """A name's words without case or accents, since databases differ in these and in order."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return set(re.findall(r"\w+", "".join(c for c in letters if not unicodedata.combining(c))))


def _matching(
    records: Iterable["Record"], tests: list[Callable[["Game"], bool]]
) -> Iterator["Record"]:
    from othello_env.errors import InputError

    kept = total = 0
    for record in records:
        total += 1
        if all(test(record.as_game()) for test in tests):
            kept += 1
            yield record
    if not kept:
        raise InputError(f"of {counted(total, 'record')}, none matches the filters")
    warn(f"{kept:,} of {counted(total, 'record')} matched.")
