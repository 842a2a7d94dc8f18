"""Lines cut into cells, for tables of games and of weights alike."""

import csv
from collections.abc import Callable, Sequence
from typing import NamedTuple

from othello_env.formats.source import Line

DELIMITERS = "\t;,|"
MAX_COLUMNS = 1000


class Row(NamedTuple):
    """A line's number and its cells."""

    line: int
    cells: list[str]


def split_cells(text: str, delimiter: str) -> list[str]:
    """The cells of one line. A space as the delimiter stands for any run of white space."""
    if delimiter == " ":
        return text.split()[:MAX_COLUMNS]
    if text.count('"') % 2:  # A quote left open must not hide the columns.
        text = text.replace('"', "")
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return cells[:MAX_COLUMNS]


def best_split(
    lines: Sequence[Line], merit: Callable[[list[Row]], int], delimiters: str = DELIMITERS
) -> tuple[str, list[Row]]:
    """The first delimiter whose rows have the most merit, and those rows.

    `csv.Sniffer` goes by the shape of the lines, and so is misled by titles and decimal commas.
    """
    splits = (
        (mark, [Row(number, split_cells(text, mark)) for number, text in lines])
        for mark in delimiters
    )
    return max(splits, key=lambda split: merit(split[1]))
