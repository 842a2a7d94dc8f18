"""What GGF and SGF share: games in parentheses, made of `KEY[value]` properties."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from othello_env.errors import InputError, excerpt
from othello_env.formats.records import Entry, OtherVariantError, Record, bad_entry
from othello_env.formats.source import MAX_NESTING, Line, is_remark

# By whether a backslash escapes the next character.
_TEXT = {True: r"(?:[^\]\\]++|\\.|\\$)*+", False: r"[^\]]*+"}
_REST_OF_VALUE = {escapes: re.compile(text) for escapes, text in _TEXT.items()}
_UP_TO_BRACKET = {
    escapes: re.compile(rf"(?:[^()\[]++|\[{text}\])*+") for escapes, text in _TEXT.items()
}
_TOKEN = {
    escapes: re.compile(rf"(?:([A-Za-z]++)\s*+)?\[({text})\]|([();])|(\S[^\s();\[]*+)", re.DOTALL)
    for escapes, text in _TEXT.items()
}
# A header, and then nothing but moves, which in GGF may have a score and a time.
_PLAIN_GAME = re.compile(
    r"\((?:(?!\s*+;?[BW]\[)[^][()]*+\[[^]\\]*+\])++"
    r"((?:\s*+;?[BW]\[(?:[a-hA-H][1-8]|PA|pa|pass)(?:/[-+./0-9]*+)?\])++)[\s;]*+\)"
)
_MOVE, _MOVER = re.compile(r"\[(\w++)"), re.compile(r"[BW](?=\[)")
_NEW_GAME = re.compile(r"\s*+\d*+\s*+\(;\s*+(?:GM|GaMe|FF)\[", re.IGNORECASE)
_BETWEEN_GAMES = re.compile(r"[\s\d,;]*+")
_CUT_SHORT = "the game is cut short: its closing parenthesis is missing"


def entries(
    lines: Iterable[Line], parse: Callable[[str], Record], has_escapes: Callable[[str], bool]
) -> Iterator[Entry]:
    """Cut a stream at its outermost parentheses, wherever the line breaks fall."""
    games = depth = 0
    in_value, place, parts = False, "", list[str]()
    for number, text in lines:
        if depth and _NEW_GAME.match(text):
            yield bad_entry(place, _CUT_SHORT)
            depth, in_value = 0, False
        if not in_value and is_remark(text):
            continue
        offset = begin = 0
        escapes = has_escapes(text)
        while offset < len(text):
            if not depth:
                offset = _end(_BETWEEN_GAMES, text, offset)
                if not text.startswith("(", offset):
                    resume = text.find("(;", offset)
                    stray = text[offset : None if resume < 0 else resume]
                    if is_remark(stray):
                        break
                    yield bad_entry(f"line {number}", f"{excerpt(stray)} is outside any game")
                    offset += len(stray)
                    continue
                games += 1
                place, parts, begin = f"line {number}, game {games}", [], offset
            offset = _end((_REST_OF_VALUE if in_value else _UP_TO_BRACKET)[escapes], text, offset)
            bracket = text[offset : offset + 1]
            offset += 1
            in_value = bracket == "[" or (in_value and not bracket)
            if bracket == "(":
                depth += 1
            elif bracket == ")":
                depth -= 1
            if depth > MAX_NESTING:
                raise InputError(f"{place} nests deeper than the limit of {MAX_NESTING:,}")
            if not depth:
                yield place, partial(parse, "\n".join([*parts, text[begin:offset]]))
        if depth:
            parts.append(text[begin:])
    if depth:
        yield bad_entry(place, _CUT_SHORT)


def tokens(text: str, escapes: bool) -> Iterator[tuple[str, str]]:
    """Each property as its key and its value, and each of `(`, `;`, `)` with no value.

    A key with several values comes once for each.
    """
    key = ""
    for token in _TOKEN[escapes].finditer(text):
        name, value, mark, stray = token.groups()
        if mark:
            key = ""
            yield mark, ""
        elif stray or not (name or key):
            raise InputError(f"expected a property such as B[f5], not {excerpt(token[0])}")
        else:
            key = name or key
            yield key, re.sub(r"\\\n|\\(.)", r"\1", value) if escapes and "\\" in value else value


def without_last_moves(text: str, with_scores: bool) -> tuple[str, list[str], list[bool]]:
    """A game less the plain moves that end it, those moves, and whether Black plays each.

    Most games are a header and such moves, which `tokens` would take three times as long over.
    """
    plain = _PLAIN_GAME.fullmatch(text)
    if not plain or ("/" in plain[1] and not with_scores):
        return text, [], []
    rest = text[: plain.start(1)] + text[plain.end(1) :]
    return rest, _MOVE.findall(plain[1].lower()), [each == "B" for each in _MOVER.findall(plain[1])]


def require_othello(game: str) -> None:
    """Raise `OtherVariantError`, which the reader skips, if `GM` names another game."""
    if game.strip().lower() not in ("2", "othello", "reversi"):
        raise OtherVariantError("not Othello")


def one_line(text: object) -> str:
    """A tag's value with a space for each line break or other control character."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", str(text))


def _end(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset
