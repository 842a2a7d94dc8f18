"""SGF with `GM[2]`. The game is the main line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache, partial

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import properties
from othello_env.formats.annotations import annotated, tree_of
from othello_env.formats.records import Entry, Node, Notes, OtherVariantError, Record, require_board
from othello_env.formats.replay import ACTIONS_OF, STARTS, Start, replay_written
from othello_env.formats.results import FORFEITS, Outcome, result_of, with_result
from othello_env.formats.source import Line, Lines, require_encoding
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, board_name, squares_of

TAG_OF = {
    "EV": "Event",
    "PC": "Site",
    "DT": "Date",
    "RO": "Round",
    "GN": "Name",
    "PB": "Black",
    "PW": "White",
    "BR": "BlackElo",
    "WR": "WhiteElo",
}
_GO_STYLE = {text[0] + "abcdefgh"[int(text[1]) - 1]: text for text in MOVE_TEXTS[8][:-1]}
_GO_STYLE |= {"": "pass", "tt": "pass"}
_SETUP = ("AB", "AW", "AE")
_ONCE_A_GAME = {*TAG_OF, "GM", "SZ", "RE", "GC"}
_KEYS_KEPT = {*_ONCE_A_GAME, *_SETUP, "FF", "CA", "AP", "ST", "PL", "(", ";"}
_GLYPH_KEYS = {"?": "BM[1]", "??": "BM[2]", "!": "TE[1]", "!!": "TE[2]", "?!": "DO[]", "!?": "IT[]"}
_GLYPH_OF = {key: glyph for glyph, key in _GLYPH_KEYS.items()}
_FULL_DATE = "Date: "
_RESULT = re.compile(r"([bw])\+(?:([0-9]{1,3}(?:\.[0-9]*)?)|([rt]))?")
_SGF_DATES = re.compile(r"[0-9]{4}(?:-[0-9]{2}){0,2}(?:,[0-9]{2,4}(?:-[0-9]{2}){0,2})++")
_YEAR_FIRST = re.compile(
    r"([0-9]{4})(?:[-./]([0-9]{1,2}|\?\?)(?:[-./]([0-9]{1,2}|\?\?))?)?(?P<time>[\s_T].*)?"
)
_UNIX_SECONDS = re.compile(r"[0-9]{9,10}")
_ROOT_LINES = 100
# None of these characters is ever the second byte of a letter.
_BEFORE_TREE = re.compile(r"(?=\(\s*+(?:;|$))")
_ROOT_END = re.compile(r";\s*+(?:B(?:lack)?|W(?:hite)?)\s*+\[|\]\s*+\)")
_ROOT_KEY = re.compile(r"(?:GM|GaMe|FF|SZ|CA)\s*+\[")
_CHARSET = re.compile(r"(?<![A-Z])C[a-z]*+A[a-z]*+\s*+\[\s*+([\w.: -]{1,40}?)\s*+\]")
# Files are often saved again under a stale label of these, and they tell themselves apart.
_SELF_EVIDENT = ("utf-8", "ascii", "iso8859-1", "cp1252")


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its games."""
    parse = partial(parse_record, notes=lines.notes, size=lines.size)
    return properties.entries(_in_declared_charset(lines), parse, has_escapes=lambda _: True)


def parse_record(text: str, notes: Notes, size: int) -> Record:
    """The record of one game tree."""
    values: dict[str, str] = {}
    words: list[str] = []
    by_black: list[bool] = []
    setup: list[list[tuple[str, str]]] = [[]]  # by node
    turns: dict[int, str] = {}  # `PL`, by the number of moves before its node
    # The set-up may share its node with the first move, but no later one.
    played, late_setup = 0, False
    rest, last_words, last_by_black = properties.without_last_moves(text, with_scores=False)
    for name, value in properties.tokens(rest, escapes=True):
        key = name if name.isupper() or name in "(;)" else _identifier(name)
        if key == ")":
            break  # The main line takes the first branch each time, so it ends here.
        if key == ";":
            played = len(words)
            if setup[-1]:
                setup.append([])
        elif key in ("B", "W"):
            words.append(_move_text(value))
            by_black.append(key == "B")
        elif key in _SETUP:
            setup[-1].append((key, value))
            late_setup = played > 0
        elif key == "PL":
            turns[played] = value
        elif values.setdefault(key, value) != value and key in _ONCE_A_GAME:
            notes.pass_over("repeated key", f"{key}[{value}]")
    words, by_black = words + last_words, by_black + last_by_black
    properties.require_othello(values.get("GM", "2"))
    # Squares that are set up do not show their board, so there the format's default holds.
    stated = values.get("SZ", "8" if setup[0] else None)
    _require_size(str(size) if stated is None else stated, size)
    if late_setup:
        raise InputError("discs are added or removed in the middle of the game")
    first = turns.get(0, "W" if by_black[:1] == [False] and setup[0] else "B")
    start: Start = _start(tuple(map(tuple, setup)), _is_black(first), size)
    if stated is None and start == STARTS[size]:
        start = size
    record = replay_written(words, start, _tags(values), by_black)
    final, turn = record.position, turns.get(len(words))
    if turn and _is_black(turn) != final.black_to_move and not (final.must_pass or final.is_over):
        raise InputError("PL, after the last move, gives the turn to the wrong side")
    record = with_result(record, _claimed_result(values.get("RE", "")), notes)
    is_annotated = text.count("(") > 1 or "GC" in values or not values.keys() <= _KEYS_KEPT
    return annotated(record, _marks, text) if is_annotated else record


