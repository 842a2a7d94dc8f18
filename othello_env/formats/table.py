"""CSV and its kin, in which one column holds the transcripts or the positions."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import obf, plain, transcript
from othello_env.formats.grid import DELIMITERS, split_cells
from othello_env.formats.moves import FLAGS, MOVE, is_bare_moves, scan
from othello_env.formats.records import Entry, Record, bad_entry
from othello_env.formats.replay import Start
from othello_env.formats.source import Line, Lines, commented_out, is_remark, tidy
from othello_env.formats.tags import MAIN_NAMES, key_of, standard_names, with_tags

_MAX_COLUMNS = 1000  # How many are searched for the one to read.
_SAMPLE_ROWS, _MAX_CELL_LINES = 20, 100
_NO_COLUMN = -1
_START_NAMES = {"start", "startposition", "initialposition"}
_SIDE_NAMES = {"side", "turn", "tomove", "toplay", "sidetomove", "playertomove", "stm", "mover"}
_SIDE_NAMES |= {"nextplayer", "currentplayer"}
# These hold a colour too, but never the side to move.
_NOT_SIDE = re.compile("win|won|los|result|outcome|victor|last|prev|opponent")
_SIDE = re.compile(obf.SIDE, FLAGS)
_MOVE_SCORE = re.compile(rf"{MOVE}\s*+[:=]\s*+[-+]?[0-9]", FLAGS)


def peek_row(lines: Lines, first: int = 0) -> tuple[str, int]:
    """The text of the row so many lines ahead, and its lines: a quoted cell may run over several.

    A row whose quote is never closed has 0 lines.
    """
    text = row = (lines.peek(first) or (0, ""))[1]
    if not text.count('"') % 2 or commented_out(text) or not re.search(r'(?:^|[\t;,|]) *"', text):
        return text, 1
    for count in range(1, _MAX_CELL_LINES):
        line = lines.peek(first + count)
        # A stray quote must not swallow the games below it.
        if line is None or re.search("(?i)[\t;,|](?:[a-h][1-8]){4}", line[1].partition('"')[0]):
            break
        row += f"\n{line[1]}"
        if not row.count('"') % 2:
            return row, count + 1
    return text.replace('"', ""), 0


def find_table(text: str, above: list[Line], size: int) -> tuple[str, Line | None] | None:
    """The delimiter, and the header among the lines above, if this is a row of a table.

    `csv.Sniffer` goes by the shape of the lines, and so is misled by titles.
    """
    found = {delimiter: _evidence(text, above, delimiter, size) for delimiter in DELIMITERS}
    best = max(found, key=lambda delimiter: found[delimiter][0])
    return (best, found[best][1]) if found[best][0] else None


def is_header(text: str) -> bool:
    """Whether a line names a column of moves or positions, whatever else it may look like."""
    return any(_names_main_column(split_cells(text, delimiter)) for delimiter in DELIMITERS)


def entries(lines: Lines, delimiter: str, header: str) -> Iterator[Entry]:
    """Cut the lines below a table's header, which may be empty, into rows."""
    names = split_cells(commented_out(header) or header, delimiter)
    rows = _rows(lines, delimiter)
    sample = list(islice(rows, _SAMPLE_ROWS))
    while sample and commented_out(sample[-1][1]) and (row := next(rows, None)):
        sample.append(row)
    evidence = [cells for _, text, cells in sample if not commented_out(text)]
    table = _Table(names, evidence, lines)
    file_size = plain.FileSize(lines, (text for _, text, _ in sample))
    for number, text, cells in chain(sample, rows):
        # A name may begin with a comment's mark, as `#4450` does.
        is_comment = is_remark(text) and (
            len(cells) < 2
            or commented_out(text)
            or (table.column == 0 and _weight(cells[0].lstrip(" #%/"), lines.size))
        )
        if is_comment:
            if len(cells) >= max(2, len(names)) or _heaviest(cells, lines.size):
                lines.notes.pass_over("commented row", text.strip())
        elif not cells:
            yield bad_entry(f"line {number}", "a quote is never closed")
        elif cells != names:  # Joined files repeat their header.
            parse = partial(table.parse, cells)
            if table.size_column == _NO_COLUMN:
                parse = partial(file_size.checked, parse, text)
            yield f"line {number}", parse


