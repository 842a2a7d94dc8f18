"""Plain text, in which positions, drawn boards and transcripts may be mixed.

A line is a record, with perhaps a label in front; or a part of a drawn board; or that board's
caption. Any other line is a bad record.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from itertools import chain

from othello_env.errors import InputError, excerpt
from othello_env.formats import diagram, obf, small_diagram, transcript
from othello_env.formats.labels import split_label
from othello_env.formats.notes import Notes
from othello_env.formats.records import Entry, Record, bad_entry
from othello_env.formats.source import Line, Lines, is_remark

_LOOKALIKES = str.maketrans("\u2212\u2013\u00b7\u25cf\u25cb\u26ab\u26aa", "--.XOXO")
_RULE = re.compile(r"[-=+_,;|\s]*+")
_WORD = re.compile(r"[^\W\d_]{3}")
_MOVES = re.compile(r"(?i)(?:[a-h][1-8]){2}")
_OBF_LINE = re.compile(r"[-XO]{64} [XO];")
_APART = re.compile(r" ?[;\t]|  ")
_MAX_CAPTION_LINES = 10


def tidy(text: str) -> str:
    """A line without what editors and spreadsheets add: wide letters, quotes, outer space."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    text = text.strip()
    return text.replace('"', "") if text.startswith('"') else text


def is_filler(text: str) -> bool:
    """Whether a tidy line holds nothing: a comment, a ruled line or a board's column letters."""
    if _RULE.fullmatch(text):
        return not diagram.is_empty_row(text)
    if text.startswith(";"):  # A comment, unless it is a table's row with an empty first cell.
        return not any(begins_bare_record(cell.strip()) for cell in text.split(";", 100) if cell)
    return is_remark(text) or diagram.beside_column_letters(text) == ""


def begins_bare_record(text: str) -> bool:
    """Whether a tidy line is meant to begin a record that has no label, sound or not."""
    return (
        obf.looks_like_position(text)
        or transcript.looks_like_transcript(text)
        or diagram.begins_board(text)
    )


def begins_record(text: str, size: int) -> bool:
    """Whether a tidy line is meant to begin a record, sound or not."""
    return (
        begins_bare_record(text)
        or transcript.looks_like_actions(text, size)
        or split_label(text, size)[0] != ""
    )


def with_small_board(line: Line, lines: Lines) -> Line:
    """The tidy line, or, if a small board is drawn from it on, that board's rows as one."""
    number, first = line[0], tidy(line[1])
    if not small_diagram.may_begin(first):
        return number, first
    ahead: list[Line] = []

    def texts() -> Iterator[tuple[str, bool]]:
        for each in chain([line], lines):
            ahead.append(each)
            yield (text := tidy(each[1])), is_filler(text)

    rows, used = small_diagram.gather(texts())
    lines.put_back(ahead[max(used, 1) :])
    return number, "\n".join(rows) or first


