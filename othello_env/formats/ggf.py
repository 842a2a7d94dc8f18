"""GGF, the format of the GGS server and of NBoard."""

import re
from collections.abc import Iterator

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import properties
from othello_env.formats.records import Entry, OtherVariantError, Record
from othello_env.formats.replay import START, actions_of, movers, replay
from othello_env.formats.results import RESIGNATION, TIME, GameResult, result_of, with_result
from othello_env.formats.source import Lines
from othello_env.game.position import Position
from othello_env.game.record import Game

_TAG_OF = {
    "PC": "Site",
    "DT": "Date",
    "EV": "Event",
    "PB": "Black",
    "PW": "White",
    "RB": "BlackElo",
    "RW": "WhiteElo",
    "TI": "TimeControl",
}
_TERMINATION_OF = {"r": RESIGNATION, "t": TIME}
_RESULT = re.compile(r"\s*([-+]?[0-9]{1,3}(?:\.[0-9]*)?)(?::(\w))?")
_SIZE = re.compile(r"[0-9]{1,3}")


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its games."""
    return properties.entries(lines, parse_record)


def parse_game(text: str) -> Game:
    """The game of one `(;...;)`."""
    return parse_record(text).as_game()


def parse_record(text: str) -> Record:
    """The record of one `(;...;)`."""
    values: dict[str, str] = {}
    words, by_black, marks = [], [], []
    for key, value in properties.tokens(text):
        if key in ("B", "W"):
            words.append(value.partition("/")[0])
            by_black.append(key == "B")
        elif key in ("(", ")"):
            marks.append(key)
        else:
            values[key] = value
    if marks != ["(", ")"]:
        raise InputError("a GGF game is one run of properties between (; and ;)")
    start = _start(values)
    record = replay(actions_of(words), start, properties.tags_of(values, _TAG_OF), by_black)
    return with_result(record, _claimed_result(values))


def write_game(game: Game) -> str:
    """One line of GGF."""
    squares, side = str(game.start).replace("X", "*").split()
    rows = " ".join(squares[first : first + 8] for first in range(0, 64, 8))
    moves = "".join(
        f"{color}[{'PA' if move == 'pass' else move.upper()}]" for color, move in movers(game)
    )
    header = properties.write_tags(game.tags, _TAG_OF)
    return f"(;GM[Othello]{header}TY[8]RE[{_result_text(game)}]BO[8 {rows} {side}]{moves};)"


def _start(values: dict[str, str]) -> Position:
    if values.get("GM", "othello").strip().lower() not in ("othello", "reversi"):
        raise OtherVariantError("not Othello")
    kind, board = values.get("TY", "").lower(), values.get("BO", "").strip()
    for size in (_SIZE.search(re.sub(r"r[0-9]*", "", kind)), _SIZE.match(board)):
        if size and int(size[0]) != 8:
            raise OtherVariantError(f"board size {int(size[0])}")
    if "a" in kind:
        raise OtherVariantError("anti-Othello")
    if not board:
        if "r" in kind:
            raise InputError(f"the type {excerpt(kind)} has a random start, but BO is missing")
        return START
    try:
        return Position.parse(board.removeprefix("8"))
    except InvalidPositionError as error:
        raise InvalidPositionError(f"BO: {error}") from None


def _claimed_result(values: dict[str, str]) -> GameResult | None:
    result = _RESULT.match(values.get("RE", ""))
    # Edax marks an unfinished game with -127.
    if result is None or float(result[1]) == -127:
        return None
    outcome = GameResult.by(float(result[1]), _TERMINATION_OF.get((result[2] or "").lower()))
    if "KM" in values and outcome.termination is None:
        return GameResult(outcome.winner)  # With komi in it, the margin is no count of discs.
    return outcome


def _result_text(game: Game) -> str:
    outcome = result_of(game)
    if outcome is not None and outcome.termination is not None:
        return f"{64 * outcome.winner:+.3f}:{outcome.termination[0]}"
    return "?" if outcome is None or outcome.margin is None else f"{outcome.margin:+.3f}"
