"""A name or a number in front of a record, as in `Tiger = f5d6c3d3c4`."""

import re

from othello_env.formats import transcript
from othello_env.formats.obf import DISC, SMALL_BOARD

_FLAGS = re.IGNORECASE | re.ASCII
_BOARD = rf"{DISC}{{8}}(?:[\s/|]?{DISC}){{32}}|[p1-8]{{1,8}}(?:/[p1-8]{{1,8}}){{7}}\s|{SMALL_BOARD}"
_BEFORE_BOARD = re.compile(rf"([^\[]{{1,100}}?)[\s:=;,]++(?={_BOARD})", _FLAGS)
# One space is not enough here, or a title that ends in moves would become a game.
_BEFORE_MOVES = re.compile(
    r"(.{1,100}?)(?:\s*+[=:]|\t|\s\s)\s*+(?=\+?(?:1\.\s*+)?[a-h][1-8])", _FLAGS
)
_PART_OF_RECORD = {
    size: re.compile(
        rf"^\+?(?:\d++\W++)?(?:{first})|(?:[a-h][1-8]\W*+){{2}}|(?:\s?{DISC}){{8}}", _FLAGS
    )
    for size, first in transcript.FIRST_MOVES.items()
}
_STARTS_A_GAME = {
    size: re.compile(rf"\+?(?:1\.\s*+)?(?:{first})", _FLAGS)
    for size, first in transcript.FIRST_MOVES.items()
}


def split_label(text: str, size: int) -> tuple[str, str]:
    """The label, which is empty if there is none, and the record after it."""
    if _PART_OF_RECORD[size].match(text):
        return "", text
    found = _BEFORE_BOARD.match(text)
    if found is None and (found := _BEFORE_MOVES.match(text)):
        moves = text[found.end() :]
        if not _STARTS_A_GAME[size].match(moves) and transcript.count_moves(moves) < 2:
            return "", text
    if found is None or _PART_OF_RECORD[size].search(found[1]):
        return "", text
    return found[1].strip(), text[found.end() :]
