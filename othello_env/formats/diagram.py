"""A board drawn on eight lines, with or without its coordinates, and the side to move."""

import re

from othello_env.errors import InvalidPositionError
from othello_env.formats.obf import DISC, SIDE

_FLAGS = re.IGNORECASE | re.ASCII
_ROW = re.compile(rf"\s*+(?P<label>[1-8])?(?P<squares>(?:[\s|,;]*+{DISC}){{6,}}+)", _FLAGS)
_ROW_END = re.compile(r"[\s|,;]*+(?:[1-8](?!\S))?\s*+")
_EIGHT_SQUARES = re.compile(rf"\s*+[1-8]?(?:[\s|,;]*+{DISC}){{8}}", _FLAGS)
_COLUMNS = re.compile(r"[\s|,;]*+" + r"[\s|,;]*+".join("abcdefgh") + r"[\s|,;]*+", _FLAGS)
_TURN = re.compile(rf"\s*+(?:(?:side\s+)?(?:to\s+(?:move|play)|turn)\s*+:?\s*+)?(?={SIDE})", _FLAGS)
_BARE_BOARD = re.compile(rf"(?:\s*+{DISC}){{64}}\s*+", _FLAGS)


def is_column_letters(text: str) -> bool:
    """Whether a line is the `a b c d e f g h` above or below a board."""
    return _COLUMNS.fullmatch(text) is not None


def is_row(text: str) -> bool:
    """Whether a line is meant as one row of a board, even with a square too many or too few."""
    row = _ROW.match(text)
    return row is not None and len(_squares(row["squares"])) <= 10


def is_bare_board(text: str) -> bool:
    """Whether a line has all 64 squares, and leaves the side to move to another line."""
    return _BARE_BOARD.fullmatch(text) is not None


def turn_of(text: str) -> str | None:
    """The line from its side to move onwards, if it begins by naming one."""
    turn = _TURN.match(text)
    if turn is None or not re.match(r"\s*+(?:[;,:(%#]|$)", text[_side_end(text, turn.end()) :]):
        return None
    return text[turn.end() :]


def join_rows(rows: list[str]) -> tuple[str, str]:
    """The 64 squares of eight rows, and whatever follows the last square."""
    if len(rows) != 8:
        raise InvalidPositionError(f"the board has {len(rows)} rows, not 8")
    squares = rest = ""
    for number, text in enumerate(rows, 1):
        row, eight = _ROW.match(text), _EIGHT_SQUARES.match(text)
        assert row is not None
        if row["label"] not in (None, str(number)):
            raise InvalidPositionError(
                f"row {number} is labelled {row['label']}: rows run from 1 at the top to 8"
            )
        rest = text[eight.end() :] if eight else text
        rest = rest[_skip(_ROW_END, rest) :]
        if eight is None or (rest and (number < 8 or turn_of(rest) is None)):
            count = len(_squares(row["squares"]))
            fault = "text after its squares" if count == 8 else f"{count} squares, not 8"
            raise InvalidPositionError(f"row {number} of the board has {fault}")
        squares += _squares(eight[0])
    return squares, rest


def _squares(text: str) -> str:
    return re.sub(r"[\s|,;\d]", "", text)


def _side_end(text: str, offset: int) -> int:
    return offset + _skip(re.compile(SIDE, _FLAGS), text[offset:])


def _skip(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0
