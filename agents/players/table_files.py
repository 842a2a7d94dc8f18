"""A user's table of square weights, as a spreadsheet or an editor saves it.

Row 1 is on top. Titles, notes, column letters and row numbers may surround the table.
"""

import re
from decimal import Decimal
from pathlib import Path

from agents.players.tables import SquareWeights, scaled
from othello_env.errors import InputError, excerpt
from othello_env.formats.grid import DELIMITERS, LETTERS, Row, find_grid, split_cells
from othello_env.formats.source import Line, Lines, commented_out, is_remark, tidy, unpacked
from othello_env.game.squares import SIZES

MAX_CHARACTERS = 50_000
_MAX_COMMENTS = 100
_NUMBER = re.compile(r"[-+]?([0-9]++[.,]?[0-9]*+|[.,][0-9]++)([eE][-+]?[0-9]{1,3})?")
# This could be read either way; any other grouping of digits is certain.
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([ '.,])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")


def read_table(path: Path) -> SquareWeights:
    """The table's weights, scaled by a power of ten to whole numbers."""
    try:
        with path.open("rb") as file:
            lines, marked = _content(Lines(unpacked(file)))
        try:
            rows = _grid(lines)
        except InputError:
            if not marked:
                raise
            rows = _grid(sorted(lines + marked))  # They were rows, with labels such as `#1`.
        return scaled(_numbers(rows))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _content(lines: Lines) -> tuple[list[Line], list[Line]]:
    """The lines without their brackets and notes, and apart from them comments that may be rows."""
    kept: list[Line] = []
    marked: list[Line] = []
    size = 0
    for number, text in lines:
        plain = re.sub(r"(?<=\S)\s++#\s.*", "", commented_out(text) or text)
        plain = re.sub(r"[\[\]{}]", " ", plain)
        words = re.findall(r"\w+", text.lower())
        is_header = any(sorted(words[-each:]) == list(LETTERS[:each]) for each in SIZES)
        if not is_remark(text) or is_header:
            kept.append((number, plain))
            size += len(text) + 1
        elif len(marked) < _MAX_COMMENTS and len(words) > min(SIZES) and not commented_out(text):
            marked.append((number, plain))
        if size > MAX_CHARACTERS:
            raise InputError(
                f"by line {number} it is over the limit of {MAX_CHARACTERS:,} characters"
            )
    return kept, marked


def _grid(lines: list[Line]) -> list[Row]:
    """The grid under the delimiter that gives the most numbers."""

    def numbers_in(rows: list[Row]) -> int:
        return sum(min(len(list(filter(_NUMBER.fullmatch, row.cells))), 8) for row in rows)

    splits = ([_row(line, delimiter) for line in lines] for delimiter in DELIMITERS + " ")
    return find_grid(max(splits, key=numbers_in), _NUMBER.fullmatch, "numbers")


def _row(line: Line, delimiter: str) -> Row:
    cells = [_plain_number(tidy(cell).strip("'\"")) for cell in split_cells(line[1], delimiter)]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line[0], cells)


def _plain_number(cell: str) -> str:
    # An accountant's (20) and 20- are both -20.
    cell = re.sub(r"^\(([0-9].*)\)$|^([0-9].*)-$", r"-\1\2", cell)
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped and not _THOUSANDS.fullmatch(cell) else cell


def _numbers(rows: list[Row]) -> list[Decimal]:
    cells = [cell for row in rows for cell in row.cells]
    # A mark is known to be the decimal one if it stands anywhere that a thousands mark cannot.
    marks = set("".join(cell for cell in cells if not _THOUSANDS.fullmatch(cell))) & set(".,")
    if not marks and all("." in cell for cell in cells):
        marks = {"."}
    for row in rows:
        for letter, cell in zip(LETTERS, row.cells, strict=False):
            place = f"line {row.line}, column {letter}"
            if not _NUMBER.fullmatch(cell):
                found = excerpt(cell) if cell else "an empty cell"
                raise InputError(f"{place}: {found} is not a number")
            if _THOUSANDS.fullmatch(cell) and {cell[-4]} != marks:
                raise InputError(
                    f"{place}: {cell} could be thousands or a fraction; save the table with no "
                    "thousands separators, and give a fraction a fourth decimal"
                )
    return [Decimal(cell.replace(",", ".")) for cell in cells]
