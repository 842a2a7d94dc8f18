"""Lines cut into cells, for tables of games and of weights alike."""

import csv
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from othello_env.formats.source import Line

DELIMITERS = "\t;,|"
_MARK_AND_SPACE = re.compile(r"\s*+(?:#++|%++|//++) ++(?=[^\s,;|])")


class Row(NamedTuple):
    """A line's number and its cells."""

    line: int
    cells: list[str]


def split_cells(text: str, delimiter: str) -> list[str]:
    """The cells of one line. A space as the delimiter stands for any run of white space."""
    if delimiter == " ":
        return text.split()
    if text.count('"') % 2:  # A quote left open must not hide the columns.
        text = text.replace('"', "")
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def commented_out(text: str) -> str | None:
    """The text after a comment's mark and a space.

    Only with that space is a line of a table sure to be a comment: `#4450` may be a name.
    """
    mark = _MARK_AND_SPACE.match(text)
    return text[mark.end() :] if mark else None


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