def _rows(lines: Lines, delimiter: str) -> Iterator[tuple[int, str, list[str]]]:
    while line := lines.peek():
        text, count = peek_row(lines)
        lines.skip(count or 1)
        if text.strip().strip(f' "-=:`{delimiter}'):
            yield line[0], text, split_cells(text, delimiter) if count or is_remark(text) else []


def _evidence(text: str, above: list[Line], delimiter: str, size: int) -> tuple[int, Line | None]:
    """How surely a text is a table's row, and the header if there is one.

    3: a header names the column to read. 2: a header fits. 1: there is no header. 0: it is no row.
    """
    cells = split_cells(text, delimiter)
    if len(cells) < 2 or not (weight := _heaviest(cells, size)):
        return 0, None
    first = tidy(cells[0])
    is_plain = plain.begins_record(first, size) and not obf.is_bare_board(first)
    fitting = []
    for line in reversed(above):
        names = split_cells(commented_out(line[1]) or line[1], delimiter)
        words = sum(bool(re.search(r"[^\W\d]|^[#%]$", name)) for name in names)
        fits = words >= 2 and abs(len(names) - len(cells)) <= 1
        is_named = _names_main_column(names) and (fits or len(names) == len(cells))
        if is_remark(line[1]):  # A header that looks like a comment must fit exactly.
            is_exact = len(names) == len(cells) and _heaviest(names, size) < 2
            is_spaced = commented_out(line[1]) is not None
            is_named = is_named and is_exact and not (is_spaced and is_plain)
            fits = fits and is_exact and not is_spaced and not is_plain
        if is_named:
            return 3, line
        if fits:
            fitting.append((is_remark(line[1]), len(names) != len(cells), line))
    if weight == 2 and fitting:
        # The first that fits, so that a damaged first row is reported and not taken for it.
        return 2, min(fitting)[-1]
    if weight == 2 and not plain.begins_record(first, size):
        return 1, None
    return 0, None


def _names_main_column(cells: list[str]) -> bool:
    return any(key_of(cell) in MAIN_NAMES for cell in cells[:_MAX_COLUMNS])


def _heaviest(cells: list[str], size: int) -> int:
    return max((_weight(cell, size) for cell in cells[:_MAX_COLUMNS]), default=0)


def _weight(cell: str, size: int) -> int:
    """0 for other text, 1 for a cell that might be a lone move, 2 for a transcript or position."""
    text = tidy(cell)
    if _is_position(text) or transcript.looks_like_actions(text, size):
        return 2
    if not transcript.looks_like_transcript(text):
        return 0
    if _MOVE_SCORE.match(text):
        return 1
    return 2 if re.search("(?i)(?:[a-h][1-8]){2}", text) else min(len(scan(text).moves), 2)


def _is_position(text: str) -> bool:
    """Whether a tidy cell is meant as a position. A short word such as `xx` is not."""
    return len(text) >= 15 and obf.looks_like_position(text)


