"""The one reader of games and positions, whatever their format."""

import dataclasses
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from othello_env.errors import InputError, excerpt
from othello_env.formats import detect, plain, wthor
from othello_env.formats.notes import Notes, counted
from othello_env.formats.origin import Origin
from othello_env.formats.records import Entry, OtherVariantError, Record
from othello_env.formats.results import check_result
from othello_env.formats.source import Line, Lines, unpacked
from othello_env.game.record import Game
from othello_env.work.passes import Pass

_KINDS_SHOWN = 5


class Reader:
    """Streams the `Record`s of a file, of `-` (standard input), or of a position or transcript.

    The format, the compression and the encoding are recognised by content. A bad record raises
    `InputError`, which names the file, the line or game, the move and the cause; with `skip_bad`
    that message goes to `on_bad` instead and is counted in `bad`. Games of another size or
    variant are counted in `skipped`, by kind. An input with nothing usable in it is an error.
    `summary` also tells of text that no record keeps, and of results that the board belies.
    """

    _notes = Notes()  # For a reader that 0.1.0 pickled. Each pass makes its own.

    def __init__(
        self,
        source: str | os.PathLike[str],
        skip_bad: bool = False,
        on_bad: Callable[[str], None] | None = None,
    ) -> None:
        self.origin = Origin(source, _is_inline, "a position or a transcript")
        self.name = self.origin.name
        self._skip_bad, self._on_bad = skip_bad, on_bad
        self.count = self.bad = 0
        self.skipped: Counter[str] = Counter()
        self._titles: list[Line] = []
        self._notes = Notes()

    def __iter__(self) -> Iterator[Record]:
        self.count = self.bad = 0
        self.skipped.clear()
        self._notes = Notes()
        for where, parse in self._entries():
            place = f"{self.name}, {where}"
            self._notes.place = where
            try:
                record = parse()
            except OtherVariantError as kind:
                self.skipped[str(kind)] += 1
            except InputError as error:
                if not self._skip_bad:
                    raise type(error)(f"{place}: {error}") from None
                self.bad += 1
                if self._on_bad is not None:
                    self._on_bad(f"{place}: {error}")
            else:
                self.count += 1
                check_result(record, self._notes)
                yield dataclasses.replace(record, place=place)
        if not self.count:
            summary = self.summary()
            held = f"usable game or position: {summary}" if summary else "game or position"
            raise InputError(f"{self.name} holds no {held}")

    def games(self) -> Iterator[Game]:
        """Only the games; a bare position comes as a game of no moves."""
        return (record.as_game() for record in self)

    def summary(self) -> str | None:
        """What has been passed over so far, in words, or None if nothing has."""
        notes = []
        if self._titles:
            title = excerpt(self._titles[0][1].strip(), 40)
            notes.append(f"took {counted(len(self._titles), 'line')} as a title ({title})")
        if self.bad:
            notes.append(f"skipped {counted(self.bad, 'bad record')}")
        if self.skipped:
            kinds = self.skipped.most_common(_KINDS_SHOWN)
            notes.append(
                f"skipped {counted(self.skipped.total(), 'game')} of another size or variant "
                f"({', '.join(f'{kind}: {count:,}' for kind, count in kinds)})"
            )
        return "; ".join([*notes, *self._notes.phrases()]) or None

    def _entries(self) -> Iterator[Entry]:
        with self.origin.open() as stream:
            try:
                source = unpacked(stream)
                if wthor.is_wthor(source.head):
                    yield from wthor.entries(source, self.origin.path)
                    return
                lines = Lines(source, self._notes)
                entries, self._titles = detect.text_entries(lines)
                for entry in entries:
                    lines.start_record()
                    yield entry
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from None


def read_games(source: str | os.PathLike[str]) -> Iterator[Game]:
    """Stream the games of a file in any format. A bad record raises `InputError`.

    Games of another size or variant are skipped with a warning, and a result that the board
    belies gets one too; `Reader` counts them instead.
    """
    return Pass(partial(_games_of, source))


def _games_of(source: str | os.PathLike[str]) -> Iterator[Game]:
    reader = Reader(source)
    yield from reader.games()
    if reader.skipped or reader._notes.wrong_results:
        warnings.warn(f"{reader.name}: {reader.summary()}", stacklevel=3)


def _is_inline(source: str) -> bool:
    """Whether an argument is the input itself, and not a file's name."""
    if "\n" in source or source.lstrip().startswith(("(;", "[", "{")):
        return True
    has_extension = re.search(r"\.(?![XOBW]+$|[a-h][1-8]$)[a-z]\w*$", source, re.IGNORECASE)
    return not has_extension and plain.begins_record(plain.tidy(source))
