"""A board drawn a row to a line, with its coordinates, side panel, captions and side to move."""

import math
import re
from dataclasses import dataclass, field

from othello_env.errors import InvalidPositionError
from othello_env.formats.notes import Notes
from othello_env.formats.obf import DISC, SIDE, SMALL_BOARD, is_black
from othello_env.game.squares import SIZES

_FLAGS = re.IGNORECASE | re.ASCII
GAP = r"[\s|,;()\[\]]*+"
_ROW = re.compile(rf"\s*+(?P<label>[1-8])?(?P<squares>(?:{GAP}{DISC}){{3,}}+)", _FLAGS)
_WHOLE_ROW = {
    size: re.compile(
        rf"\s*+[1-8]?(?P<squares>(?:{GAP}{DISC}){{{size}}}){GAP}(?:[1-8](?!\S)\s*+)?", _FLAGS
    )
    for size in range(3, 9)
}
_RECORD = re.compile(rf"[a-h][1-8]|{DISC}{{8}}", _FLAGS)
_MORE_SQUARES = re.compile(rf"{DISC}++(?![^\s|,;()\[\]])", _FLAGS)
_COLUMNS = re.compile(rf"{GAP}{GAP.join('abcdefgh')}(?:{GAP}|[|\s]\s++(.*))", _FLAGS)
_BARE_BOARD = re.compile(rf"(?:\s*+{DISC}){{64}}\s*+|\s*+{SMALL_BOARD}\s*+", _FLAGS)
_TURN = re.compile(
    rf"(?:(?:side\s++)?(?:to\s++(?:move|play)|turn)\s*+:?\s*+)?"
    rf"(?P<turn>{SIDE}[\s;,]*+(?:(?:[-+]\d|[%#]|(?:\w++|--)\s*+:).*)?)",
    _FLAGS,
)
_OWN_CAPTION = re.compile(
    r"(?:Black \d+, White \d+\. )?(Black|White) (?:to move|must pass)\.", _FLAGS
)
_LETTER = r"(?:\s*+\(([XOBW*])\))?"
_CLAUSE_END = r"(?!\W*+[a-h][1-8])(?=[\s:]*+$|[.,;!)\t]|\s\s)"
# Words around it can turn the sense, as in `Not Black to move` and `Black's move was f5`.
_TURN_IN_WORDS = re.compile(
    rf"(?<!\w)(?<![a-z] )(?:it(?: i|['\u2019])s )?(black|white|[XO*]){_LETTER}"
    rf"(?:\s++to\s++(?:move|play)\b{_LETTER}|['\u2019]s\s++(?:turn|move){_LETTER}{_CLAUSE_END})",
    _FLAGS,
)


@dataclass
class Drawing:
    """The lines of one board. `turn` is a line that gives the side to move, and any scores."""

    rows: list[str] = field(default_factory=list)
    panel: list[str] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    turn: str | None = None
    has_header: bool = False
    size: int = 8

    def add(self, text: str) -> bool:
        """Take a line if it is the board's next one, and say whether it was."""
        if is_small_board(text):
            if self.rows:
                return False
            self.rows = text.split("\n")
            self.size = max((4, 6), key=[*map(small_row_width, self.rows)].count)
        elif beside := beside_column_letters(text):
            # Letters after a board that had none above it begin the next board.
            if self.has_header != bool(self.rows):
                return False
            self.panel.append(beside)
            self.has_header = not self.rows
        elif not self.rows and is_bare_board(text):
            squares = "".join(text.split())
            self.size = math.isqrt(len(squares))
            self.rows = re.findall("." * self.size, squares)
        elif len(self.rows) < self.size and is_row(text):
            self.rows.append(text)
        else:
            return False
        return True

    @property
    def has_turn(self) -> bool:
        """Whether the side to move is given on a line of its own, or beside the board."""
        beside = [*self.panel, *self._besides()]
        return bool(self.turn or self._last_row_turn() or any(map(names_turn, beside)))

    @property
    def names_side(self) -> bool:
        """Whether the side to move is given anywhere, if only in a caption."""
        return self.has_turn or any(map(names_turn, self.captions))

    def as_line(self, notes: Notes) -> str:
        """The squares, the side to move and any scores."""
        if not self.rows:
            raise InvalidPositionError("this line belongs beside a board, but there is none")
        if len(self.rows) != self.size:
            raise InvalidPositionError(f"the board has {len(self.rows)} rows, not {self.size}")
        last_row_turn = self._last_row_turn()
        squares = "".join(
            _row_squares(number, text, self.size, number == self.size and bool(last_row_turn))
            for number, text in enumerate(self.rows, 1)
        )
        beside = [] if last_row_turn else [text for text in self._besides() if text]
        panel = "  ".join([*beside, *self.panel])
        turns = [turn for turn in (last_row_turn, self.turn) if turn]
        for text in (panel, *self.captions):
            turns += [word for found in _TURN_IN_WORDS.findall(text) for word in found if word]
            if _TURN_IN_WORDS.sub("", text).strip(" .:"):
                notes.pass_over(
                    "side panel" if text is panel else "caption", " ".join(text.split())
                )
        if not turns:
            raise InvalidPositionError(
                f"found {len(squares)} letters, and a position is {len(squares)} squares and then "
                "the side to move (X or O)"
            )
        if len(set(map(is_black, turns))) > 1:
            raise InvalidPositionError("the side to move is given as both Black and White")
        return f"{squares} {turns[0]}"

    def _besides(self) -> list[str]:
        return [_beside(row, self.size) for row in self.rows]

    def _last_row_turn(self) -> str | None:
        """What follows the last square, unless that is only the foot of a side panel."""
        *upper, last = self._besides() or [""]
        return None if any(upper) else turn_of(last)


