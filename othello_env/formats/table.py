"""CSV and its kin, in which one column holds the transcripts or the positions."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from othello_env.formats import diagram, plain
from othello_env.formats.cells import DELIMITERS, Row, best_split, commented_out, split_cells
from othello_env.formats.columns import (
    MAX_COLUMNS,
    Layout,
    choose_layout,
    names_main_column,
    parse_row,
    weight,
)
from othello_env.formats.records import Entry, bad_entry
from othello_env.formats.source import Line, Lines, is_remark

_SAMPLE_ROWS = 20


def find_table(
    line: Line, titles: list[Line], remarks: list[Line], size: int
) -> tuple[str, Line | None] | None:
    """The delimiter and the header, if this line is a row of a table.

    The header is among the lines above it. One that looks like a comment must fit exactly.
    """
    marked = [(number, commented_out(text) or text) for number, text in remarks]
    unspaced = {number for number, text in remarks if commented_out(text) is None}

    def evidence(rows: list[Row]) -> tuple[int, Row | None]:
        *above, last = rows
        return _evidence(last.cells, above[: len(titles)], above[len(titles) :], unspaced, size)

    delimiter, rows = best_split([*titles, *marked, line], lambda rows: evidence(rows)[0])
    strength, header = evidence(rows)
    if not strength:
        return None
    return delimiter, header and [*titles, *marked][rows.index(header)]


def is_header(text: str) -> bool:
    """Whether a line names a column of moves or positions, whatever else it may look like."""
    return any(names_main_column(split_cells(text, delimiter)) for delimiter in DELIMITERS)


def entries(lines: Lines, delimiter: str, header: str | None) -> Iterator[Entry]:
    """Cut the lines below a table's header into rows."""
    names = [cell.strip() for cell in split_cells(header, delimiter)] if header else []
    rows = _rows(lines, delimiter)
    sample: list[tuple[Line, list[str] | None]] = []
    evidence: list[list[str]] = []
    for (number, text), cells in rows:
        sample.append(((number, text), cells))
        evidence += [cells] if cells and commented_out(text) is None else []
        if len(evidence) == _SAMPLE_ROWS:
            break
    layout = choose_layout(names, evidence, lines.size)
    for batch in (sample, rows):
        for (number, text), cells in batch:
            if cells is None:
                yield bad_entry(f"line {number}", "a quote is never closed, or a cell is too long")
            elif [cell.strip() for cell in cells] == names:
                continue  # Joined files repeat their header.
            elif not is_remark(text) or _is_marked_row(layout, text, cells):
                yield f"line {number}", partial(parse_row, layout, cells, lines.notes)
            elif len(cells) >= max(2, len(names)) or any(map(weight, cells[:MAX_COLUMNS])):
                lines.notes.pass_over("commented row", text.strip())


def _evidence(
    cells: list[str], titles: list[Row], remarks: list[Row], unspaced: set[int], size: int
) -> tuple[int, Row | None]:
    """How surely the cells are a table's row, from 0 to 5, and the header if there is one."""
    heft = max(map(weight, cells[:MAX_COLUMNS]), default=0)
    if len(cells) < 2 or not heft:
        return 0, None
    fitting = [row for row in titles if _could_be_header(row.cells, len(cells))]
    wide = [row for row in titles if row in fitting or len(row.cells) == len(cells)]
    if named := [row for row in wide if names_main_column(row.cells)]:
        return 5, named[-1]
    first = plain.tidy(cells[0])
    is_plain = plain.begins_record(first, size) and not diagram.is_bare_board(first)
    marked = [
        row
        for row in remarks
        if len(row.cells) == len(cells)
        and _could_be_header(row.cells, len(cells))
        and not any(weight(cell) > 1 for cell in row.cells[:MAX_COLUMNS])
    ]
    names = [row for row in marked if row.line in unspaced]
    if named := [row for row in (names if is_plain else marked) if names_main_column(row.cells)]:
        return 4, named[-1]
    if heft < 2:
        return 0, None
    if fitting:
        # The first that fits, so that a damaged first row is reported and not taken for it.
        return 3, next((row for row in fitting if len(row.cells) == len(cells)), fitting[-1])
    if names and not is_plain:
        return 2, names[0]
    return int(not plain.begins_record(first, size)), None


def _could_be_header(cells: list[str], width: int) -> bool:
    named = [cell for cell in cells if re.search(r"[^\W\d]", cell) or cell.strip() in ("#", "%")]
    return len(named) >= 2 and abs(len(cells) - width) <= 1


def _is_marked_row(layout: Layout, text: str, cells: list[str]) -> bool:
    """Whether a line that begins like a comment is a row, as for a player named `#4450`."""
    if len(cells) < 2 or commented_out(text) is not None:
        return False
    return layout.column > 0 or not weight(cells[0].lstrip(" #%/"))


def _rows(lines: Lines, delimiter: str) -> Iterator[tuple[Line, list[str] | None]]:
    """Each row with its first line. A quoted cell may run over several lines."""
    for number, text in lines:
        if not text.strip().strip(f' "-=:`{delimiter}'):
            continue
        taken = [(number, text)]
        try:
            texts = _continued(taken, lines)
            yield taken[0], next(csv.reader(texts, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            lines.put_back(taken[1:])
            yield taken[0], split_cells(text, delimiter) if is_remark(text) else None


def _continued(taken: list[Line], lines: Lines) -> Iterator[str]:
    yield taken[0][1] + "\n"
    for line in islice(lines, 100 if commented_out(taken[0][1]) is None else 0):
        taken.append(line)
        # A stray quote must not swallow the games below it.
        if re.search(r"(?:[a-h][1-8]){4}", line[1].partition('"')[0], re.IGNORECASE):
            break
        yield line[1] + "\n"
    raise csv.Error
