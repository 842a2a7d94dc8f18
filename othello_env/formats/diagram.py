"""A board drawn a row to a line, with its side to move and its captions."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from othello_env.errors import InvalidPositionError
from othello_env.formats import obf
from othello_env.formats.grid import LETTERS, Row, find_grid
from othello_env.formats.moves import FLAGS, MOVE
from othello_env.formats.records import Notes
from othello_env.formats.source import Line, Lines, is_filler, tidy

_MAX_LINES = 80  # Enough for two boards with ruled and blank lines between their rows.
_GAP = r"[\s|,;()\[\]]"
_SQUARE = r"[-._+*XOBW\u30fb\u2022\u25a1]"
_ROW = re.compile(
    rf"[\s|]*+(?:(?P<label>\d):?)?"
    rf"(?P<squares>(?:{_GAP}*+{_SQUARE}++(?={_GAP}|$|(?P=label)\b)(?!\s++to\s++(?:move|play)))++)"
    rf"{_GAP}*+(?:(?P=label)(?![^\s|]))?[\s|]*+(?P<panel>.*)",
    FLAGS,
)
_NAMES = [
    order
    for size in (8, 6, 4)
    for order in (LETTERS[:size], LETTERS[:size][::-1], "12345678"[:size], "01234567"[:size])
]
_HEADER = re.compile(
    rf"[\s|,;+\\]*+(?P<names>{'|'.join(f'{_GAP}*+'.join(names) for names in _NAMES)})"
    rf"(?:[\s|,;+]*+$|[|\s]\s++(?P<panel>.*))",
    FLAGS,
)
_DISCS = re.compile(r"[XOBW]|\*[-._+]|[-._+]\*", FLAGS)
_TURN = re.compile(
    rf"(?:(?:side\s++)?(?:to\s++(?:move|play)|turn)\s*+:?\s*+|Black \d+, White \d+\. )?"
    rf"(?:(?P<turn>{obf.SIDE}[\s;,]*+(?:(?:[-+]?\d++\W*+$|[-+]\d|[%#]|{MOVE}\s*+:).*)?)"
    r"|(?P<mover>black|white) (?:to move|must pass)\.)",
    FLAGS,
)
_LETTER = r"(?:\s*+\(([XOBW*])\))?"
_CLAUSE_END = r"(?!\W*+[a-h][1-8])(?=[\s:]*+$|[.,;!)\t]|\s\s)"
# Words around it can turn the sense, as in `Not Black to move` and `Black's move was f5`.
_TURN_IN_WORDS = re.compile(
    rf"(?<!\w)(?<![a-z] )(?:it(?: i|['\u2019])s )?(black|white|[XO*]){_LETTER}"
    rf"(?:\s++to\s++(?:move|play)\b{_LETTER}|['\u2019]s\s++(?:turn|move){_LETTER}{_CLAUSE_END})",
    FLAGS,
)


class _DiscRow(NamedTuple):
    line: int
    label: str
    squares: str
    length: int  # of the squares as they are written, with their gaps
    panel: str
    after: str  # all that follows the squares

    def turn(self, size: int) -> str | None:
        """The side to move and any scores, if they follow the last square."""
        extra = self.squares[size:]
        return turn_of(extra + self.after if extra else self.panel)


@dataclass
class Drawing:
    """The rows of one board, the column letters among them, and the text around it."""

    rows: list[Row]
    end: int  # its last line
    panel: str = ""
    captions: list[str] = field(default_factory=list)

    @property
    def names_side(self) -> bool:
        """Whether nothing more is needed to know the side to move."""
        is_in_words = any(map(_TURN_IN_WORDS.search, [self.panel, *self.captions]))
        return is_in_words or any(map(turn_of, self.captions))

    def as_line(self, notes: Notes) -> str:
        """The squares, the side to move and any scores."""
        rows = find_grid(self.rows, re.compile(_SQUARE, FLAGS).fullmatch, "squares")
        if rows != sorted(rows, key=lambda row: row.line):
            raise InvalidPositionError("the rows must be numbered from the top down")
        for number, row in enumerate(self.rows[-len(rows) :], 1):
            if (count := sum(not cell.isdigit() for cell in row.cells)) != len(rows):
                raise InvalidPositionError(f"row {number} has {count} squares, not {len(rows)}")
        squares = re.sub("(?i)[^XOBW*]", "-", "".join("".join(row.cells) for row in rows))
        turns = [turn for turn in map(turn_of, self.captions) if turn]
        for text in (self.panel, *(each for each in self.captions if not turn_of(each))):
            turns += [word for found in _TURN_IN_WORDS.findall(text) for word in found if word]
            if _TURN_IN_WORDS.sub("", text).strip(" .:"):
                kind = "side panel" if text == self.panel else "caption"
                notes.pass_over(kind, " ".join(text.split()))
        if len(set(map(obf.is_black, turns))) > 1:
            raise InvalidPositionError("the side to move is given as both Black and White")
        return f"{squares} {max(turns, key=len, default='')}"


def turn_of(text: str) -> str | None:
    """The side to move and any scores after it, if that is all that a line gives."""
    found = _TURN.fullmatch(text)
    return (found["turn"] or found["mover"]) if found else None


def is_column_letters(text: str) -> bool:
    """Whether a line is a board's `a b c d e f g h`, and nothing else."""
    return re.sub(r"[\W_]", "", text[:80]).lower() == LETTERS