class _Table:
    """The meaning of each column, found from the header and the first rows."""

    def __init__(self, header: list[str], sample: list[list[str]], lines: Lines) -> None:
        self._header, self._notes, self._size = header, lines.notes, lines.size
        self._keys, self._tag_names = dict(enumerate(map(key_of, header))), standard_names(header)
        self._start_column = self._column_named(_START_NAMES)
        self._score_column = self._column_named({"score"})
        self.size_column = self._column_named({"size", "boardsize"})
        cells = [(at, tidy(cell)) for row in sample for at, cell in enumerate(row[:_MAX_COLUMNS])]
        self.column = self._main_column(cells)
        self._of_positions = any(_is_position(cell) for at, cell in cells if at == self.column)
        colors = {at for at, cell in cells if _SIDE.fullmatch(cell)}
        self._colors = sorted(at for at in colors if not _NOT_SIDE.search(self._keys.get(at, "")))
        # A `turn` that holds no colours counts plies, if another column does hold them.
        named = [at for at in self._colors or self._keys if self._keys.get(at) in _SIDE_NAMES]
        self._side_column = named[0] if named else _NO_COLUMN

    def parse(self, cells: list[str]) -> Record:
        """The record of one row. A game keeps its other cells as tags."""
        others = {at: cell for at, cell in enumerate(cells) if cell}
        if not (text := tidy(others.pop(self.column, ""))):
            raise InputError(f"column {self.column + 1} has no moves or position")
        if self._header and any(cells[len(self._header) :]):
            raise InputError(f"the row has {len(cells)} cells and the header {len(self._header)}")
        is_position = obf.looks_like_position if self._of_positions else _is_position
        if not is_bare_moves(text) and is_position(text):
            record = self._parse_position(self._with_side(text, others), others)
        elif self._of_positions and not transcript.looks_like_transcript(text):
            raise InvalidPositionError(f"{excerpt(text)} is not a position")
        else:
            record = self._parse_game(text, others)
        if record.game is not None:
            record = with_tags(record, self._tags(record, others), self._notes)
        for at, cell in others.items():
            self._notes.pass_over("cell", (self._header and self._header[at]) or cell)
        return record

    def _column_named(self, names: set[str]) -> int:
        return next((at for at, key in self._keys.items() if key in names), _NO_COLUMN)

    def _titles(self, columns: list[int]) -> str:
        return " or ".join(
            excerpt(self._header[at]) if at in self._keys else str(at + 1) for at in columns
        )

    def _main_column(self, cells: list[tuple[int, str]]) -> int:
        totals: Counter[int] = Counter()
        for at, cell in cells:
            if weight := _weight(cell, self._size):
                totals[at] += weight**4  # One sure cell outweighs many lone moves.
        if len(totals) > 1:
            del totals[self._start_column]
        likely = [at for at, total in totals.items() if 2 * total > max(totals.values())]
        named = [at for at in totals if self._keys.get(at) in MAIN_NAMES]
        chosen = sorted(named if len(named) == 1 else likely)
        if len(chosen) != 1:
            raise InputError(
                f"the column to read could be {self._titles(chosen) or 'any'}; "
                "name just one `moves` or `position` in a header"
            )
        return chosen[0]

    def _with_side(self, text: str, others: dict[int, str]) -> str:
        """A position's text, completed by the cell for the side to move, which is then used up."""
        if not obf.is_bare_board(text):
            if _SIDE.fullmatch(tidy(others.get(self._side_column, ""))):  # The two must agree.
                return obf.with_side(text, tidy(others.pop(self._side_column)))
            return text
        columns = self._colors if self._side_column == _NO_COLUMN else [self._side_column]
        if len(columns) > 1:
            raise InvalidPositionError(
                f"the side to move could be column {self._titles(columns)}; "
                "name it `to_move` in a header"
            )
        side = tidy(others.pop(columns[0], "")) if columns else ""
        if not _SIDE.fullmatch(side):
            raise InvalidPositionError(
                "the side to move must be X or O, after the squares or in a column `to_move`"
                + (f", not {excerpt(side)}" if side else "")
            )
        if self._side_column == _NO_COLUMN:
            self._notes.remarks.add(f"took column {self._titles(columns)} as the side to move")
        return f"{text} {side}"

    def _parse_position(self, text: str, others: dict[int, str]) -> Record:
        record = plain.parse_line(text, self._notes, self._size)
        columns = [
            at for at in others if at == self._score_column or _MOVE_SCORE.match(tidy(others[at]))
        ]
        if record.game is not None or not columns:
            return record
        items = [tidy(others.pop(at)) for at in columns]
        for item in items:
            if not re.match(rf"[-+]?[0-9]|{MOVE}\s*+[:=]", item, FLAGS):
                raise InputError(f"the score {excerpt(item)} is not a number")
        # Through OBF, the scores in the position's own cell are held to the same checks.
        return obf.parse_scores(record.position, "; ".join([obf.write_scores(record), *items]))

    def _parse_game(self, text: str, others: dict[int, str]) -> Record:
        if not self._header and scan(others.get(self.column + 1, "")).moves:
            raise InputError("the moves run over several cells; put them in one")
        start: Start = self._size
        if self._start_column in others:
            board = tidy(others.pop(self._start_column))
            is_bare = obf.is_bare_board(board)
            start = obf.parse_position(self._with_side(board, others) if is_bare else board)
        elif self.size_column in others:
            start = transcript.usual_start(others[self.size_column], text, self._size)
        return transcript.parse_transcript(text, start, self._notes)

    def _tags(self, record: Record, others: dict[int, str]) -> dict[str, str]:
        """A tag for each cell that has a name, which is then used up."""
        named: dict[str, str] = {}
        for at, name in enumerate(self._tag_names):
            if name and name not in named and at in others:
                named[name] = others.pop(at)
        if not self._header and len(others) == 1 and "Name" not in record.as_game().tags:
            ((at, cell),) = others.items()
            if not cell.isdecimal():
                named["Name"] = others.pop(at)
        return named
