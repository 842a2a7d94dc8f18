"""Recognising a text format by its content."""

import re
from collections.abc import Iterator
from itertools import chain

from othello_env.errors import InputError, excerpt
from othello_env.formats import diagram, ggf, jsonl, pgn, plain, sgf, table, transcript
from othello_env.formats.cells import DELIMITERS, commented_out
from othello_env.formats.records import Entry, NoGamesError, bad_entry
from othello_env.formats.source import Line, Lines, is_remark

MAX_TITLE_LINES = 50
_MAX_REMARKS = 1000
_PROPERTIES = re.compile(r"\s*+\d*+\s*+\(\s*+(?:;|$)|.*?\][A-Za-z]{1,2}\[")
_GGF_KEY = re.compile(r"GM\[[a-z]|(?<![a-z])(?:BO|TY)\[", re.IGNORECASE)
_SGF_KEY = re.compile(r"GM\[\d|(?<![a-z])(?:FF|SZ)\[", re.IGNORECASE)


def text_entries(lines: Lines) -> tuple[Iterator[Entry], list[Line]]:
    """The entries of whichever format the first record is in, and the title lines above it."""
    above: list[Line] = []
    remarks: list[Line] = []  # In a table, these may prove to be its header or its first rows.
    while first := lines.peek():
        if not is_remark(first[1]) and (found := _property_entries(lines, plain.tidy(first[1]))):
            return found, above
        next(lines)
        number, text = plain.with_small_board(first, lines)
        line = (number, text) if diagram.is_small_board(text) else first
        if plain.is_filler(text):
            if is_remark(text) and any(delimiter in text for delimiter in DELIMITERS):
                remarks.append(line)
            if len(remarks) == _MAX_REMARKS and (rows := _marked_rows(lines, above, remarks)):
                return rows
            continue
        if found := _marked_entries(lines, line, text):
            return found, above
        if rows := _table_entries(lines, line, above, remarks):
            return rows
        if plain.begins_record(text, lines.size) and not table.is_header(text):
            is_drawn = diagram.begins_board(text)
            has_caption = above and is_drawn and diagram.names_turn(above[-1][1])
            lines.put_back([above.pop(), line] if has_caption else [line])
            found = plain.entries(lines)
            # Above a drawn board, moves tell how it came about.
            return (found, above) if is_drawn else _with_titles(found, above, lines.size)
        above.append(line)
        if len(above) > MAX_TITLE_LINES:
            break
    if rows := _marked_rows(lines, above, remarks):
        return rows
    if not above:
        return iter(()), above
    raise NoGamesError(f"no game or position was found: {_objection(above, lines.size)}")


def _table_entries(
    lines: Lines, line: Line, above: list[Line], remarks: list[Line]
) -> tuple[Iterator[Entry], list[Line]] | None:
    """The entries and the titles, if the line is a row of a table."""
    earlier = [each for each in remarks if each < line]
    layout = table.find_table(line, above, earlier, lines.size)
    if layout is None:
        return None
    delimiter, header = layout
    top = header[0] if header else above[-1][0] if above else 0
    lines.put_back(sorted(each for each in {*above, *remarks, line} if each[0] > top))
    titles = [each for each in above if header is None or each[0] < top]
    return _with_titles(table.entries(lines, delimiter, header and header[1]), titles, lines.size)


def _with_titles(
    entries: Iterator[Entry], above: list[Line], size: int
) -> tuple[Iterator[Entry], list[Line]]:
    """The entries and the titles. A line that holds a game is a bad record, and no title."""
    games = [line for line in above if transcript.holds_game(plain.tidy(line[1]), size)]
    cause = "has text before its moves; put = or a tab between them, or # before a title"
    bad = [bad_entry(f"line {number}", f"{excerpt(text)} {cause}") for number, text in games]
    return chain(bad, entries), [line for line in above if line not in games]


def _marked_rows(
    lines: Lines, above: list[Line], remarks: list[Line]
) -> tuple[Iterator[Entry], list[Line]] | None:
    """The entries of a table whose rows all begin like comments, with a name such as `#4450`."""
    rows = [line for line in remarks if commented_out(line[1]) is None]
    for line in rows[:5]:
        if found := _table_entries(lines, line, [each for each in above if each < line], remarks):
            return found
    del remarks[:]
    return None


def _objection(above: list[Line], size: int) -> str:
    for number, raw in above:
        place, text = f"line {number}, {excerpt(raw.strip())},", plain.tidy(raw)
        if table.is_header(text):
            return f"{place} is a table's header, but no row below holds moves or a position"
        if transcript.is_numbers(text):
            return f"{place} holds numbers, but not a game's actions {transcript.numbering(size)}"
        if re.search(r"(?i)\s(?:[a-h][1-8] ?){3}", text):
            return f"{place} has text before its moves; put = or a tab between them"
    return (
        f"line {above[0][0]}, {excerpt(above[0][1].strip())}, is "
        "not a position, a transcript, or the start of GGF, PGN, SGF, CSV or JSON Lines"
    )


def _marked_entries(lines: Lines, line: Line, text: str) -> Iterator[Entry] | None:
    """The entries of a format that its brackets give away."""
    if pgn.begins_with_tag(text):
        lines.put_back([line])
        return pgn.entries(lines)
    if re.match(r'\{\s*+(?:"|$)', text):
        lines.put_back([line])
        return jsonl.entries(lines)
    if re.match(r'\[\s*+(?:[{"]|$)', text):
        raise InputError("it is a JSON array; write one object on each line, as `jq -c .[]` does")
    return None


def _property_entries(lines: Lines, text: str) -> Iterator[Entry] | None:
    if not _PROPERTIES.match(text) or text.startswith(("{", "[")):
        return None
    count = 1 if _GGF_KEY.search(text) or ")" in text else 11
    sample = "".join(line[1] for line in map(lines.peek, range(count)) if line)
    as_ggf, as_sgf = _GGF_KEY.search(sample), _SGF_KEY.search(sample)
    is_ggf = as_ggf and not (as_sgf and as_sgf.start() < as_ggf.start())
    return ggf.entries(lines) if is_ggf else sgf.entries(lines)
