"""SGF with `GM[2]`. The main line is read, and variations are passed over."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import properties
from othello_env.formats.charsets import in_declared_charset
from othello_env.formats.dates import iso_date
from othello_env.formats.notes import UNHEARD, Notes
from othello_env.formats.records import Entry, OtherVariantError, Record, require_board
from othello_env.formats.replay import ACTIONS_OF, STARTS, Start, movers, replay_written
from othello_env.formats.results import RESIGNATION, TIME, GameResult, result_of, with_result
from othello_env.formats.source import Lines
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, board_name, squares_of

_TAG_OF = {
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
_ONCE_A_GAME = {*_TAG_OF, "GM", "SZ", "RE", "GC"}
_FULL_DATE = "Date: "
_RESULT = re.compile(r"([BW])\+(?:([0-9]{1,3}(?:\.[0-9]*)?)|([RT]))?")


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its games."""
    parse = partial(parse_record, notes=lines.notes, size=lines.size)
    return properties.entries(in_declared_charset(lines), parse, has_escapes=lambda _: True)


def parse_record(text: str, notes: Notes = UNHEARD, size: int = 8) -> Record:
    """The record of one game tree."""
    values: dict[str, str] = {}
    words: list[str] = []
    by_black: list[bool] = []
    setup: list[list[tuple[str, str]]] = [[]]  # by node
    turns: dict[int, str] = {}  # `PL`, by the number of moves before its node
    # The set-up may share its node with the first move, but no later one.
    played, late_setup = 0, False
    for name, value in properties.tokens(text, escapes=True):
        key = name if name.isupper() else _identifier(name)
        if key == ")":
            break  # The main line takes the first branch each time, so it ends here.
        if key == ";":
            played = len(words)
            setup += [[]] if setup[-1] else []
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
    # Squares that are set up do not show their board, so there the format's default holds.
    stated = values.get("SZ", "8" if setup[0] else None)
    _require_othello(values.get("GM", "2"), stated, size)
    if late_setup:
        raise InputError("discs are added or removed in the middle of the game")
    first = turns.get(0, "W" if by_black[:1] == [False] and setup[0] else "B")
    start: Start = _start(setup, _is_black(first), size)
    if stated is None and start == STARTS[size]:
        start = size
    record = replay_written(words, start, _tags(values), by_black)
    if words and len(words) in turns:
        _check_last_turn(record.position, _is_black(turns[len(words)]))
    return with_result(record, _claimed_result(values.get("RE", ""), size), notes)


def write_game(game: Game) -> str:
    """One line of SGF, with squares written as Edax and Cassio write them."""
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
    moves = "".join(f";{color}[{'PA' if move == 'pass' else move}]" for color, move in movers(game))
    header = f"GM[2]FF[4]CA[UTF-8]SZ[{game.size}]{_game_info(game.tags)}"
    turn = "B" if start.black_to_move else "W"
    return f"(;{header}RE[{_result_text(game)}]{setup}PL[{turn}]{moves})"


def _identifier(name: str) -> str:
    """Older files spell `W` as `White`: only the capitals count, if there are any."""
    return re.sub("[a-z]", "", name) or name.upper()


def _game_info(tags: Mapping[str, str]) -> str:
    values = {key: properties.one_line(tags.get(tag) or "") for key, tag in _TAG_OF.items()}
    date, is_whole = iso_date(values["DT"])
    values |= {"DT": date, "GC": "" if is_whole else _FULL_DATE + values["DT"]}
    escaped = {key: re.sub(r"[\]\\]", r"\\\g<0>", value) for key, value in values.items()}
    return "".join(f"{key}[{value}]" for key, value in escaped.items() if value)


def _tags(values: dict[str, str]) -> dict[str, str]:
    tags = properties.tags_of(values, _TAG_OF)
    before, mark, date = values.get("GC", "").partition(_FULL_DATE)
    if mark and not before and iso_date(date) == (values.get("DT", ""), False):
        tags["Date"] = date
    return {tag: value.replace("\n", " ") for tag, value in tags.items()}


def _move_text(value: str) -> str:
    return _GO_STYLE.get(value.strip().lower(), value)


def _require_othello(game: str, stated: str | None, size: int) -> None:
    if game.strip().lower() not in ("2", "othello", "reversi"):
        raise OtherVariantError("not Othello")
    if stated is None:
        return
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


def _check_last_turn(final: Position, is_black: bool) -> None:
    if final.black_to_move != is_black and not (final.must_pass or final.is_over):
        raise InputError("PL, after the last move, gives the turn to the wrong side")


def _start(setup: list[list[tuple[str, str]]], black_to_move: bool, size: int) -> Position:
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


def _claimed_result(text: str, size: int) -> GameResult | None:
    text = text.strip().upper()
    if text in ("0", "DRAW"):
        return GameResult.by(0, size=size)
    result = _RESULT.match(text)
    if result is None:
        return None
    winner = 1 if result[1] == "B" else -1
    if result[2]:
        return GameResult.by(winner * float(result[2]), size=size)
    return GameResult(winner, None, {"R": RESIGNATION, "T": TIME}.get(result[3]))


def _result_text(game: Game) -> str:
    outcome = result_of(game)
    if outcome is None or not outcome.winner:
        return "?" if outcome is None else "0"
    how = abs(outcome.margin) if outcome.margin else (outcome.termination or "")[:1].upper()
    return f"{'B' if outcome.winner > 0 else 'W'}+{how}"
