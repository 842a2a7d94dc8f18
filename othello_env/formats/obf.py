"""Positions as text: OBF lines with their scores, and Edax's FEN."""

import re

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats.moves import FLAGS, MOVE
from othello_env.formats.records import OtherVariantError, Record
from othello_env.formats.replay import action_of
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS, SIZES, board_name

DISC = r"[-._XOBW*]"
SIDE = r"(?P<side>black|white|[XOBW*])(?:\s+to\s+(?:move|play))?(?![\w*.-])"
# The squares of a small board, run together. With no letter they would be a rule or an ornament.
SMALL_BOARD = rf"(?=[-._*]{{0,35}}[XOBW]){DISC}{{16}}(?:{DISC}{{20}})?(?![^\s,;])"

_SQUARE = rf"(?:[\s/|]*+{DISC})"
_SMALL = "|".join(rf"(?!(?:[\s/|]*+[-._*]){{{count}}}){_SQUARE}{{{count}}}" for count in (36, 16))
# A small board must not be the first part of a larger one that is damaged.
_BOARD = re.compile(
    rf"(?P<squares>{_SQUARE}{{64}}|(?P<small>{_SMALL})(?=[\s,;]))[\s,;]*+{SIDE}"
    rf"(?(small)(?!{_SQUARE}++(?![^\s,;])))",
    FLAGS,
)
_RANK = "[pP1-8]{1,8}"
_FEN = re.compile(
    rf"\s*({_RANK}/{_RANK}(?:/{_RANK}/{_RANK}){{1,3}})\s+([bwBW])\b(?: \S+ \S+ \d+ \d+)?"
)
_GGS_BOARD = re.compile(r"\s*+(?:BO)?\[\s*+(\d{1,3})\s([-*OX\s]*+)\]", FLAGS)
_SIDE_FIRST = re.compile(
    rf"\s*+{SIDE}[\s:,;]++(?=(?:(?:{DISC}{{8}}[\s/|]?){{7}}{DISC}{{8}}|{SMALL_BOARD})(?![^\s,;]))",
    FLAGS,
)
_SQUARES = re.compile(rf"{_SQUARE}{{64}}|\s*+{SMALL_BOARD}", FLAGS)
_UNBROKEN_SQUARES = re.compile(rf"\s*+({DISC}{{64}}|{SMALL_BOARD})(?=[\s,;]|$)", FLAGS)
_BARE_BOARD = re.compile(rf"(?!.*\S\S\s++\S$)(?:\s*+{DISC}){{64}}\s*+|\s*+{SMALL_BOARD}\s*+", FLAGS)
_SMALL_SQUARES = re.compile(rf"\s*+{SMALL_BOARD}", FLAGS)
_DISC_WORDS = re.compile(rf"(?:\s*+{DISC}++(?![^\s;]))++", FLAGS)
_SCORE = re.compile(
    rf"[\s;,]*+(?:(?P<move>{MOVE})(?:\s*+[:=]|\s)\s*+)?"
    r"(?P<score>[-+]?\d{1,3})(?:\.0*+)?(?![^\s;,])",
    FLAGS,
)
# A number is a score unless it counts the moves, as in `2. d3`, or begins a result: `33-31`.
_SCORED = re.compile(
    rf"[\s;,]*+(?:$|[%#/]|[\w-]++\s*+:"
    rf"|(?:{MOVE}(?:\s*+=|\s)\s*+(?!\d++\s++{MOVE}(?![\s:=]++[-+]?\d)))?"
    rf"[-+]?\d++(?![-/]\d|[.)]++\s*+[a-z]\w*+(?!\s*+[:=])))",
    FLAGS,
)
_BINARY_BOARD = re.compile(r"\s*[012.-]{64}")
_FILLER = -127


def looks_like_position(text: str) -> bool:
    """Whether a line is meant as a position, sound or not."""
    if any(form.match(text) for form in (_BOARD, _FEN, _GGS_BOARD, _SIDE_FIRST, _SMALL_SQUARES)):
        return True
    head = text.lstrip()[:64].upper()
    if _BINARY_BOARD.match(head):
        return bool(head.strip("-."))
    letters = set(head.partition(";")[0])
    if letters <= set("XO-.* ") and letters & set("XO"):
        return True
    return sum(map(head.count, "XOBW*-._")) >= 40 and sum(map(head.count, "XOBW")) >= 2


def is_bare_board(text: str) -> bool:
    """Whether a text has all of a board's squares, and leaves the side to move to another."""
    return _BARE_BOARD.fullmatch(text) is not None


def shows_size(text: str, size: int) -> bool:
    """Whether a position's text has its rows apart, and so is no part of a larger board."""
    rows = rf"(?<![-.XO])(?:{DISC}{{{size}}}[ /|]){{{size - 1}}}"
    return bool(_FEN.search(text) or _GGS_BOARD.match(text) or re.search(rows, text, FLAGS))


def split_position(text: str) -> tuple[Position, str]:
    """The position with which a text begins, and the rest of the text."""
    if fen := _FEN.match(text):
        return _from_fen(fen[1], fen[2]), text[fen.end() :]
    if ggs := _GGS_BOARD.match(text):
        if int(ggs[1]) not in SIZES:
            raise OtherVariantError(size=int(ggs[1]))
        return of_size(int(ggs[1]), Position.parse(ggs[2])), text[ggs.end() :]
    if first := _SIDE_FIRST.match(text):
        text = with_side(text[first.end() :], first["side"])
    board = _BOARD.match(text)
    # A lone disc after the side to move shows that the board had a square too many.
    if board and not re.match(rf"\s+{DISC}\s*(?:;|$)", text[board.end() :], FLAGS):
        squares = re.sub(r"[/|]", "", board["squares"])
        return _from_squares(squares, board["side"][0]), text[board.end() :]
    if _BINARY_BOARD.match(text) and re.match(r"[\s.-]*[012]", text):
        raise InvalidPositionError(
            "a board of digits does not say which is Black: write X for Black, O for White and - "
            "for empty"
        )
    if not board and (unbroken := _UNBROKEN_SQUARES.match(text)):
        after = text[unbroken.end() :].strip(" \t,;")
        raise InvalidPositionError(
            f"a position is {len(unbroken[1])} squares and then the side to move (X or O)"
            + (f", not {excerpt(after)}" if after else "")
        )
    # What follows a board that is a few squares out is no part of the fault.
    words = _DISC_WORDS.match(text)
    head = words[0] if words and len(words[0]) > 56 else text.partition(";")[0]
    return Position.parse(head), text[len(head) :]


