"""A board drawn on eight lines, with or without its coordinates, and the side to move."""

import re

from othello_env.errors import InvalidPositionError
from othello_env.formats.obf import DISC, SIDE

_FLAGS = re.IGNORECASE | re.ASCII
_GAP = r"[\s|,;()\[\]]*+"
_ROW = re.compile(rf"\s*+(?P<label>[1-8])?(?P<squares>(?:{_GAP}{DISC}){{6,}}+)", _FLAGS)
_EIGHT_SQUARES = re.compile(
    rf"\s*+[1-8]?(?P<squares>(?:{_GAP}{DISC}){{8}}){_GAP}(?:[1-8](?!\S)\s*+)?", _FLAGS
)
_COLUMNS = re.compile(_GAP + _GAP.join("abcdefgh") + _GAP, _FLAGS)
_BARE_BOARD = re.compile(rf"(?:\s*+{DISC}){{64}}\s*+", _FLAGS)
_TURN = re.compile(
    rf"(?:(?:side\s++)?(?:to\s++(?:move|play)|turn)\s*+:?\s*+)?"
    rf"(?P<turn>{SIDE}[\s;,]*+(?:(?:[-+%#]|\w++\s*+:).*)?)",
    _FLAGS,
)
_CAPTION = re.compile(r"(?:Black \d+, White \d+\. )?(Black|White) (?:to move|must pass)\.", _FLAGS)


def is_column_letters(text: str) -> bool:
    """Whether a line is the `a b c d e f g h` above or below a board."""
    return _COLUMNS.fullmatch(text) is not None


def is_row(text: str) -> bool:
    """Whether a line is meant as one row of a board, even with a square too many or too few."""
    row = _ROW.match(text)
    is_whole_board = len(re.findall(DISC, text[:64], _FLAGS)) > 32
    return row is not None and len(_squares(row)) <= 10 and not is_whole_board


def is_empty_row(text: str) -> bool:
    """Whether a line of dashes is a row of eight empty squares, and not a ruled line."""
    return re.fullmatch(rf"(?:{_GAP}[-_]){{8}}{_GAP}", text) is not None


def is_bare_board(text: str) -> bool:
    """Whether a line has all 64 squares, and leaves the side to move to another line."""
    return _BARE_BOARD.fullmatch(text) is not None


def turn_of(text: str) -> str | None:
    """The side to move and any scores after it, if that is what the line gives."""
    turn = _CAPTION.fullmatch(text) or _TURN.fullmatch(text)
    return turn[1] if turn else None


def join_rows(rows: list[str]) -> tuple[str, str]:
    """The 64 squares of eight rows, and whatever follows the last square."""
    if len(rows) != 8:
        raise InvalidPositionError(f"the board has {len(rows)} rows, not 8")
    squares = rest = ""
    for number, text in enumerate(rows, 1):
        row, eight = _ROW.match(text), _EIGHT_SQUARES.match(text)
        if row and row["label"] not in (None, str(number)):
            raise InvalidPositionError(
                f"row {number} is labelled {row['label']}: rows run from 1 at the top to 8"
            )
        rest = text[eight.end() :] if eight else text
        if eight is None or (rest and (number < 8 or turn_of(rest) is None)):
            count = len(_squares(row)) if row else 0
            fault = "text after its squares" if count == 8 else f"{count} squares, not 8"
            raise InvalidPositionError(f"row {number} of the board has {fault}")
        squares += _squares(eight)
    return squares, rest


def _squares(row: re.Match[str]) -> str:
    return re.sub(_GAP, "", row["squares"])
