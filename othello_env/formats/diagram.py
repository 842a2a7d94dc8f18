"""A board drawn a row to a line: its discs and side to move, or the number of each move."""

import re
from dataclasses import dataclass, field

from othello_env.errors import InputError, InvalidPositionError
from othello_env.formats import obf
from othello_env.formats.grid import LETTERS, Row, find_grid
from othello_env.formats.moves import FLAGS, MOVE
from othello_env.formats.records import Notes, Record
from othello_env.formats.replay import STARTS, replay
from othello_env.formats.source import Lines, is_filler, tidy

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


@dataclass
class Drawing:
    """The rows of one board, the column letters among them, and the text around it."""

    rows: list[Row]
    length: int  # the lines that it takes up
    panel: str = ""
    captions: list[str] = field(default_factory=list)
    holds_moves: bool = False

    @property
    def names_side(self) -> bool:
        """Whether nothing more is needed to know the side to move."""
        is_in_words = any(map(_TURN_IN_WORDS.search, [self.panel, *self.captions]))
        return self.holds_moves or is_in_words or any(map(turn_of, self.captions))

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

    def as_game(self, notes: Notes) -> Record:
        """The game of a grid in which each square holds the number of its move."""
        for caption in self.captions:
            notes.pass_over("caption", caption)
        try:
            rows = find_grid(self.rows, lambda cell: not cell.isalpha(), "cells")
            cells = [cell for row in rows for cell in row.cells]
            played = sorted((int(cell), at) for at, cell in enumerate(cells) if cell.isdecimal())
            played = [(number, square) for number, square in played if number]
            for due, (number, _) in enumerate(played, 1):
                if number != due:
                    raise InputError(f"move {min(number, due)} must stand on exactly one square")
            return replay([square for _, square in played], STARTS[len(rows)])
        except InputError as error:
            raise type(error)(f"in the grid of move numbers, {error}") from None


def turn_of(text: str) -> str | None:
    """The side to move and any scores after it, if that is all that a line gives."""
    found = _TURN.fullmatch(text)
    return (found["turn"] or found["mover"]) if found else None


def is_column_letters(text: str) -> bool:
    """Whether a line is a board's `a b c d e f g h`, and nothing else."""
    return re.sub(r"[\W_]", "", text[:80]).lower() == LETTERS


def find_drawing(lines: Lines, first: int = 0) -> Drawing | None:
    """The board whose column letters or first row are so many lines ahead. No line is taken."""
    number, text = lines.peek(first) or (0, "")
    if obf.is_bare_board(text := tidy(text)) and _DISCS.search(text):
        squares = list("".join(text.split()))
        size = int(len(squares) ** 0.5)
        return Drawing([Row(number, squares[n * size : n * size + size]) for n in range(size)], 1)
    header = _HEADER.match(text)
    if not header and not _row(text):
        return None
    block: list[tuple[int, str]] = []  # each line's distance from the first, and its text
    footer = None
    for index in range(1 if header else 0, _MAX_LINES):
        if (line := lines.peek(first + index)) is None:
            break
        text = tidy(line[1])
        if footer := _HEADER.match(text):
            break
        if _row(text) or (header and _numbered_cells(text)):
            block.append((index, text))
        elif not is_filler(text):
            break
    numbered = [(at, cells) for at, text in block if (cells := _numbered_cells(text))]
    if len(numbered) >= 4 and any("1" in cells[1:-1] for _, cells in numbered):
        rows = [Row(number + at, cells) for at, cells in numbered]
        drawing = Drawing(rows, numbered[-1][0] + 1, holds_moves=True)
    elif of_discs := _drawing_of_discs(block, number, header is not None):
        drawing = of_discs
    else:
        return None
    if header:
        drawing.rows.insert(0, Row(number, re.findall(r"[A-Za-z]", header["names"])))
        drawing.panel += f"  {header['panel'] or ''}"
        # Letters below a board are its own, unless a first row follows them.
        below = tidy((lines.peek(first + index + 1) or (0, ""))[1]) if footer else ""
        if footer and block[-1][0] < drawing.length + 2 and not re.match(r"[01]\b", below):
            drawing.length = index + 1
    return drawing


def _row(text: str) -> re.Match[str] | None:
    """The parts of what is meant as a row of discs, even with a square too many or too few."""
    if re.match(r"\d?\s*+\|", text):
        text = re.sub(r"(?<=\|) ++(?=\|)", ".", text)
    row = _ROW.fullmatch(text[:1000])
    width = len(_squares(row)) if row else 0
    if (
        not row
        or not 3 <= width <= 10
        or (width != 8 and re.search("(?i)[a-h][1-8]", row["panel"]))
    ):
        return None
    return row


def _squares(row: re.Match[str]) -> str:
    return re.sub(_GAP, "", row["squares"])


def _numbered_cells(text: str) -> list[str]:
    """The cells of what is meant as a row of move numbers."""
    cells = re.split(r"\s*+[|,;\t]\s*?" if re.search("[|,;\t]", text) else r"\s++", text.strip("|"))
    cells = [cell.strip() for cell in cells]
    is_row = 4 <= len(cells) <= 11 and all(len(cell) <= 2 for cell in cells)
    return cells if is_row and not is_filler(text) else []


def _drawing_of_discs(block: list[tuple[int, str]], top: int, has_header: bool) -> Drawing | None:
    """One short row tells little, since `------` is also a ruled line. They are judged together."""
    rows = [(at, row) for at, text in block if (row := _row(text))]
    filled = [row for _, row in rows if _DISCS.search(_squares(row))]
    widths = [len(_squares(row)) for row in filled[:3]]
    if not widths:
        return None
    size = min((8, 6, 4), key=lambda each: (-widths.count(each), abs(each - widths[0])))
    rows = [
        (at, row)
        for at, row in rows
        if row in filled or row["label"] or (len(_squares(row)) == size and "+-" not in row[0])
    ]
    if size < 8 or len(rows) > size:  # Dashes must then be laid out like a row with discs.
        lengths = {len(row["squares"]) for row in filled}
        rows = [(at, row) for at, row in rows if row["label"] or len(row["squares"]) in lengths]
    is_first = has_header or (rows[0][0] == 0 and abs(len(_squares(rows[0][1])) - size) <= 2)
    if not is_first or len(rows) < 2 or (size < 8 and widths.count(size) < 2):
        return None
    if len(rows) >= 2 * size or (len(rows) > size and _foot(rows[size - 1][1], size)):
        rows = rows[:size]  # The next board follows at once.
    cells = [[*(row["label"] or ""), *_squares(row)] for _, row in rows]
    panel, captions = [row["panel"] for _, row in rows], []
    if not any(panel[:-1]) and (foot := _foot(rows[-1][1], size)):
        cells[-1] = [*(rows[-1][1]["label"] or ""), *_squares(rows[-1][1])[:size]]
        panel, captions = [], [foot]
    found = [Row(top + at, each) for (at, _), each in zip(rows, cells, strict=True)]
    return Drawing(found, rows[-1][0] + 1, "  ".join(panel), captions)


def _foot(row: re.Match[str], size: int) -> str | None:
    """The side to move and any scores, if they follow a row's last square."""
    if extra := _squares(row)[size:]:
        return turn_of(extra + row.string[row.end("squares") :])
    return turn_of(row["panel"])
