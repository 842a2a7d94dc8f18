"""Recognising a text format by its content."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, count

from othello_env.errors import excerpt
from othello_env.formats import diagram, ggf, jsonl, pgn, plain, sgf, table, transcript
from othello_env.formats.grid import DELIMITERS
from othello_env.formats.records import Entry, NoGamesError
from othello_env.formats.source import Line, Lines, commented_out, is_remark, tidy

_MAX_TITLE_LINES, _MAX_COMMENTS = 50, 1000
_NONE_FOUND = "no game or position was found: line"
_PROPERTIES = re.compile(r"\d*+\s*+\(\s*+(?:;|$)|.*?\][A-Za-z]{1,2}\[")
_GGF_OR_SGF_KEY = re.compile(
    r"(?P<ggf>GM\[[a-z]|(?<![a-z])(?:BO|TY)\[)|GM\[\d|(?<![a-z])(?:FF|SZ)\[", re.IGNORECASE
)


def text_entries(lines: Lines) -> Iterator[Entry]:
    """The entries of whichever format the first record is in."""
    titles: list[Line] = []
    comments: list[Line] = []  # In a table, these may prove to be its header or its first rows.
    row_end = 0
    for index in count():
        line = lines.peek(index)
        if line is None or len(titles) > _MAX_TITLE_LINES:
            break
        if index < row_end:
            continue
        text = tidy(line[1])
        if diagram.find_drawing(lines, index):
            return plain.entries(lines)
        # Under a row index, as pandas writes it, a header begins with its delimiter.
        if plain.is_skipped(text) and not (text.startswith(";") and table.is_header(text)):
            if is_remark(text) and any(delimiter in text for delimiter in DELIMITERS):
                comments.append(line)
            if len(comments) == _MAX_COMMENTS and (found := _marked_rows(lines, titles, comments)):
                return found
            continue
        if entries := _bracketed_format(lines, index, text):
            lines.skip(index)
            lines.notes.pass_over("title line", *(title for _, title in titles))
            return entries(lines)
        row, length = table.peek_row(lines, index)
        if found := _table_entries(lines, (line[0], row), titles, comments):
            return found
        if plain.begins_record(text, lines.size) and not table.is_header(text):
            return plain.entries(lines)
        titles.append((line[0], row.strip()))
        row_end = index + length
    if found := _marked_rows(lines, titles, comments):
        return found
    if titles:
        raise _refusal(titles, lines.size)
    return iter(())


def _bracketed_format(
    lines: Lines, index: int, text: str
) -> Callable[[Lines], Iterator[Entry]] | None:
    """The `entries` of PGN, JSON, GGF or SGF, if the line `text` begins one of them."""
    if pgn.begins_with_tag(text):
        return pgn.entries
    if re.match(r'\{\s*+(?:"|$)|\[\s*+(?:[{"\[]|$)', text):
        return jsonl.entries
    if not _PROPERTIES.match(text):
        return None
    # The key that tells GGF from SGF may be on a later line of the first game.
    line_count = 1 if _GGF_OR_SGF_KEY.search(text) or ")" in text else 11
    ahead = map(lines.peek, range(index, index + line_count))
    key = _GGF_OR_SGF_KEY.search("".join(line[1] for line in ahead if line))
    return ggf.entries if key and key["ggf"] else sgf.entries


def _table_entries(
    lines: Lines, row: Line, titles: list[Line], comments: list[Line]
) -> Iterator[Entry] | None:
    """The entries of a table, if `row` is its first row. Lines above its header are titles."""
    above = sorted(line for line in titles + comments if line < row)
    if (found := table.find_table(row[1], above, lines.size)) is None:
        return None
    delimiter, header = found
    titles = [line for line in titles if line < (header or row)]
    if header:
        lines.skip(header[0] + header[1].count("\n"))
    elif titles:
        lines.skip(titles[-1][0])
    rows = table.entries(lines, delimiter, header[1] if header else "")
    return chain(plain.refuse_or_title(titles, lines, is_top=True), rows)


def _marked_rows(lines: Lines, titles: list[Line], comments: list[Line]) -> Iterator[Entry] | None:
    """The entries of a table whose rows all begin like comments, with a name such as `#4450`."""
    for row in [line for line in comments if not commented_out(line[1])][:5]:
        if found := _table_entries(lines, row, titles, comments):
            return found
    comments.clear()
    return None


def _refusal(titles: list[Line], size: int) -> NoGamesError:
    """Why no line is a record."""
    for number, text in titles:
        if table.is_header(tidy(text)):
            cause = "is a table's header, but no row below holds moves or a position"
        elif transcript.is_numbers(text):
            cause = f"holds numbers, but no game: {transcript.numbering(size)}"
        elif re.search(r"(?i)\s(?:[a-h][1-8] ?){3}", text):
            cause = "has text before its moves; put = or a tab between them"
        else:
            continue
        return NoGamesError(f"{_NONE_FOUND} {number}, {excerpt(text)}, {cause}", shows_games=True)
    cause = "is not a position, a transcript, or the start of GGF, PGN, SGF, CSV or JSON"
    return NoGamesError(f"{_NONE_FOUND} {titles[0][0]}, {excerpt(titles[0][1])}, {cause}")
