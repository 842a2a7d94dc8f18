"""Transcripts: moves run together, spaced or numbered, perhaps with a name after them."""

import re

from othello_env.errors import IllegalMoveError, InputError, excerpt
from othello_env.formats.notes import UNHEARD, Notes
from othello_env.formats.records import Record, SmallBoardError
from othello_env.formats.replay import (
    MOVE,
    STARTS,
    Start,
    Written,
    is_game,
    not_a_move,
    position_of,
    replay_written,
    split_moves,
)
from othello_env.formats.results import GameResult, with_result
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, board_name

_FLAGS = re.IGNORECASE | re.ASCII
_NUMBER = r"\d{1,9}+(?:\.++|[):,;]|(?=\s))\s*+"
# A word of moves ends at a separator, so `Parallel` is a name and not a pass.
_WORD = rf"(?:{_NUMBER})?(?:{MOVE}|[-/](?={MOVE}))++[!?]*+(?![^\s,;:=(#%/\[{{])"
_MOVES = re.compile(rf"(?:[\s,;]*+{_WORD})*+", _FLAGS)
_BARE_MOVES = re.compile(r"(?:[a-hA-H][1-8] ?)++")
_VALUE = r"[-+]?\d++(?:\.\d++)?"
_EVALUATION = re.compile(
    rf"(?:[=:]{_VALUE}|(?:/(?:{_VALUE})?){{1,2}}(?<=\d)|\s*+[(\[{{]{_VALUE}[)\]}}]"
    rf"|\s++(?=[-+]){_VALUE})(?![^\s,;])"
)
# Logistello puts + before Black's moves and - before White's, and ends with Black's margin and 10.
_SIGNED_MOVES = re.compile(r"\s*+(?=\S*?\+)(?:\s*+[-+][a-h][1-8])++", _FLAGS)
_MARGIN = re.compile(r"\s*+:\s*+([-+]?\d{1,2})(?:\s++10)?\s*+", _FLAGS)
_BEGINS = re.compile(
    rf"\s*+(?:{_NUMBER}|\+)?[a-z]\d(?:[a-z]\d|{MOVE}|\W|$)|\S*?(?:[a-h][1-8]){{3}}", _FLAGS
)
_BROKEN_MOVE = re.compile(
    rf"(?:{_NUMBER}|[-+])?(?:[a-z]\d|\d[a-h]\b|[a-h]$|\d+\.$|\S*?(?:[a-h][1-8]){{2}})", _FLAGS
)
_LATER_MOVES = re.compile(r"(?<!\w)(?:[a-h][1-8])++(?!\w)", _FLAGS)
_COMMENT_MARK = re.compile(r"\s*+(?:[#%]|//)")
_NAME_MARK = re.compile(r"\s*+=")
_RESULT = re.compile(r"\d{1,2}-\d{1,2}|1/2-1/2")
_SCORE = re.compile(r"(?<![\w-])[-+]\d|^\W*+\d++\W*+$")
_NUMBERS = re.compile(r"\[?\d{1,2}+(?:[\s,;]++\d{1,2}+)++[\s,;]*+\]?", _FLAGS)
_NUMBER_AMONG_MOVES = re.compile(r"\d(?<![A-Za-z\d]\d)\d*+")
_START_OF_NAME = {
    name: start for size, start in STARTS.items() for name in (str(size), board_name(size))
}
# For each size, the squares with which a game can begin.
FIRST_MOVES = {4: "b1|a2|d3|c4", 6: "c2|b3|e4|d5", 8: "d3|c4|f5|e6"}


def looks_like_transcript(text: str) -> bool:
    """Whether a line begins with what is meant as moves, sound or not."""
    return _BEGINS.match(text) is not None


def is_bare_moves(text: str) -> bool:
    """Whether a text is squares and nothing else: the commonest, which skips the other tests."""
    return _BARE_MOVES.fullmatch(text) is not None


def is_numbers(text: str) -> bool:
    """Whether a line is a list of small numbers and nothing else."""
    return _NUMBERS.fullmatch(text) is not None


def looks_like_actions(text: str, size: int) -> bool:
    """Whether a list of numbers begins as a game does, and is too long to be a date."""
    numbers = _numbers(text) if is_numbers(text) else []
    return len(numbers) > 3 and is_game(numbers[:1], STARTS[size])


def holds_game(text: str, size: int) -> bool:
    """Whether a game's first three moves stand anywhere among the first squares in a text."""
    squares = re.findall("[a-h][1-8]", text.lower())[:100]
    return any(is_game(squares[at : at + 3], STARTS[size]) for at in range(len(squares) - 2))


def count_moves(text: str) -> int:
    """How many moves a text begins with."""
    return len(leading_moves(text))


def leading_moves(text: str) -> list[str]:
    """The moves with which a text begins."""
    return _moves(_cut(text)[0])


def move_numbers(text: str) -> list[int]:
    """The move numbers among the moves with which a text begins."""
    return [int(number) for number in _NUMBER_AMONG_MOVES.findall(_cut(text)[0])]


def usual_start(stated: object, moves: str | Written, size: int) -> Start:
    """The start of a game beside a key or a column named `size`, when `size` is being read.

    Another program may mean anything by that name, so it counts only if the moves bear it out.
    """
    start = _START_OF_NAME.get(str(stated).lower())
    if start and is_game(leading_moves(moves) if isinstance(moves, str) else moves, start):
        return start
    return size


