"""Plain text, in which positions, drawn boards and transcripts may be mixed."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import diagram, obf, transcript
from othello_env.formats.records import Entry, Record, bad_entry
from othello_env.formats.source import Line, Lines, is_remark

_LOOKALIKES = str.maketrans("\u2212\u2013\u00b7\u25cf\u25cb\u26ab\u26aa", "--.XOXO")
_RULE = re.compile(r"[-=+_,;|\s]*+")
_SCORED = re.compile(r"[\s;,]*+(?:$|[%#/]|[-+]?\d++(?![.)]\s*[a-zA-Z])|[\w-]++\s*+:)")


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
        return not any(begins_record(cell.strip()) for cell in text.split(";", 100) if cell)
    return is_remark(text) or diagram.is_column_letters(text)


def begins_record(text: str) -> bool:
    """Whether a tidy line is meant to begin a record, sound or not."""
    return (
        obf.looks_like_position(text)
        or transcript.looks_like_transcript(text)
        or diagram.is_row(text)
        or diagram.turn_of(text) is not None
    )


def parse_line(text: str) -> Record:
    """A position with its scores, a transcript, or a position and then the moves from it."""
    if obf.looks_like_position(text):
        return _parse_from_position(text)
    if transcript.looks_like_transcript(text):
        return transcript.parse_transcript(text)
    raise InputError(f"{excerpt(text)} is neither a position nor a transcript")


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut plain text into its records."""
    while line := _next_line(lines):
        number, text = line
        place = f"line {number}"
        turn = diagram.turn_of(text)
        if turn is not None or diagram.is_row(text) or diagram.is_bare_board(text):
            if turn is None:
                lines.put_back([line])
            yield _board_entry(place, lines, turn)
        elif text.startswith("1") and transcript.count_moves(text):
            yield place, partial(parse_line, _with_continuation(text, lines))
        else:
            yield place, partial(parse_line, text)


def _parse_from_position(text: str) -> Record:
    position, rest = obf.split_position(text)
    if _SCORED.match(rest):
        return obf.parse_scores(position, rest)
    return transcript.parse_transcript(rest, position)


def _next_line(lines: Lines) -> Line | None:
    for number, raw in lines:
        text = tidy(raw)
        if not is_filler(text):
            return number, text
    return None


def _board_entry(place: str, lines: Lines, turn: str | None) -> Entry:
    """A board over several lines, whose side to move is given before or after it."""
    rows: list[str] = []
    while len(rows) < 8 and (line := _next_line(lines)):
        if not rows and diagram.is_bare_board(line[1]):
            rows = re.findall(".{8}", "".join(line[1].split()))
        elif diagram.is_row(line[1]):
            rows.append(line[1])
        else:
            lines.put_back([line])
            break
    try:
        squares, rest = diagram.join_rows(rows)
    except InvalidPositionError as error:
        if turn is None:
            _take_turn(lines)
        return bad_entry(place, str(error))
    turn = diagram.turn_of(rest) or turn or _take_turn(lines)
    if turn is None:
        cause = "found 64 letters, and a position is 64 squares and then the side to move (X or O)"
        return bad_entry(place, cause)
    return place, partial(_parse_from_position, f"{squares} {turn}")


def _take_turn(lines: Lines) -> str | None:
    line = _next_line(lines)
    turn = diagram.turn_of(line[1]) if line else None
    if line and turn is None:
        lines.put_back([line])
    return turn


def _with_continuation(text: str, lines: Lines) -> str:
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