def find_drawing(lines: Lines, first: int = 0) -> Drawing | None:
    """The board whose column letters or first row are so many lines ahead. No line is taken."""
    top, text = lines.peek(first) or (0, "")
    text = tidy(text)
    if obf.is_bare_board(text) and _DISCS.search(text):
        squares = list("".join(text.split()))
        size = math.isqrt(len(squares))
        return Drawing([Row(top, squares[n * size : (n + 1) * size]) for n in range(size)], top)
    header = _HEADER.match(text)
    if not header and not _disc_row(top, text):
        return None
    block, footer = _block(lines, first + 1 if header else first)
    rows = [row for line in block if (row := _disc_row(*line))]
    drawing = _drawing_of_discs(rows, None if header else top)
    if drawing and header:
        drawing.rows.insert(0, Row(top, re.findall("[A-Za-z]", header["names"])))
        drawing.panel += f"  {header['panel'] or ''}"
        if footer and all(is_filler(text) for number, text in block if number > drawing.end):
            drawing.end = footer
    return drawing


def _block(lines: Lines, first: int) -> tuple[list[Line], int]:
    """The lines that may be rows, and the number of any line of column letters that ends them."""
    block: list[Line] = []
    for line in map(lines.peek, range(first, first + _MAX_LINES)):
        if line is None:
            break
        number, text = line[0], tidy(line[1])
        if _HEADER.match(text):
            # Letters that a first row follows begin the next board.
            below = tidy((lines.peek(first + len(block) + 1) or (0, ""))[1])
            return block, 0 if re.match(r"[01][\s|]", below) else number
        if not (is_filler(text) or _disc_row(number, text)):
            break
        block.append((number, text))
    return block, 0


def _disc_row(line: int, text: str) -> _DiscRow | None:
    """What is meant as a row of discs, even with a square too many or too few."""
    if re.match(r"\d?\s*+\|", text):  # Between bars, a blank is an empty square.
        text = re.sub(r"(?<=\|) ++(?=\|)", ".", text)
    found = _ROW.fullmatch(text[:1000])
    if found is None:
        return None
    squares = re.sub(_GAP, "", found["squares"])
    is_name = len(squares) != 8 and re.search("(?i)[a-h][1-8]", found["panel"])  # `Bobo  f5d6`
    if is_name or not 3 <= len(squares) <= 10:
        return None
    after = text[found.end("squares") :]
    return _DiscRow(
        line, found["label"] or "", squares, len(found["squares"]), found["panel"], after
    )


def _drawing_of_discs(rows: list[_DiscRow], top: int | None) -> Drawing | None:
    """The board that some rows make. It must begin on line `top`, if that is given.

    One short row tells little, since `------` is also a ruled line, so they are judged together.
    """
    filled = [row for row in rows if _DISCS.search(row.squares)]
    widths = [len(row.squares) for row in filled[:3]]
    if not widths:
        return None
    size = min((8, 6, 4), key=lambda each: (-widths.count(each), abs(each - widths[0])))
    empty = [row for row in rows if len(row.squares) == size and "+-" not in row.squares]
    rows = [row for row in rows if row.label or row in filled or row in empty]
    if size < 8 or len(rows) > size:  # Dashes must then be laid out like a row with discs.
        rows = [row for row in rows if row.label or row.length in {each.length for each in filled}]
    if len(rows) < 2 or (size < 8 and widths.count(size) < 2):
        return None
    if top is not None and (rows[0].line != top or abs(len(rows[0].squares) - size) > 2):
        return None
    if len(rows) >= 2 * size or (len(rows) > size and rows[size - 1].turn(size)):
        rows = rows[:size]  # The next board follows at once.
    captions = []
    if not any(row.panel for row in rows[:-1]) and (turn := rows[-1].turn(size)):
        rows[-1] = rows[-1]._replace(squares=rows[-1].squares[:size], panel="")
        captions.append(turn)
    cells = [Row(row.line, [*row.label, *row.squares]) for row in rows]
    return Drawing(cells, rows[-1].line, "  ".join(row.panel for row in rows), captions)