def write_record(record: Record, left_out: Notes) -> str:
    """One line of SGF, with squares written as Edax and Cassio write them."""
    game = record.as_game()
    start, usual = game.start, STARTS[game.size]
    setup = "".join(
        key + "".join(f"[{MOVE_TEXTS[game.size][square]}]" for square in squares_of(discs))
        for key, discs in (
            ("AB", start.black),
            ("AW", start.white),
            ("AE", (usual.black | usual.white) & ~(start.black | start.white)),
        )
        if discs
    )
    moves = _tree_text(tree_of(record, left_out), left_out)
    header = f"GM[2]FF[4]CA[UTF-8]SZ[{game.size}]{_game_info(game.tags)}"
    turn = "B" if start.black_to_move else "W"
    return f"(;{header}RE[{_result_text(game)}]{setup}PL[{turn}]{moves})"


def _tree_text(node: Node, left_out: Notes) -> str:
    """A node's comment and marks, and the nodes that follow it."""
    text = ""
    while True:
        if node.move:
            text += f";{node.color}[{'PA' if node.move == 'pass' else node.move}]"
        if node.glyph in _GLYPH_KEYS:
            text += _GLYPH_KEYS[node.glyph]
        elif node.glyph:
            left_out.pass_over("move mark", node.move + node.glyph)
        if node.comment:
            text += f"C[{_escaped(node.comment)}]"
        if len(node.children) != 1:
            return text + "".join(f"({_tree_text(child, left_out)})" for child in node.children)
        node = node.children[0]


def _marks(text: str) -> Iterator[tuple[str, str]]:
    node: list[tuple[str, str]] = []  # A node's move may stand after what is said of it.
    for name, value in properties.tokens(text, escapes=True):
        key = _identifier(name)
        if key in ("(", ";", ")"):
            yield from node
            node = [] if key == ";" else [(key, "")]
        elif key in ("B", "W"):
            node.insert(0, ("move", _move_text(value)))
        elif key == "C" or (key == "GC" and not value.startswith(_FULL_DATE)):
            node.append(("comment", value))
        elif glyph := _GLYPH_OF.get(f"{key}[{value}]"):
            node.append(("glyph", glyph))
        elif key not in _KEYS_KEPT:
            node.append(("other key", f"{key}[{value}]"))


def _escaped(value: str) -> str:
    return re.sub(r"[\]\\]", r"\\\g<0>", properties.one_line(value))


def _identifier(name: str) -> str:
    """Older files spell `W` as `White`: only the capitals count, if there are any."""
    return re.sub("[a-z]", "", name) or name.upper()


def _game_info(tags: Mapping[str, str]) -> str:
    values = {key: properties.one_line(tags.get(tag) or "") for key, tag in TAG_OF.items()}
    day, is_whole = iso_date(values["DT"])
    values |= {"DT": day, "GC": "" if is_whole else _FULL_DATE + values["DT"]}
    return "".join(f"{key}[{_escaped(value)}]" for key, value in values.items() if value)


def _tags(values: dict[str, str]) -> dict[str, str]:
    tags = {tag: values[key] for key, tag in TAG_OF.items() if values.get(key)}
    before, mark, whole = values.get("GC", "").partition(_FULL_DATE)
    if mark and not before and iso_date(whole) == (values.get("DT", ""), False):
        tags["Date"] = whole
    return {tag: value.replace("\n", " ") for tag, value in tags.items()}


def _move_text(value: str) -> str:
    return _GO_STYLE.get(value.strip().lower(), value)


def _require_size(stated: str, size: int) -> None:
    sides = re.fullmatch(r"([0-9]{1,2})(?::([0-9]{1,2}))?", stated.strip())
    if sides is None:
        raise InputError(f"SZ must be a board size, not {excerpt(stated.strip())}")
    if sides[2] not in (None, sides[1]):
        raise OtherVariantError(f"board size {sides[0]}")
    require_board(int(sides[1]), size)


