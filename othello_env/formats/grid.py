"""The one grid finder, for drawn boards, grids of move numbers and tables of weights."""

import csv
import statistics
from collections.abc import Callable
from typing import NamedTuple

from othello_env.errors import InputError
from othello_env.game.squares import SIZES

DELIMITERS = "\t;,|"
LETTERS = "abcdefgh"


class Row(NamedTuple):
    """A line's number and its cells."""

    line: int
    cells: list[str]

    def at(self, column: int) -> str:
        """A cell, which is empty if the row has none there."""
        return self.cells[column] if 0 <= column < len(self.cells) else ""


def split_cells(text: str, delimiter: str) -> list[str]:
    """The cells of one row. A space as the delimiter stands for any run of white space."""
    if delimiter == " ":
        return text.split()
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # A cell is over its limit.
        return [text]
    return [cell.strip() for cell in cells]


def find_grid(rows: list[Row], is_value: Callable[[str], object], noun: str) -> list[Row]:
    """The square of values among some rows, from a1, without the labels and notes around it.

    Column letters and row numbers decide the order where they are given.
    """
    counts = [sum(bool(is_value(cell)) for cell in row.cells) for row in rows]
    size = _size(rows, counts)
    # A title may hold a value or two; a row with a mistake in it still holds this many.
    several = min(size - 1, 4)
    body = [row for row, count in zip(rows, counts, strict=True) if count >= several]
    if len(body) == size + 1 and body[0].cells[-size:] in _numberings(size):
        del body[0]
    if len(body) != size:
        where = f", on lines {body[0].line} to {body[-1].line}" if body else ""
        raise InputError(
            f"expected {size} rows of {size} {noun}, and found {len(body)} rows{where}"
        )
    headers = [row for row in rows if row.line < body[0].line and len(_letters(row)) >= several]
    columns = _lettered_columns(headers[-1], body) if headers else _plain_columns(body, noun)
    for column in range(max(len(row.cells) for row in body)):
        if column not in columns and _numbers_the_rows(body, column):
            body = sorted(body, key=lambda row: row.at(column))
    return [Row(row.line, [row.at(column) for column in columns]) for row in body]


def _size(rows: list[Row], counts: list[int]) -> int:
    """The size that was meant, even with rows missing: by the letters, or else a row's length."""
    if sum(count >= 4 for count in counts) >= 8:
        return 8
    for size in sorted(SIZES, reverse=True):
        if any(_letters(row) >= set(LETTERS[: max(size - 1, 4)]) for row in rows):
            return size
    lengths = [count for count in counts if count >= 3] or [8]
    length = statistics.median_high(lengths)
    # The length is odd if the rows lack a column, or have their own numbers.
    if len(lengths) == length + 1:
        length += 1
    return min(max(length - length % 2, 4), 8)


def _letters(row: Row) -> set[str]:
    return {cell.lower() for cell in row.cells} & set(LETTERS)


def _numberings(size: int) -> list[list[str]]:
    return [[str(first + index) for index in range(size)] for first in (0, 1)]


def _numbers_the_rows(rows: list[Row], column: int) -> bool:
    return sorted(row.at(column).removesuffix(".0") for row in rows) in _numberings(len(rows))


def _lettered_columns(header: Row, rows: list[Row]) -> list[int]:
    names, letters = [cell.lower() for cell in header.cells], list(LETTERS[: len(rows)])
    for letter in letters:
        if names.count(letter) != 1:
            raise InputError(f"line {header.line} must name column {letter} once")
    # Where spaces separate the cells, the header has none above the row numbers.
    if names[0] in letters and _numbers_the_rows(rows, 0) and len(rows[0].cells) > len(rows):
        names.insert(0, "")
    return [names.index(letter) for letter in letters]


def _plain_columns(rows: list[Row], noun: str) -> list[int]:
    size = len(rows)
    first = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    if _numbers_the_rows(rows, first) and max(len(row.cells) for row in rows) > first + size:
        first += 1
    for line, cells in rows:
        if len(cells) != first + size:
            found = len(cells) - first
            raise InputError(f"line {line} has {found} cells, and a row needs {size} {noun}")
    return list(range(first, first + size))
