"""A user's 8x8 table of square weights, as a spreadsheet or an editor saves it.

Row 1 is on top. Titles, notes, column letters and row numbers may surround the table.
"""

import re
import unicodedata
from decimal import Decimal
from pathlib import Path

from agents.players.tables import SquareWeights, scaled
from othello_env.errors import InputError, excerpt
from othello_env.formats.cells import DELIMITERS, Row, best_split, commented_out
from othello_env.formats.source import Line, Lines, is_remark, unpacked

MAX_CHARACTERS = 50_000
_MAX_MARKED = 100
_NUMBER = re.compile(r"[-+]?([0-9]++[.,]?[0-9]*+|[.,][0-9]++)([eE][-+]?[0-9]{1,3})?")
_DASHES = str.maketrans(dict.fromkeys("\u2212\u2013\u2010\u2011", "-"))
# This could be read either way; any other grouping of digits is certain.
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([ '.,])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_LETTERS = list("abcdefgh")
_NUMBERINGS = ([str(i) for i in range(1, 9)], [str(i) for i in range(8)])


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
    return sorted(words[-8:]) == _LETTERS or (len(words) > 8 and commented_out(remark) is None)


def _table(lines: list[Line], marked: list[Line]) -> list[Row]:
    """Eight rows of eight cells, from a1."""
    _, split = best_split(sorted(lines + marked), _merit, DELIMITERS + " ")
    everything = list(map(_tidy, split))
    ordinary = [row for row in everything if row.line not in dict(marked)]
    is_whole = sum(_count(row) >= 4 for row in ordinary) >= 8
    everything = [row for row in everything if row in ordinary or _is_header(row) or not is_whole]
    # A title may hold a number or two; a row with a mistake in it still holds several.
    rows = [row for row in everything if _count(row) >= 4]
    if len(rows) == 9 and rows[0].cells[-8:] in _NUMBERINGS:
        del rows[0]
    if len(rows) != 8:
        where = f", on lines {rows[0].line} to {rows[-1].line}" if rows else ""
        raise InputError(f"expected 8 rows of 8 numbers, and found {len(rows)} rows{where}")
    above = (row for row in reversed(everything) if row.line < rows[0].line)
    header = next((row for row in above if len(set(_lowered(row)) & set(_LETTERS)) >= 4), None)
    columns = _unlettered_columns(rows) if header is None else _lettered_columns(header, rows)
    for column in range(max(len(row.cells) for row in rows)):
        if column not in columns and _numbers_the_rows(rows, column):
            rows.sort(key=lambda row: _cell(row, column))
    return [Row(row.line, [_cell(row, column) for column in columns]) for row in rows]


def _is_header(row: Row) -> bool:
    return len(row.cells) <= 9 and sorted(_lowered(row)[-8:]) == _LETTERS


def _lettered_columns(header: Row, rows: list[Row]) -> list[int]:
    names = _lowered(header)
    for letter in _LETTERS:
        if names.count(letter) != 1:
            raise InputError(f"line {header.line} must name column {letter} once")
    # Where spaces part the cells, the header has none above the row numbers.
    shift = int(names[0] in _LETTERS and _numbers_the_rows(rows, 0) and len(rows[0].cells) > 8)
    return [names.index(letter) + shift for letter in _LETTERS]


def _unlettered_columns(rows: list[Row]) -> list[int]:
    first = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    if _numbers_the_rows(rows, first) and max(len(row.cells) for row in rows) > first + 8:
        first += 1
    for line, cells in rows:
        if len(cells) != first + 8:
            raise InputError(
                f"line {line} has {len(cells) - first} cells, and a row needs 8 numbers"
            )
    return list(range(first, first + 8))


def _numbers_the_rows(rows: list[Row], column: int) -> bool:
    return sorted(_cell(row, column).removesuffix(".0") for row in rows) in _NUMBERINGS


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
        for letter, cell in zip(_LETTERS, row, strict=True)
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
