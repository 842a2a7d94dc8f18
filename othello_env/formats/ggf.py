"""GGF, the format of the GGS server and of NBoard.

It has no escapes, and NBoard refuses a key that it does not know. So each key is written with a
value that NBoard can take, and the tags that this would change are repeated in a comment, `CO`.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from urllib.parse import parse_qsl, urlencode

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import obf, properties
from othello_env.formats.annotations import SCORE, SECONDS, annotated, leave_out, main_line, tree_of
from othello_env.formats.records import (
    IGNORED,
    Entry,
    Node,
    Notes,
    OtherVariantError,
    Record,
    require_board,
)
from othello_env.formats.replay import STARTS, Start, replay_written
from othello_env.formats.results import FORFEITS, Outcome, result_of, with_result
from othello_env.formats.source import Lines
from othello_env.game.position import Position
from othello_env.game.record import Game

TAG_OF = {
    "PC": "Site",
    "DT": "Date",
    "EV": "Event",
    "PB": "Black",
    "PW": "White",
    "RB": "BlackElo",
    "RW": "WhiteElo",
    "TI": "TimeControl",
}
_KEYS_KEPT = {*TAG_OF, "GM", "TY", "RE", "BO", "CO", ";"}
_RESULT = re.compile(r"\s*([-+]?[0-9]{1,3}(?:\.[0-9]*)?)(?::(\w))?")
_SIZE = re.compile(r"[0-9]{1,3}")
_RATING = re.compile(r"[-+]?[0-9]{1,9}(?:\.[0-9]+)?")
_TIME = r"[0-9]{1,6}(?::[0-9]{1,2}){0,2}"
_FORM_OF = {"RB": _RATING, "RW": _RATING, "TI": re.compile(rf"{_TIME}(?:/(?:{_TIME})?){{0,2}}")}
_EXACT_TAGS = "tags:"
_PAIRED_BACKSLASHES = re.compile(r"(?:[^\\]++|\\[\\\]])*+")
_HEADER_KEY = re.compile(r"(?:PC|DT|P[BW]|R[BW]|T[IBWY])\[")
_KEY_OR_END = re.compile(r"\s*+(?:[A-Za-z]{1,2}\[|;\)\s*+(?:$|\(;)|$)")
_parse_board = lru_cache(maxsize=2)(Position.parse)  # A file's games mostly share their start.


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its games."""
    parse = partial(parse_record, notes=lines.notes, size=lines.size)
    return properties.entries(lines, parse, _has_escapes)


def parse_game(text: str, size: int = 8) -> Game:
    """The game of one `(;...;)`, which must be on the board of `size`."""
    return parse_record(text, size=size).as_game()


def parse_record(text: str, notes: Notes = IGNORED, size: int = 8) -> Record:
    """The record of one `(;...;)`."""
    values: dict[str, str] = {}
    words, by_black, marks = [], [], []
    rest, last_words, last_by_black = properties.without_last_moves(text, with_scores=True)
    for name, value in properties.tokens(rest, _has_escapes(text)):
        key = name.upper()
        if key in ("B", "W"):
            words.append(value.partition("/")[0])
            by_black.append(key == "B")
        elif key in ("(", ")"):
            marks.append(key)
        elif key != "CO" or value.startswith(_EXACT_TAGS):
            if values.get(key, value) != value:
                notes.pass_over("repeated key", f"{key}[{values[key]}]")
            values[key] = value
    if marks != ["(", ")"]:
        raise InputError("a GGF game is one run of properties between (; and ;)")
    start = _start(values, size)
    exact = dict(parse_qsl(values.get("CO", "").removeprefix(_EXACT_TAGS), keep_blank_values=True))
    tags = {tag: kept for key, tag in TAG_OF.items() if (kept := exact.get(tag, values.get(key)))}
    record = replay_written(words + last_words, start, tags, by_black + last_by_black)
    # With komi, the winner need not be the side with more discs.
    record = with_result(record, _claimed_result(values), IGNORED if "KM" in values else notes)
    is_annotated = "/" in text or "CO[" in text or not values.keys() <= _KEYS_KEPT
    return annotated(record, _marks, text) if is_annotated else record


def write_game(game: Game) -> str:
    """One line of GGF."""
    return write_record(Record(game.start, game), IGNORED)


def write_record(record: Record, left_out: Notes) -> str:
    """One line of GGF, with the moves' scores and times, and a comment on the whole game."""
    game = record.as_game()
    side = "X" if game.start.black_to_move else "O"
    board = " ".join([str(game.size), *obf.rows_of(game.start), side]).replace("X", "*")
    root, *nodes = main_line(tree_of(record, left_out))
    header = _header(game.tags)
    if root.comment and not re.search(rf"[][\\]|;\)|^{_EXACT_TAGS}", root.comment):
        header, root.comment = f"{header}CO[{root.comment}]", ""
    moves = "".join(map(_move_text, nodes))
    leave_out(root, left_out)
    return f"(;GM[Othello]{header}TY[{game.size}]RE[{_result_text(game)}]BO[{board}]{moves};)"


