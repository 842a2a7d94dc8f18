"""The one reader of games and positions, whatever their format."""

import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from othello_env._runtime.passes import Pass
from othello_env.errors import IllegalMoveError, InputError
from othello_env.formats import detect, obf, plain, wthor
from othello_env.formats.origin import File, Origin
from othello_env.formats.records import (
    Entry,
    NoGamesError,
    Notes,
    OtherVariantError,
    Record,
    SmallBoardError,
    bad_entry,
    counted,
    require_board,
)
from othello_env.formats.results import check_result
from othello_env.formats.source import Allowance, Lines, require_encoding, tidy, unpacked
from othello_env.game.record import Game
from othello_env.game.squares import SIZES, board_name, require_same_size, require_size

_KINDS_SHOWN = 5
_NOT_UNICODE = "text that is not Unicode was read as Windows-1252; if names look wrong"

Source: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Reader:
    """Streams the `Record`s of files, folders and zips, of `-` (standard input), or of a text.

    The format and the compression are recognised by content. Text is Unicode unless `encoding` is
    given. `max_bytes` limits all that is read, once unpacked.

    A bad record raises `InputError`, which names the file, the line or game, the move and the
    cause. With `skip_bad`, that message goes to `on_bad` instead and is counted in `bad`. Games of
    another size or variant are counted in `skipped`, by kind. An input with nothing usable in it
    is an error.

    With a `size`, only that board's games and positions are read, and bare moves are played on it.
    With none, games are those of 8x8, and a position has the size that its text gives.

    >>> reader = Reader("f5d6c3  Tiger\\nf5a1\\n", skip_bad=True)
    >>> [record.game.tags for record in reader]
    [{'Name': 'Tiger'}]
    >>> reader.summary()
    'skipped 1 bad record'
    """

    # How a message asks for a size or an encoding. A command puts its flags here.
    size_hint, encoding_hint = "size={}", "encoding="

    def __init__(
        self,
        source: Source,
        skip_bad: bool = False,
        on_bad: Callable[[str], None] | None = None,
        size: int | None = None,
        encoding: str | None = None,
        *,
        max_bytes: int | None = None,
    ) -> None:
        self.size = None if size is None else require_size(size)
        self._encoding = None if encoding is None else require_encoding(encoding)
        self._games_size = self.size or 8
        is_inline = partial(_is_inline, size=self._games_size)
        sources: Any = source if isinstance(source, list | tuple) and source else [source]
        self._origins = [Origin(each, is_inline, "a position or a transcript") for each in sources]
        self.name = self._origins[0].name if len(sources) == 1 else f"{len(sources):,} inputs"
        self.is_inline = all(origin.text is not None for origin in self._origins)
        self._skip_bad, self._on_bad, self._max_bytes = skip_bad, on_bad, max_bytes or math.inf
        self.count = self.bad = 0
        self.skipped: Counter[str] = Counter()
        self._notes, self.other_sizes = Notes(), frozenset[int]()

    def __iter__(self) -> Iterator[Record]:
        self.count = self.bad = 0
        self.skipped.clear()
        self._notes, self.other_sizes = Notes(), frozenset()
        for name, (where, parse) in self._all_entries():
            place = f"{name}, {where}"
            self._notes.place = where if name == self.name else place
            try:
                record = parse()
                if self.size or record.game:
                    require_board(record.position.size, self._games_size)
            except OtherVariantError as kind:
                self.skipped[str(kind)] += 1
                if kind.size in SIZES:
                    self.other_sizes |= {kind.size}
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
                # `dataclasses.replace` would be slower.
                claims = record.score, record.move_scores, record.tactic
                yield Record(record.position, record.game, *claims, place, record.annotations)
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
        if self.bad:
            notes.append(f"skipped {counted(self.bad, 'bad record')}")
        if self.skipped:
            kinds = self.skipped.most_common(_KINDS_SHOWN)
            notes.append(
                f"skipped {counted(self.skipped.total(), 'game')} of another size or variant "
                f"({', '.join(f'{kind}: {count:,}' for kind, count in kinds)})"
            )
        if self.other_sizes:
            arguments = " or ".join(map(self.size_hint.format, sorted(self.other_sizes)))
            notes.append(
                f"the board being read is {board_name(self._games_size)}, and {arguments} reads "
                + " or ".join(map(board_name, sorted(self.other_sizes)))
            )
        if self._notes.is_windows_1252:
            notes.append(self._encoding_note())
        return "; ".join([*notes, *self._notes.phrases()]) or None

    def _encoding_note(self) -> str:
        return f"{_NOT_UNICODE}, give the encoding with {self.encoding_hint}"

    def _placed(self, error: InputError, place: str) -> InputError:
        """The error with its place in front, and any hint on the size or the encoding."""
        if isinstance(error, SmallBoardError):
            argument = self.size_hint.format(error.size)
            return IllegalMoveError(f"{place}: {error}, and {argument} reads them")
        # In Shift JIS and the like, half of a letter can pass for a bracket or a delimiter.
        note = f" ({self._encoding_note()})" if self._notes.is_windows_1252 else ""
        return type(error)(f"{place}: {error}{note}")

    def _all_entries(self) -> Iterator[tuple[str, Entry]]:
        allowance = Allowance(self._max_bytes)
        for origin in self._origins:
            encoding = self._encoding if origin.text is None else None
            name = self.name if len(self._origins) == 1 else origin.name
            for file in origin.files(name, allowance):
                try:
                    for entry in self._entries(file, encoding):
                        yield file.name, entry
                except InputError as error:
                    if file.is_named or not isinstance(error, NoGamesError):
                        raise InputError(f"{file.name}: {error}") from None
                    if error.shows_games:
                        yield file.name, bad_entry("line 1", str(error))
                    else:
                        self._notes.pass_over("other file", file.name.removeprefix(name)[1:])

    def _entries(self, file: File, encoding: str | None) -> Iterator[Entry]:
        with file.open() as stream:
            source = unpacked(stream, file.allowance)
            if wthor.is_wthor(source.head):
                require_same_size("WTHOR", 8, "this reading", self._games_size)
                yield from wthor.entries(source, file, encoding)
                return
            lines = Lines(source, self._notes, self.size, encoding)
            for entry in detect.text_entries(lines):
                lines.start_record()
                yield entry


def read_games(
    source: Source, size: int | None = None, encoding: str | None = None
) -> Iterator[Game]:
    """Stream the games of files, folders or zips in any format. A bad record raises `InputError`.

    Games of another variant or `size`, which is 8 unless given, are skipped with a warning. A
    result that the board contradicts gets one too, as does text that is not Unicode.

    >>> [game.transcript for game in read_games("1. F5 D6 2. C3")]
    ['f5d6c3']
    """
    return Pass(partial(_games_of, source, size, encoding))


def _games_of(source: Source, size: int | None, encoding: str | None) -> Iterator[Game]:
    reader = Reader(source, size=size, encoding=encoding)
    yield from reader.games()
    notes = reader._notes
    if reader.skipped or notes.counts["other file"] or notes.wrong_results or notes.is_windows_1252:
        warnings.warn(f"{reader.name}: {reader.summary()}", stacklevel=3)


def _is_inline(source: str, size: int) -> bool:
    """Whether an argument is the input itself, and not a file's name."""
    if "\n" in source or source.lstrip().startswith(("(;", "[", "{")):
        return True
    has_extension = re.search(r"\.(?![XOBW]+$|[a-h][1-8]$)[a-z]\w*$", source, re.IGNORECASE)
    text = tidy(source)
    return not has_extension and (plain.begins_record(text, size) or obf.is_bare_board(text))