def of_size(size: int, position: Position) -> Position:
    """The position, if it is of the size that its record states."""
    if position.size != size:
        raise InvalidPositionError(
            f"the size is given as {board_name(size)}, but the board is {board_name(position.size)}"
        )
    return position


def is_black(side: str) -> bool:
    """Whether the text that names a side begins with a name or a letter for Black."""
    return side[0] in "XxBb*"


def with_side(text: str, side: str) -> str:
    """A position's text with a side to move that was given apart. Any of its own must agree."""
    squares = _SQUARES.match(text)
    if squares and not _BOARD.match(text):
        return f"{squares[0]} {side}{text[squares.end() :]}"
    if split_position(text)[0].black_to_move != is_black(side):
        raise InvalidPositionError("the side to move is given as both Black and White")
    return text


def begins_with_score(text: str) -> bool:
    """Whether what follows a position is its scores, if anything, and not a game."""
    return _SCORED.match(text) is not None


def parse_position(text: str) -> Position:
    """A text that holds one position and nothing else."""
    position, rest = split_position(text)
    if rest.strip(" \t;"):
        raise InvalidPositionError(f"unexpected {excerpt(rest.strip())} after the position")
    return position


def parse_scores(position: Position, text: str) -> Record:
    """The record of a position that is followed by `MOVE:SCORE;` items, or by a bare score."""
    text = re.split(r"[%#]|//", text, maxsplit=1)[0].rstrip(" \t;,")
    move_scores: dict[int, int] = {}
    bare: set[int] = set()
    offset = 0
    while offset < len(text):
        item = _SCORE.match(text, offset)
        if item is None:
            found = text[offset:].lstrip(" \t;,").partition(";")[0]
            raise InputError(f"expected a move and its score, as in G8:+18, not {excerpt(found)}")
        offset, move, score = item.end(), item["move"], int(item["score"])
        if move == "--" and score == _FILLER:
            continue
        action = None if move is None else action_of(move, position.size)
        if action is None or (action == position.pass_action and position.is_over):
            bare.add(score)
        elif move_scores.setdefault(action, score) != score:
            raise InputError(f"{move.lower()} has two different scores")
    if len(bare) > 1:
        raise InputError("there are several scores with no move; write each as in G8:+18")
    return scored(position, min(bare, default=None), move_scores)


def scored(position: Position, score: int | None, move_scores: dict[int, int]) -> Record:
    """A position with the scores that a file claims, which must be possible ones."""
    for action in move_scores.keys() - position.legal_moves():
        position.play(action)  # Raises, with the cause.
    most = position.size**2
    for claimed in (score or 0, *move_scores.values()):
        if abs(claimed) > most:
            raise InputError(f"a score lies from -{most} to +{most}, not at {excerpt(claimed)}")
    best = max(move_scores.values(), default=None) if score is None else score
    return Record(position, None, best, move_scores)


def write_record(record: Record) -> str:
    """One OBF line."""
    return f"{record.position};{write_scores(record)}"


def write_scores(record: Record) -> str:
    """The items that follow a position, best move first."""
    ranked = sorted(record.move_scores.items(), key=lambda item: -item[1])
    texts = (*MOVE_TEXTS[record.position.size][:-1], "pa")
    items = [f" {texts[action].upper()}:{score:+d};" for action, score in ranked]
    if record.score is not None and record.score != max(record.move_scores.values(), default=None):
        items.insert(0, f" {record.score:+d};")
    return "".join(items)


def write_fen(position: Position) -> str:
    """Edax's FEN: rows from the last to the first, `p` for Black and `P` for White."""
    rows = "/".join(rows_of(position)[::-1]).translate(str.maketrans("XO", "pP"))
    packed = re.sub("-+", lambda run: str(len(run[0])), rows)
    return f"{packed} {'b' if position.black_to_move else 'w'} - - 0 1"


def rows_of(position: Position) -> list[str]:
    """The letters of each row, from the first."""
    squares, size = str(position), position.size
    return [squares[first : first + size] for first in range(0, size * size, size)]


def _from_squares(squares: str, side: str) -> Position:
    if "*" not in squares or not re.search("[XB]", squares, FLAGS):
        return Position.parse(f"{squares} {side}")
    # Beside another letter for Black, a star is how programs draw a legal move.
    position = Position.parse(squares.replace("*", "-") + " " + side)
    stars = [square for square, disc in enumerate("".join(squares.split())) if disc == "*"]
    if stars != position.legal_moves():
        raise InvalidPositionError(
            "* could be a black disc or a mark on an empty square; use one letter for Black"
        )
    return position


def _from_fen(board: str, side: str) -> Position:
    rows = re.sub(r"\d", lambda run: "-" * int(run[0]), board).split("/")[::-1]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows):
            raise InvalidPositionError(
                f"row {number} of the FEN has {len(row)} squares, not {len(rows)}"
            )
    return Position.parse("".join(rows).translate(str.maketrans("pP", "XO")) + " " + side)