def begins_board(text: str) -> bool:
    """Whether a line is meant as the first of a board over several."""
    return (
        is_small_board(text)
        or is_row(text)
        or turn_of(text) is not None
        or is_bare_board(text)
        or bool(beside_column_letters(text))
    )


def beside_column_letters(text: str) -> str | None:
    """What stands to the right of the `a b c d e f g h` of a board; None for another line."""
    found = _COLUMNS.fullmatch(text)
    return (found[1] or "") if found else None


def is_row(text: str) -> bool:
    """Whether a line is meant as one row of 8x8, even with a square too many or too few."""
    row = _ROW.match(text)
    if row is None or len(re.findall(DISC, text[:64], _FLAGS)) > 32:
        return False
    width = len(_squares(row))
    return 6 <= width <= 10 or (width > 10 and _has_panel(text, 8))


def small_row_width(text: str) -> int:
    """The squares of what may be a row of a small board, or one a square out; otherwise 0.

    Six squares and a side to move look like seven, so this does not always tell a board's size.
    """
    if _ROW.match(text) is None or is_small_board(text):
        return 0
    for width in range(7, 2, -1):
        if _WHOLE_ROW[width].match(text):
            rest = _beside(text, width)
            if not rest or (_has_panel(text, width) and not _RECORD.search(rest)):
                return width
            if width in SIZES and turn_of(rest):
                return width
    return 0


def is_small_board(text: str) -> bool:
    """Whether a line is the rows of a small board, which `small_diagram` has gathered."""
    return "\n" in text


def is_empty_row(text: str) -> bool:
    """Whether a line of dashes is a row of eight empty squares, and not a ruled line."""
    return re.fullmatch(rf"(?:{GAP}[-_]){{8}}{GAP}", text) is not None


def is_bare_board(text: str) -> bool:
    """Whether a line has all of a board's squares, and leaves the side to move to another line."""
    return _BARE_BOARD.fullmatch(text) is not None


def turn_of(text: str) -> str | None:
    """The side to move and any scores after it, if that is what the line gives."""
    turn = _OWN_CAPTION.fullmatch(text) or _TURN.fullmatch(text)
    return turn[1] if turn else None


def names_turn(text: str) -> bool:
    """Whether words such as `Black to move` stand anywhere in a text."""
    return _TURN_IN_WORDS.search(text) is not None


def _beside(text: str, size: int) -> str:
    whole = _WHOLE_ROW[size].match(text)
    return text[whole.end() :] if whole else ""


def _has_panel(text: str, size: int) -> bool:
    """Whether text stands apart from a row's squares, and cannot be one more."""
    rest = _beside(text, size)
    if not rest or text[-len(rest) - 1] not in " \t|([":
        return False
    return not _MORE_SQUARES.match(rest) or _TURN_IN_WORDS.match(rest) is not None


def _row_squares(number: int, text: str, size: int, ends_in_turn: bool) -> str:
    row, whole = _ROW.match(text), _WHOLE_ROW[size].match(text)
    if row and row["label"] not in (None, str(number)):
        raise InvalidPositionError(
            f"row {number} is labelled {row['label']}: rows run from 1 at the top to {size}"
        )
    if whole is None or (_beside(text, size) and not (ends_in_turn or _has_panel(text, size))):
        count = len(_squares(row)) if row else 0
        fault = "text after its squares" if count == size else f"{count} squares, not {size}"
        raise InvalidPositionError(f"row {number} of the board has {fault}")
    return _squares(whole)


def _squares(row: re.Match[str]) -> str:
    return re.sub(GAP, "", row["squares"])