def parse_line(text: str, notes: Notes, size: int) -> Record:
    """A position with its scores, a transcript, or a position and then the moves from it."""
    label, text = split_label(text, size)
    tags = {"Name": label} if label else {}
    if obf.looks_like_position(text):
        if side := diagram.turn_of(label):
            text, tags = obf.with_side(text, side), {}
        return _parse_from_position(text, tags, notes)
    if transcript.looks_like_transcript(text):
        return transcript.parse_transcript(text, size, tags, notes)
    if transcript.is_numbers(text):
        return transcript.parse_actions(text, size)
    raise InputError(f"{excerpt(text)} is neither a position nor a transcript")


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut plain text into its records."""
    parse = partial(parse_line, notes=lines.notes, size=lines.size)
    while line := _next_line(lines):
        number, text = line
        # By far the commonest lines come first, to skip the other tests.
        if transcript.is_bare_moves(text):
            yield f"line {number}", partial(transcript.parse_transcript, text, lines.size)
        elif _OBF_LINE.match(text):
            yield f"line {number}", partial(_parse_from_position, text, {}, lines.notes)
        elif diagram.begins_board(text) or _is_caption(text, lines.size):
            lines.put_back([line])
            yield from _drawn_boards(lines)
        elif text.startswith("1") and transcript.count_moves(text):
            yield f"line {number}", partial(parse, _continued(text, lines))
        else:
            yield f"line {number}", partial(parse, text)


def _parse_from_position(text: str, tags: dict[str, str], notes: Notes) -> Record:
    position, rest = obf.split_position(text)
    words = rest.strip(" \t;,")
    if obf.begins_with_score(rest):
        record = obf.parse_scores(position, rest)
    elif _is_caption(words, position.size) and not re.search(
        r"(?i)[-+]\d|[a-h][1-8]|black|white|^pass", words
    ):
        if not _APART.match(rest):  # In `Black wins`, the colour is no side to move.
            raise InputError(
                f"{excerpt(words)} runs on from the side to move; put ; before a label"
            )
        notes.pass_over("label", words)
        record = Record(position)
    else:
        return transcript.parse_continuation(rest, position, tags, notes)
    for label in tags.values():
        notes.pass_over("label", label)
    return record


def _next_line(lines: Lines) -> Line | None:
    for line in lines:
        number, text = with_small_board(line, lines)
        if not is_filler(text):
            return number, text
    return None


def _peek(lines: Lines) -> Line:
    """The next line that holds anything, which is left unread; or an empty one at the end."""
    line = _next_line(lines)
    lines.put_back([line] if line else [])
    return line or (0, "")


def _is_caption(text: str, size: int) -> bool:
    if text.startswith("#") or not _WORD.search(text) or _MOVES.search(text):
        return False
    return not begins_record(text, size)


def _take_captions(lines: Lines) -> list[Line]:
    captions: list[Line] = []
    while len(captions) < _MAX_CAPTION_LINES and _is_caption(_peek(lines)[1], lines.size):
        captions.append(next(lines))
    return captions


def _drawn_boards(lines: Lines) -> Iterator[Entry]:
    """Boards over several lines, for as long as they follow each other, with their captions."""
    captions, drawing = _take_captions(lines), None
    while diagram.begins_board(_peek(lines)[1]):
        place = f"line {_peek(lines)[0]}"
        drawing = _take_drawing(lines, captions)
        captions = _take_captions(lines)
        # Between two boards, a caption is the second one's unless the first lacks a side to move.
        if not (drawing.names_side and diagram.begins_board(_peek(lines)[1])):
            drawing.captions += [text for _, text in captions]
            captions = []
        yield place, partial(_parse_drawing, drawing, lines.notes)
    for number, text in captions:
        yield bad_entry(f"line {number}", f"{excerpt(text)} is neither a position nor a transcript")


def _take_drawing(lines: Lines, captions: list[Line]) -> diagram.Drawing:
    drawing = diagram.Drawing()
    if turn := diagram.turn_of(_peek(lines)[1]):
        drawing.turn = turn
        next(lines)
        captions = captions + _take_captions(lines)
    drawing.captions = [text for _, text in captions]
    while drawing.add(_peek(lines)[1]):
        next(lines)
    if not drawing.has_turn and (turn := diagram.turn_of(_peek(lines)[1])):
        drawing.turn = turn
        next(lines)
    return drawing


def _parse_drawing(drawing: diagram.Drawing, notes: Notes) -> Record:
    return _parse_from_position(drawing.as_line(notes), {}, notes)


def _continued(text: str, lines: Lines) -> str:
    """Join the lines of a game with numbered moves, but not those of a numbered list of games."""
    numbers = transcript.move_numbers(text)
    if numbers[:1] != [1] or transcript.count_moves(text) > 2 * len(numbers):
        return text
    parts = [text]
    while line := _next_line(lines):
        following, count = transcript.move_numbers(line[1]), transcript.count_moves(line[1])
        if following[:1] != [numbers[-1] + 1] or count > 2 * len(following) + 1:
            lines.put_back([line])
            break
        parts.append(line[1])
        numbers = following
    return " ".join(parts)