def parse_transcript(
    text: str, start: Start, tags: dict[str, str] | None = None, notes: Notes = UNHEARD
) -> Record:
    """The game of one transcript. Text after the moves becomes its `Name` or `Result` tag."""
    if is_bare_moves(text):
        return replay_written(_moves(text), start, tags)
    moves, evaluations, rest = _cut(text)
    written, position = _moves(moves), position_of(start)
    by_black = [sign == "+" for sign in re.findall("[-+]", moves)] if "+" in moves else []
    tags = tags or {}
    if by_black and (margin := _MARGIN.fullmatch(rest)):
        record = replay_written(written, start, tags, by_black)
        return with_result(record, GameResult.by(int(margin[1]), size=position.size), notes)
    if name := _name(rest, written, position):
        tag = "Result" if _RESULT.fullmatch(name) else "Name"
        tags = {tag: name} | tags
        if tags[tag] != name:
            notes.pass_over("label", name)
    for number in _stray_numbers(moves):
        notes.pass_over("number", number)
    for evaluation in evaluations:
        notes.pass_over("evaluation", evaluation.strip())
    return replay_written(written, start, tags, by_black)


def parse_continuation(text: str, start: Position, tags: dict[str, str], notes: Notes) -> Record:
    """The game of the moves that follow a position on its line."""
    moves, _, rest = _cut(text)
    if moves and "+" not in moves and _SCORE.search(rest) and not _COMMENT_MARK.match(rest):
        raise InputError(
            f"{excerpt(text.strip(' ;,'))} is either a game or a best line and its score; "
            "write a score as in G8:+18, or put # before a name"
        )
    return parse_transcript(text, start, tags, notes)


def parse_actions(text: str, size: int) -> Record:
    """The game of a list of numbers."""
    try:
        return replay_written(_numbers(text), size)
    except SmallBoardError:
        raise
    except IllegalMoveError as error:
        hint = f"numbers are read as actions, {numbering(size)}, with {size * size} for a pass"
        raise IllegalMoveError(f"{error} ({hint})") from None


def numbering(size: int) -> str:
    """How squares are numbered, for a message."""
    return f"from a1 = 0 to {MOVE_TEXTS[size][-2]} = {size * size - 1}"


def write_game(game: Game) -> str:
    """The moves in lower case with no passes, after the start if that is not the usual one."""
    if game.start == STARTS[game.size] and game.moves:
        return game.transcript
    return f"{game.start}; {game.transcript}".rstrip()


def _moves(text: str) -> list[str]:
    return split_moves(text.lower())


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def _cut(text: str) -> tuple[str, list[str], str]:
    """The moves with which a text begins, the evaluations among them, and the rest."""
    if signed := _SIGNED_MOVES.match(text):
        return signed[0], [], text[signed.end() :]
    end = _moves_end(text, 0)
    runs, evaluations = [text[:end]], list[str]()
    while runs[-1] and (evaluation := _EVALUATION.match(text, end)):
        further = _moves_end(text, evaluation.end())
        if further == evaluation.end() and not evaluations:
            break  # A lone number after all the moves is the game's, and not its last move's.
        evaluations.append(evaluation[0])
        runs.append(text[evaluation.end() : further])
        end = further
    return " ".join(runs), evaluations, text[end:]


def _stray_numbers(moves: str) -> list[str]:
    """The numbers among moves, unless they count them: from the front, and one by one."""
    numbers = _NUMBER_AMONG_MOVES.findall(moves)
    first = int(numbers[0]) if len(numbers) > 1 else 1
    in_step = all(int(number) == due for due, number in enumerate(numbers, first))
    return [] if in_step and moves.lstrip(" \t,;")[:1].isdigit() else numbers


def _moves_end(text: str, offset: int) -> int:
    moves = _MOVES.match(text, offset)
    return moves.end() if moves else offset


def _name(rest: str, moves: list[str], start: Position) -> str:
    """The text after the moves, once it is clear that no more moves hide in it."""
    name = rest.strip(" \t,;").lstrip(":=#%/ \t").strip()
    if not name or (moves and _COMMENT_MARK.match(rest)):
        return name
    is_marked = _NAME_MARK.match(rest) is not None
    if not moves or (_BROKEN_MOVE.match(name) and not is_marked):
        separator = rest[: rest.index(name)].strip(" \t,;")
        if separator and count_moves(name):
            raise InputError(
                f"move {len(moves) + 1}: {excerpt(separator)} cannot stand before a move; "
                "part moves with spaces, or put # before a name"
            )
        word = re.sub(rf"^(?:{_NUMBER}(?=\S))?", "", name).split()[0]
        sound = re.match(rf"{MOVE}*", word, _FLAGS)
        done = sound[0] if sound and sound.end() < len(word) else ""
        raise not_a_move(len(moves) + len(_moves(done)) + 1, word[len(done) :], start.size)
    is_set_apart = is_marked or rest.startswith(("\t", "  "))
    # What opens with a word, or after `=` with no number, is not a run of evaluated moves.
    opens_as_name = re.match(r"(?![-+]?\d)" if is_marked else r"\W?[^\W\d]{3}", name)
    if is_set_apart and opens_as_name and not re.search(r"(?i)[a-h][1-8]=", name):
        return name
    later = _moves(" ".join(_LATER_MOVES.findall(name)))
    is_evaluated = any(_EVALUATION.match(name, move.end()) for move in _LATER_MOVES.finditer(name))
    is_set_apart = is_set_apart and not is_evaluated
    is_prose = len(later) == 1 and re.search(r"[^\W\d]{3}", name)
    if later and not (is_set_apart and (is_prose or not is_game(moves + later[:2], start))):
        raise InputError(
            f"move {len(moves) + 1}: {excerpt(name)} is either a name or damaged moves; "
            "put # before a name"
        )
    return name
