"""The one reader of games and positions, whatever their format."""

import dataclasses
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from othello_env._runtime.passes import Pass
from othello_env.errors import IllegalMoveError, InputError, excerpt
from othello_env.formats import detect, plain, wthor
from othello_env.formats.notes import Notes, counted
from othello_env.formats.origin import Origin
from othello_env.formats.records import (
    Entry,
    OtherSizeError,
    OtherVariantError,
    Record,
    SmallBoardError,
    require_board,
)
from othello_env.formats.results import check_result
from othello_env.formats.source import Line, Lines, unpacked
from othello_env.game.record import Game
from othello_env.game.squares import SIZES, board_name, require_same_size, require_size

_KINDS_SHOWN = 5


class Reader:
    """Streams the `Record`s of a file, of `-` (standard input), or of a position or transcript.

    The format, the compression and the encoding are recognised by content. A bad record raises
    `InputError`, which names the file, the line or game, the move and the cause; with `skip_bad`
    that message goes to `on_bad` instead and is counted in `bad`. Games of another size or
    variant are counted in `skipped`, by kind. An input with nothing usable in it is an error.
    `summary` also tells of text that no record keeps, and of results that the board belies.

    With a `size`, only that board's games and positions are read, and bare moves are played on it.
    With none, games are those of 8x8, and a position has the size that its text gives.
    """

    # For a reader that 0.1.0 pickled. Each pass makes its own.
    _notes = Notes()
    _other_sizes: frozenset[int] = frozenset()
    size: int | None = None

    _size_argument = "size={}"  # How a message asks for a size. A command puts its flag here.

    def __init__(
        self,
        source: str | os.PathLike[str],
        skip_bad: bool = False,
        on_bad: Callable[[str], None] | None = None,
        size: int | None = None,
    ) -> None:
        self.size = None if size is None else require_size(size)
        is_inline = partial(_is_inline, size=self._games_size)
        self.origin = Origin(source, is_inline, "a position or a transcript")
        self.name = self.origin.name
        self._skip_bad, self._on_bad = skip_bad, on_bad
        self.count = self.bad = 0
        self.skipped: Counter[str] = Counter()
        self._titles: list[Line] = []
        self._notes = Notes()

    def __iter__(self) -> Iterator[Record]:
        self.count = self.bad = 0
        self.skipped.clear()
        self._notes, self._other_sizes = Notes(), frozenset()
        for where, parse in self._entries():
            place = f"{self.name}, {where}"
            self._notes.place = where
            try:
                record = parse()
                if self.size or record.game:
                    require_board(record.position.size, self._games_size)
            except OtherVariantError as kind:
                self.skipped[str(kind)] += 1
                if isinstance(kind, OtherSizeError) and kind.size in SIZES:
                    self._other_sizes |= {kind.size}
            except InputError as error:
                refusal = self._placed(error, place)
                if not self._skip_bad:
                    raise refusal from None
                self.bad += 1
                if self._on_bad is not None:
                    self._on_bad(str(refusal))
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
        if self._other_sizes:
            arguments = " or ".join(map(self._size_argument.format, sorted(self._other_sizes)))
            notes.append(
                f"the board being read is {board_name(self._games_size)}, and {arguments} reads "
                + " or ".join(map(board_name, sorted(self._other_sizes)))
            )
        return "; ".join([*notes, *self._notes.phrases()]) or None

    @property
    def _games_size(self) -> int:
        return self.size or 8

    def _placed(self, error: InputError, place: str) -> InputError:
        if isinstance(error, SmallBoardError):
            argument = self._size_argument.format(error.size)
            return IllegalMoveError(f"{place}: {error}, and {argument} reads them")
        return type(error)(f"{place}: {error}")

    def _entries(self) -> Iterator[Entry]:
        with self.origin.open() as stream:
            try:
                source = unpacked(stream)
                if wthor.is_wthor(source.head):
                    require_same_size("WTHOR", 8, "this reading", self._games_size)
                    yield from wthor.entries(source, self.origin.path)
                    return
                lines = Lines(source, self._notes, self._games_size)
                entries, self._titles = detect.text_entries(lines)
                for entry in entries:
                    lines.start_record()
                    yield entry
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from None


def read_games(source: str | os.PathLike[str], size: int | None = None) -> Iterator[Game]:
    """Stream the games of a file in any format. A bad record raises `InputError`.

    Games of another variant or `size`, which is 8 unless given, are skipped with a warning, and a
    result that the board belies gets one too; `Reader` counts them instead.
    """
    return Pass(partial(_games_of, source, size))


def _games_of(source: str | os.PathLike[str], size: int | None = None) -> Iterator[Game]:
    reader = Reader(source, size=size)
    yield from reader.games()
    if reader.skipped or reader._notes.wrong_results:
        warnings.warn(f"{reader.name}: {reader.summary()}", stacklevel=3)


def _is_inline(source: str, size: int) -> bool:
    """Whether an argument is the input itself, and not a file's name."""
    if "\n" in source or source.lstrip().startswith(("(;", "[", "{")):
        return True
    has_extension = re.search(r"\.(?![XOBW]+$|[a-h][1-8]$)[a-z]\w*$", source, re.IGNORECASE)
    return not has_extension and plain.begins_record(plain.tidy(source), size)
