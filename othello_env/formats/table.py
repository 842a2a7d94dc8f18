"""CSV and its kin, in which one column holds the transcripts or the positions."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from othello_env.errors import InputError, excerpt
from othello_env.formats import diagram, obf, plain, transcript
from othello_env.formats.cells import DELIMITERS, MAX_COLUMNS, Row, best_split, split_cells
from othello_env.formats.records import Entry, Record, bad_entry
from othello_env.formats.replay import START
from othello_env.formats.source import Line, Lines, is_remark

_SAMPLE_ROWS = 20
_MAIN_NAMES = {"moves", "gamemoves", "movelist", "transcript", "position", "board"}
_START_NAMES = {"start", "startposition", "initialposition"}
_TAG_OF = {name.lower(): name for name in ("Black", "White", "Event", "Site", "Date", "Result")}
_TAG_OF |= {"blackplayer": "Black", "whiteplayer": "White", "tournament": "Event"}


@dataclass(frozen=True)
class _Layout:
    header: list[str]
    column: int
    start: int | None
    score: int | None
    tags: list[str]  # each column's tag, or nothing


def find_table(line: Line, above: list[Line]) -> tuple[str, Line | None] | None:
    """The delimiter and the header line, if this line is the first row of a table."""
    delimiter, rows = best_split([*above, line], lambda rows: _evidence(rows)[0])
    strength, header = _evidence(rows)
    return (delimiter, header and above[rows.index(header)]) if strength else None


def _evidence(rows: list[Row]) -> tuple[int, Row | None]:
    """How surely the last row is a table's first, from 0 to 3, and its header among the others."""
    *above, (_, cells) = rows
    weight = max(map(_weight, cells), default=0)
    if len(cells) < 2 or not weight:
        return 0, None
    fitting = [row for row in above if _could_be_header(row.cells, len(cells))]
    if named := [row for row in fitting if _names_main_column(row.cells)]:
        return 3, named[-1]
    if weight > 1 and fitting:
        # The first that fits, so that a damaged first row is reported and not taken for it.
        return 2, next((row for row in fitting if len(row.cells) == len(cells)), fitting[-1])
    return int(weight > 1 and not plain.begins_record(plain.tidy(cells[0]))), None


def is_header(text: str) -> bool:
    """Whether a line names a column of moves or positions, whatever else it may look like."""
    return any(_names_main_column(split_cells(text, delimiter)) for delimiter in DELIMITERS)


def entries(lines: Lines, delimiter: str, has_header: bool) -> Iterator[Entry]:
    """Cut a table into its rows."""
    rows = _rows(lines, delimiter)
    header = [cell.strip() for cell in next(rows)[1] or ()] if has_header else []
    sample = list(islice(rows, _SAMPLE_ROWS))
    layout = _choose_layout(header, [cells for _, cells in sample if cells])
    for batch in (sample, rows):
        for number, cells in batch:
            if cells is None:
                yield bad_entry(f"line {number}", "a quote is never closed, or a cell is too long")
            elif [cell.strip() for cell in cells] != header:  # Joined files repeat their header.
                yield f"line {number}", partial(_parse_row, layout, cells)


def _rows(lines: Lines, delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row with its first line's number. A quoted cell may run over several lines."""
    for number, text in lines:
        if is_remark(text) or not text.strip(f' "-={delimiter}'):
            continue
        taken = [(number, text)]
        try:
            texts = _continued(taken, lines)
            yield number, next(csv.reader(texts, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            lines.put_back(taken[1:])
            yield number, None


def _continued(taken: list[Line], lines: Lines) -> Iterator[str]:
    yield taken[0][1] + "\n"
    for line in islice(lines, 100):
        taken.append(line)
        # A stray quote must not swallow the games below it.
        if re.search(r"(?:[a-h][1-8]){4}", line[1].partition('"')[0], re.IGNORECASE):
            break
        yield line[1] + "\n"
    raise csv.Error


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", plain.tidy(name).lower())


def _names_main_column(cells: list[str]) -> bool:
    return any(_key(cell) in _MAIN_NAMES for cell in cells)


def _could_be_header(cells: list[str], width: int) -> bool:
    named = [cell for cell in cells if re.search(r"[^\W\d]", cell)]
    return len(named) >= 2 and abs(len(cells) - width) <= 1


def _weight(cell: str) -> int:
    """0 for other text, 1 for a cell that might be a lone move, 2 for a transcript or position."""
    text = plain.tidy(cell)
    if obf.looks_like_position(text) and len(text) >= 15:
        return 2
    if not transcript.looks_like_transcript(text):
        return 0
    if transcript.count_moves(text) > 1 or re.search(r"(?i)(?:[a-h][1-8]){2}", text):
        return 2
    return transcript.count_moves(text)


def _choose_layout(header: list[str], sample: list[list[str]]) -> _Layout:
    keys = [_key(name) for name in header]
    start = next((index for index, key in enumerate(keys) if key in _START_NAMES), None)
    totals: dict[int, int] = {}
    for cells in sample:
        for index, cell in enumerate(cells[:MAX_COLUMNS]):
            if weight := _weight(cell):
                totals[index] = totals.get(index, 0) + weight**4
    if len(totals) > 1 and start is not None:
        totals.pop(start, None)
    likely = [index for index, total in totals.items() if 2 * total > max(totals.values())]
    named = [index for index in totals if index < len(keys) and keys[index] in _MAIN_NAMES]
    chosen = sorted(named if len(named) == 1 else likely)
    if len(chosen) != 1:
        names = [
            excerpt(header[index]) if index < len(header) else str(index + 1) for index in chosen
        ]
        raise InputError(
            f"the column to read could be {' or '.join(names) or 'any'}; "
            "name just one `moves` or `position` in a header"
        )
    column = chosen[0]
    tags = [
        "" if index in (column, start) else _TAG_OF.get(key, name)
        for index, (key, name) in enumerate(zip(keys, header, strict=True))
    ]
    score = next((index for index, key in enumerate(keys) if key == "score" and tags[index]), None)
    return _Layout(header, column, None if start == column else start, score, tags)


def _cell(cells: list[str], index: int | None) -> str:
    return "" if index is None or index >= len(cells) else plain.tidy(cells[index])


def _parse_row(layout: _Layout, cells: list[str]) -> Record:
    text = _cell(cells, layout.column)
    if not text:
        raise InputError(f"column {layout.column + 1} has no moves or position")
    if layout.header and any(cell.strip() for cell in cells[len(layout.header) :]):
        raise InputError(f"the row has {len(cells)} cells and the header {len(layout.header)}")
    after = _cell(cells, layout.column + 1)
    if not layout.header and transcript.count_moves(after):
        raise InputError("the moves run over several cells; put them in one")
    if obf.looks_like_position(text):
        record = plain.parse_line(f"{text} {after}" if diagram.is_bare_board(text) else text)
        score = _cell(cells, layout.score)
        if not score or record.game or record.move_scores:
            return record
        return _with_score(record, score)
    start = _cell(cells, layout.start)
    named = zip(layout.tags, map(str.strip, cells), strict=False)
    tags = {tag: value for tag, value in named if tag and value}
    return transcript.parse_transcript(text, obf.parse_position(start) if start else START, tags)


def _with_score(record: Record, cell: str) -> Record:
    if not re.match(r"[-+]?[0-9]|\w+\s*:", cell):
        raise InputError(f"the score {excerpt(cell)} is not a number")
    return obf.parse_scores(record.position, cell)