def _move_text(node: Node) -> str:
    """A move as `B[F5/score/seconds]`. The two numbers are removed from the node's comment."""
    text = "PA" if node.move == "pass" else node.move.upper()
    if node.comment:
        for command in (SCORE, SECONDS):
            found = re.search(rf"\[%{command} ([-+]?[0-9.]+)\] ?", node.comment)
            text += "/"
            if found:
                text += found[1]
                node.comment = node.comment.replace(found[0], "", 1)
    return f"{node.color}[{text.rstrip('/')}]"


def _marks(text: str) -> Iterator[tuple[str, str]]:
    for name, value in properties.tokens(text, _has_escapes(text)):
        key = name.upper()
        if key in ("B", "W"):
            move, *numbers = value.split("/")
            yield "move", move
            for command, number in zip((SCORE, SECONDS), numbers, strict=False):
                if number.strip():
                    yield "comment", f"[%{command} {number.strip()}]"
        elif key in ("CO", "C") and not value.startswith(_EXACT_TAGS):
            yield "comment", value
        elif key not in _KEYS_KEPT and value:
            yield "other key", f"{key}[{value}]"


def _header(tags: Mapping[str, str]) -> str:
    wanted = {key: properties.one_line(tags.get(tag) or "") for key, tag in TAG_OF.items()}
    # NBoard shows the place as the event.
    shown = wanted | {"PC": wanted["EV"] or wanted["PC"], "EV": ""}
    shown = {key: _safe_value(key, value) for key, value in shown.items()}
    exact = {
        TAG_OF[key]: value for key, value in wanted.items() if value != shown[key] or "\\" in value
    }
    shown["CO"] = _EXACT_TAGS + urlencode(exact, errors="replace") if exact else ""
    return "".join(f"{key}[{value}]" for key, value in shown.items() if value)


def _safe_value(key: str, value: str) -> str:
    """A value that NBoard can read: empty if its form is wrong, and with no square brackets."""
    if key in _FORM_OF:
        return value if _FORM_OF[key].fullmatch(value) else ""
    return value.replace("[", "(").replace("]", ")").replace(";)", "; )")


def _has_escapes(text: str) -> bool:
    r"""Whether a game is written as release 0.1.0 writes it, with `\]` and `\\`."""
    if "\\" not in text or f"]CO[{_EXACT_TAGS}" in text or not _PAIRED_BACKSLASHES.fullmatch(text):
        return False
    has_our_layout = text.lstrip().startswith("(;GM[Othello]") and "]TY[8]RE[" in text
    brackets = [pair.end() for pair in re.finditer(r"\\.", text) if pair[0] == "\\]"]
    if not brackets or (has_our_layout and re.search(r"(?<!\\)(?:\\\\)*+\]EV\[", text)):
        return has_our_layout
    # Where a key follows each one, as in `PC[games\]PB[a]`, they close their values.
    following = _HEADER_KEY if has_our_layout else _KEY_OR_END
    return not all(following.match(text, end) for end in brackets)


def _start(values: dict[str, str], size: int) -> Start:
    properties.require_othello(values.get("GM", "othello"))
    kind, board = values.get("TY", "").lower(), values.get("BO", "").strip()
    stated = [_SIZE.search(re.sub(r"r[0-9]*", "", kind)), _SIZE.match(board)]
    for found in filter(None, stated):
        require_board(int(found[0]), size)
    if "a" in kind:
        raise OtherVariantError("anti-Othello")
    if not board:
        if "r" in kind:
            raise InputError(f"the type {excerpt(kind)} has a random start, but BO is missing")
        return STARTS[size] if any(stated) else size
    try:
        start = _parse_board(board.removeprefix(str(size)))
        if not any(stated):
            require_board(start.size, size)
        return obf.of_size(size, start)
    except InvalidPositionError as error:
        raise InvalidPositionError(f"BO: {error}") from None


def _claimed_result(values: dict[str, str]) -> Outcome | None:
    result = _RESULT.match(values.get("RE", "").lower())
    # Edax marks an unfinished game with -127.
    if result is None or float(result[1]) == -127:
        return None
    # With komi in it, the margin is no count of discs.
    return Outcome(float(result[1]), "KM" not in values, FORFEITS.get(result[2]))


def _result_text(game: Game) -> str:
    outcome = result_of(game)
    if outcome and outcome.forfeit:
        return f"{game.size**2 * outcome.winner:+.3f}:{outcome.forfeit[0]}"
    return f"{outcome.margin:+.3f}" if outcome and outcome.is_count else "?"