def _is_black(side: str) -> bool:
    letter = _identifier(side.strip())
    if letter not in ("B", "W", "1", "2"):
        raise InvalidPositionError(f"PL must be B or W, not {excerpt(side)}")
    return letter in ("B", "1")


@lru_cache(maxsize=2)  # A file's games mostly share their start.
def _start(
    setup: tuple[tuple[tuple[str, str], ...], ...], black_to_move: bool, size: int
) -> Position:
    # A centre square is never empty in play, so one that is not named has its usual disc.
    black, white = STARTS[size].black, STARTS[size].white
    for node in setup:
        placed = dict.fromkeys(_SETUP, 0)
        for key, value in node:
            area = _area(key, value, size)
            placed[key] |= area
            black = black | area if key == "AB" else black & ~area
            white = white | area if key == "AW" else white & ~area
        # Raises if one node gives both colours.
        Position.from_colors(placed["AB"], placed["AW"], size=size)
    return Position.from_colors(black, white, black_to_move, size)


def _area(key: str, value: str, size: int) -> int:
    """The bitboard of one square, or of a rectangle given as `corner:corner`."""
    passing = size * size
    corners = [_move_text(end).strip().lower() for end in value.split(":")]
    ends = [ACTIONS_OF[size].get(corner, passing) for corner in corners]
    if passing in ends or len(ends) > 2:
        raise InvalidPositionError(f"{key}: {excerpt(value)} is not a square of {board_name(size)}")
    rows, columns = sorted(end // size for end in ends), sorted(end % size for end in ends)
    width = (2 << columns[-1]) - (1 << columns[0])
    return sum(width << size * row for row in range(rows[0], rows[-1] + 1))


def _claimed_result(text: str) -> Outcome | None:
    if text.strip().lower() in ("0", "draw"):
        return Outcome(0)
    if found := _RESULT.match(text.strip().lower()):
        color, margin, forfeit = found.groups()
        winner = 1 if color == "b" else -1
        return Outcome(winner * float(margin or 1), margin is not None, FORFEITS.get(forfeit))
    return None


def _result_text(game: Game) -> str:
    outcome = result_of(game)
    if outcome is None:
        return "?"
    if not outcome.winner:
        return "0"
    how = abs(outcome.margin) if outcome.is_count else (outcome.forfeit or "")[:1].upper()
    return f"{'B' if outcome.winner > 0 else 'W'}+{how}"


def iso_date(text: str) -> tuple[str, bool]:
    """As much of a date as is certain, and whether that is all that the text says."""
    text = text.strip()
    if _SGF_DATES.fullmatch(text):
        return text, True
    if _UNIX_SECONDS.fullmatch(text):
        return datetime.fromtimestamp(int(text), UTC).date().isoformat(), False
    found = _YEAR_FIRST.fullmatch(text)
    if found is None:
        return "", not text.strip("?.-")
    year, month, day = (int(part) if part and part != "??" else 0 for part in found.groups()[:3])
    try:
        known = date(year, month or 1, day or 1).isoformat()
    except ValueError:
        return "", False
    if not month:
        known = known[: len("YYYY")]
    elif not day:
        known = known[: len("YYYY-MM")]
    return known, not found["time"]


def _in_declared_charset(lines: Lines) -> Iterator[Line]:
    """The lines of an SGF file, each game's decoded as its `CA` says.

    That must come before the game is cut up: in Big5, GBK and Shift JIS, the second byte of a
    letter can be that of a backslash or a bracket.
    """
    charset = None
    while line := lines.take_undecoded():
        pieces = _BEFORE_TREE.split(line[1])
        for index, piece in enumerate(pieces):
            if index and not lines.is_labelled:
                root = _root(piece, lines) if index == len(pieces) - 1 else piece
                charset = _declared(root) if _ROOT_KEY.search(root) else charset
            if charset:
                with suppress(UnicodeError):  # The label may be stale.
                    piece = piece.encode(errors="surrogateescape").decode(charset)
            pieces[index] = lines.decode(piece)
        yield line[0], "".join(pieces)


def _root(begun: str, lines: Lines) -> str:
    """A tree's text up to its first move, which may be some lines further on."""
    parts = [begun]
    while not _ROOT_END.search(parts[-1]) and len(parts) < _ROOT_LINES:
        if (line := lines.peek(len(parts) - 1)) is None:
            break
        parts.append(line[1])
    return _ROOT_END.split("\n".join(parts), maxsplit=1)[0]


def _declared(root: str) -> str | None:
    """The encoding that a root's `CA` names, if it is needed and keeps SGF's own signs."""
    if found := _CHARSET.search(root):
        with suppress(InputError, UnicodeError):
            name = require_encoding(found[1])
            if name not in _SELF_EVIDENT and b"(;B[\\]".decode(name) == "(;B[\\]":
                return name
    return None
