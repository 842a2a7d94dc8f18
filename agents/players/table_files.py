"""A user's table of square weights, as a spreadsheet or an editor saves it.

Row 1 is on top. Titles, notes, column letters and row numbers may surround the table.
"""

import re
import statistics
import unicodedata
from decimal import Decimal
from pathlib import Path

from agents.players.tables import SquareWeights, scaled
from othello_env.errors import InputError, excerpt
from othello_env.formats.cells import DELIMITERS, Row, best_split, commented_out
from othello_env.formats.source import Line, Lines, is_remark, unpacked
from othello_env.game.squares import SIZES

MAX_CHARACTERS = 50_000
_MAX_MARKED = 100
_NUMBER = re.compile(r"[-+]?([0-9]++[.,]?[0-9]*+|[.,][0-9]++)([eE][-+]?[0-9]{1,3})?")
_DASHES = str.maketrans(dict.fromkeys("\u2212\u2013\u2010\u2011", "-"))
# This could be read either way; any other grouping of digits is certain.
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([ '.,])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_LETTERS = {size: list("abcdefgh"[:size]) for size in SIZES}
_NUMBERINGS = {size: [[str(first + i) for i in range(size)] for first in (1, 0)] for size in SIZES}
# A title may hold a number or two; a row with a mistake in it still holds this many.
_SEVERAL = {4: 3, 6: 4, 8: 4}


def read_table(path: Path) -> SquareWeights:
    """The table's weights, scaled by a power of ten to whole numbers."""
    try:
        with path.open("rb") as file:
            lines, marked = _content(Lines(unpacked(file)))
        return scaled(_numbers(_table(lines, marked)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _content(lines: Lines) -> tuple[list[Line], list[Line]]:
    """The lines without their brackets and notes: ordinary ones, and those like comments."""
    kept: list[Line] = []
    marked: list[Line] = []
    size = 0
    for number, text in lines:
        plain = re.sub(r"(?<=\S)\s++#\s.*", "", commented_out(text) or text)
        plain = re.sub(r"[\[\]{}]", " ", unicodedata.normalize("NFKC", plain).translate(_DASHES))
        if not is_remark(text):
            kept.append((number, plain))
            size += len(text) + 1
        elif len(marked) < _MAX_MARKED and len(text) < 1000 and _could_be_row(text):
            marked.append((number, plain))
        if size > MAX_CHARACTERS:
            raise InputError(
                f"by line {number} it is over the limit of {MAX_CHARACTERS:,} characters"
            )
    return kept, marked


def _could_be_row(remark: str) -> bool:
    """Whether a comment may be the column letters, or a row with a label such as `#1`."""
    words = re.findall(r"\w+", remark.lower())
    is_lettered = any(sorted(words[-size:]) == _LETTERS[size] for size in SIZES)
    return is_lettered or (len(words) > min(SIZES) and commented_out(remark) is None)


def _table(lines: list[Line], marked: list[Line]) -> list[Row]:
    """As many rows as each has cells, from a1."""
    _, split = best_split(sorted(lines + marked), _merit, DELIMITERS + " ")
    everything = list(map(_tidy, split))
    ordinary = [row for row in everything if row.line not in dict(marked)]
    size = _size(everything, ordinary)
    several = _SEVERAL[size]
    if sum(_count(row) >= several for row in ordinary) >= size:
        everything = [row for row in everything if row in ordinary or _is_header(row, size)]
    rows = [row for row in everything if _count(row) >= several]
    if len(rows) == size + 1 and rows[0].cells[-size:] in _NUMBERINGS[size]:
        del rows[0]
    if len(rows) != size:
        where = f", on lines {rows[0].line} to {rows[-1].line}" if rows else ""
        raise InputError(
            f"expected {size} rows of {size} numbers, and found {len(rows)} rows{where}"
        )
    above = (row for row in reversed(everything) if row.line < rows[0].line)
    letters = set(_LETTERS[size])
    header = next((row for row in above if len(letters & set(_lowered(row))) >= several), None)
    columns = _unlettered_columns(rows) if header is None else _lettered_columns(header, rows)
    for column in range(max(len(row.cells) for row in rows)):
        if column not in columns and _numbers_the_rows(rows, column):
            rows.sort(key=lambda row: _cell(row, column))
    return [Row(row.line, [_cell(row, column) for column in columns]) for row in rows]


def _size(everything: list[Row], ordinary: list[Row]) -> int:
    """The size that was meant, even with rows missing: by the letters, or else a row's length."""
    if sum(_count(row) >= _SEVERAL[8] for row in ordinary) >= 8:
        return 8
    for size in sorted(SIZES, reverse=True):
        if any(set(_lowered(row)) >= set(_LETTERS[size][: max(size - 1, 4)]) for row in ordinary):
            return size
    for rows in (ordinary, everything):
        counts = [count for count in map(_count, rows) if count >= _SEVERAL[4]]
        if len(counts) >= 4 or (counts and rows is everything):
            # The length is odd if rows have their own numbers, or lack a column.
            length = statistics.median_high(counts)
            return min(max((length + (len(counts) == length + 1)) // 2 * 2, 4), 8)
    return 8


def _is_header(row: Row, size: int) -> bool:
    return len(row.cells) <= size + 1 and sorted(_lowered(row)[-size:]) == _LETTERS[size]


def _lettered_columns(header: Row, rows: list[Row]) -> list[int]:
    names, letters = _lowered(header), _LETTERS[len(rows)]
    for letter in letters:
        if names.count(letter) != 1:
            raise InputError(f"line {header.line} must name column {letter} once")
    # Where spaces part the cells, the header has none above the row numbers.
    is_numbered = _numbers_the_rows(rows, 0) and len(rows[0].cells) > len(rows)
    return [names.index(letter) + int(names[0] in letters and is_numbered) for letter in letters]


def _unlettered_columns(rows: list[Row]) -> list[int]:
    size = len(rows)
    first = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    if _numbers_the_rows(rows, first) and max(len(row.cells) for row in rows) > first + size:
        first += 1
    for line, cells in rows:
        if len(cells) != first + size:
            raise InputError(
                f"line {line} has {len(cells) - first} cells, and a row needs {size} numbers"
            )
    return list(range(first, first + size))


def _numbers_the_rows(rows: list[Row], column: int) -> bool:
    return sorted(_cell(row, column).removesuffix(".0") for row in rows) in _NUMBERINGS[len(rows)]


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _lowered(row: Row) -> list[str]:
    return [cell.lower() for cell in row.cells]


def _merit(rows: list[Row]) -> int:
    return sum(min(_count(_tidy(row)), 8) for row in rows)


def _tidy(row: Row) -> Row:
    cells = [_plain_number(cell.strip().strip("'\"")) for cell in row.cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(row.line, cells)


def _plain_number(cell: str) -> str:
    # An accountant's (20) and 20- are both -20.
    cell = re.sub(r"^\(([0-9].*)\)$|^([0-9].*)-$", r"-\1\2", cell)
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped and not _THOUSANDS.fullmatch(cell) else cell


def _count(row: Row) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in row.cells)


def _numbers(rows: list[Row]) -> list[Decimal]:
    cells = [
        (line, letter, cell)
        for line, row in rows
        for letter, cell in zip(_LETTERS[len(rows)], row, strict=True)
    ]
    # A mark is known to be the decimal one if it stands anywhere that a thousands mark cannot.
    marks = {
        mark
        for *_, cell in cells
        if not _THOUSANDS.fullmatch(cell)
        for mark in ".,"
        if mark in cell
    }
    if not marks and all("." in cell for *_, cell in cells):
        marks = {"."}
    for line, letter, cell in cells:
        place = f"line {line}, column {letter}"
        if not _NUMBER.fullmatch(cell):
            raise InputError(
                f"{place}: {excerpt(cell) if cell else 'an empty cell'} is not a number"
            )
        if _THOUSANDS.fullmatch(cell) and {cell[-4]} != marks:
            raise InputError(
                f"{place}: {cell} could be thousands or a fraction; "
                "save the table with no thousands separators, and give a fraction a fourth decimal"
            )
    return [Decimal(cell.replace(",", ".")) for *_, cell in cells]
