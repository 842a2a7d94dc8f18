"""The one tokenizer of written moves, for transcripts, cells of tables, JSON and PGN."""

import functools
import re
from typing import NamedTuple

MOVE = r"(?:[a-h][1-8]|pass|p[asp]|--|@@(?:@@)?)"
PASSES = ("pass", "pa", "ps", "pp", "--", "@@", "@@@@")
RESULT = r"(?:[0-9]{1,2}-[0-9]{1,2}|1/2-1/2|\*)(?![^\s(){])"
FLAGS = re.IGNORECASE | re.ASCII

# `lastgroup` names a token's kind. Moves end at a separator, so `Parallel` is a word and no pass.
TOKEN = re.compile(
    rf"""[\s,;]*+(?:
        (?:(?P<number>\d{{1,9}}+)(?:\.++|[):,;]|(?=\s))\s*+)?
        (?:(?P<side>[-+](?=[a-h])|(?:black|white|[bwxo]):|[xo](?=[a-h]))\s*+|/|(?:-?>|\u2192)\s*+)?
        (?P<moves>{MOVE}++[!?]*+)(?=$|[\s,;:=()\#%/\[{{$\u2192]|->|[-+]{MOVE})
      | (?P<result>{RESULT})
      | (?P<lone_number>\d++\.*+)
      | (?P<comment>\{{[^}}]*+\}})
      | (?P<bracket>[()])
      | (?P<glyph>\$\d++|[!?]++)
      | (?P<dots>\.++)
      | (?P<word>[^\s(){{]++)
    )""",
    FLAGS | re.VERBOSE,
)
_VALUE = r"[-+]?\d++(?:\.\d++)?"
_EVALUATION = re.compile(
    rf"(?:[=:]{_VALUE}|(?:/(?:{_VALUE})?){{1,2}}(?<=\d)|\s*+[(\[{{]{_VALUE}[)\]}}]"
    rf"|\s++(?=[-+]){_VALUE})(?![^\s,;])"
)
_BARE_MOVES = re.compile(r"(?:[a-hA-H][1-8] ?)++")
_LIST = re.compile(r"""\s*+(?:[\[(](.*)[\])]|('.*'))[\s,]*+""", re.DOTALL)
_BULLET = re.compile(
    r"\s*+(?:[\u30fb\u2022\u2023\u25a0-\u25ff.*>]|[-+O](?=\s)|X\s)\s*+(?=[a-hA-H])"
)
split_moves = re.compile(MOVE).findall


class Scan(NamedTuple):
    """The moves with which a text begins, in lower case, what stands among them, and the rest."""

    moves: list[str]
    by_black: list[bool]  # empty unless each move names its side
    numbers: list[int]
    evaluations: list[str]
    rest: str


def is_bare_moves(text: str) -> bool:
    """Whether a text is squares and nothing else: the commonest, which skips the other tests."""
    return _BARE_MOVES.fullmatch(text) is not None


@functools.lru_cache(maxsize=4)  # Several questions are asked of one line.
def scan(text: str) -> Scan:
    """Read moves for as long as they last. They may be numbered, evaluated, or in a list."""
    if listed := _LIST.fullmatch(text):
        text = re.sub("['\"]", " ", listed[1] or listed[2] or "")
    if ":" in text:
        text = re.sub("(?i)(?<=[bw]:)xx", "pa", text)  # Programs that write b:f5 pass so.
    bullet = _BULLET.match(text)
    end = bullet.end() if bullet else 0
    moves, sides, numbers, evaluations = list[str](), [], [], []
    while (token := TOKEN.match(text, end)) and token["moves"]:
        moves += split_moves(token["moves"].lower())
        end = token.end()
        if token["side"]:
            sides.append(token["side"][0].lower())
        if token["number"]:
            numbers.append(int(token["number"]))
        if evaluation := _EVALUATION.match(text, end):
            evaluations.append(evaluation)
            end = evaluation.end()
    if len(evaluations) == 1 and evaluations[0].end() == end:
        end = evaluations.pop().start()  # A lone number at the end is the game's, not the move's.
    # Logistello puts + before Black's moves and - before White's. Dashes alone only join moves.
    names_sides = len(sides) == len(moves) and set(sides) != {"-"}
    by_black = [side in "+bx" for side in sides] if names_sides else []
    return Scan(moves, by_black, numbers, [each[0].strip() for each in evaluations], text[end:])
