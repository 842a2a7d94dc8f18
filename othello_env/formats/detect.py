"""Recognising a text format by its content."""

import re
from collections.abc import Iterator
from itertools import islice

from othello_env.errors import InputError, excerpt
from othello_env.formats import ggf, jsonl, pgn, plain, sgf, table
from othello_env.formats.records import Entry
from othello_env.formats.source import Line, Lines

MAX_TITLE_LINES = 50
_PROPERTIES = re.compile(r"\s*+\d*+\s*+\(\s*+(?:;|$)|.*?\][A-Za-z]{1,2}\[")
_GGF_KEY = re.compile(r"GM\[[a-z]|(?<![a-z])(?:BO|TY)\[", re.IGNORECASE)
_SGF_KEY = re.compile(r"GM\[\d|(?<![a-z])(?:FF|SZ)\[", re.IGNORECASE)


def text_entries(lines: Lines) -> tuple[Iterator[Entry], list[Line]]:
    """The entries of whichever format the first record is in, and the title lines above it."""
    above: list[Line] = []
    for line in lines:
        text = plain.tidy(line[1])
        if plain.is_filler(text):
            continue
        if found := _marked_entries(lines, line, text):
            return found, above
        if layout := table.find_table(line, above):
            delimiter, header = layout
            lines.put_back([line])
            if header is None:
                return table.entries(lines, delimiter, has_header=False), above
            lines.put_back(above[above.index(header) :])
            return table.entries(lines, delimiter, has_header=True), above[: above.index(header)]
        if plain.begins_record(text) and not table.is_header(text):
            lines.put_back([line])
            return plain.entries(lines), above
        above.append(line)
        if len(above) > MAX_TITLE_LINES:
            break
    if not above:
        return iter(()), above
    raise InputError(
        f"no game or position was found: line {above[0][0]}, {excerpt(above[0][1].strip())}, is "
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
    if _PROPERTIES.match(text):
        opening = [line] if _GGF_KEY.search(text) or ")" in text else [line, *islice(lines, 10)]
        lines.put_back(opening)
        sample = "".join(text for _, text in opening)
        as_ggf, as_sgf = _GGF_KEY.search(sample), _SGF_KEY.search(sample)
        is_ggf = as_ggf and not (as_sgf and as_sgf.start() < as_ggf.start())
        return ggf.entries(lines) if is_ggf else sgf.entries(lines)
    return None
