"""Transcripts: a game's moves or actions, perhaps with a name after them."""

import re

from othello_env.errors import IllegalMoveError, InputError, InvalidMoveError, excerpt
from othello_env.formats.moves import FLAGS, MOVE, is_bare_moves, scan, split_moves
from othello_env.formats.records import IGNORED, Notes, Record, SmallBoardError
from othello_env.formats.replay import STARTS, Start, Written, is_game, not_a_move, replay_written
from othello_env.formats.results import Outcome, with_result
from othello_env.formats.tags import with_tags
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, board_name

_NUMBER = r"\d{1,9}+(?:\.++|[):,;]|(?=\s))\s*+"
_BEGINS = re.compile(
    rf"\s*+(?:{_NUMBER}|\+)?[a-z]\d(?:[a-z]\d|{MOVE}|\W|$)|\S*?(?:[a-h][1-8]){{3}}", FLAGS
)
_BROKEN_MOVE = re.compile(
    rf"(?:{_NUMBER}|[-+])?(?:[a-z]\d|\d[a-h]\b|[a-h]$|\d+\.$|\S*?(?:[a-h][1-8]){{2}})", FLAGS
)
# One key too many or one wrong, as in `dd3` and `hl`, with no real word after it.
_MISTYPED_MOVE = re.compile(
    rf"(?:{_NUMBER})?(?:[bw]:)?(?:\S?[a-h]\W?[1-8]\S?|[a-h]\S|[^\W\d][1-8]|[a-h]\w[1-8])"
    r"(?!\S|.*[^\W\d]{3})",
    re.IGNORECASE,
)
_LATER_MOVES = re.compile(r"(?<!\w)(?:[a-h][1-8])++(?!\w)", FLAGS)
_COMMENT_MARK = re.compile(r"\s*+(?:[#%]|//)")
_LOGISTELLO_MARGIN = re.compile(r"\s*+:\s*+([-+]?\d{1,2})(?:\s++10)?\s*+", FLAGS)
_ACTIONS = re.compile(r"\[?\s*+\d{1,2}+(?:[\s,;]++\d{1,2}+)++[\s,;]*+\]?", FLAGS)


def looks_like_transcript(text: str) -> bool:
    """Whether a line begins with what is meant as moves, sound or not."""
    return bool(_BEGINS.match(text)) or any(move in MOVE_TEXTS[8][:-1] for move in scan(text).moves)


def actions_in(text: str) -> list[int]:
    """The numbers of a text that is a list of small numbers and nothing else."""
    return list(map(int, re.findall(r"\d+", text))) if _ACTIONS.fullmatch(text) else []


def looks_like_actions(text: str, size: int) -> bool:
    """Whether a list of numbers begins as a game does, and is too long to be a date."""
    actions = actions_in(text)
    return len(actions) > 3 and is_game(actions[:1], STARTS[size])


def is_numbers(text: str) -> bool:
    """Whether a line holds several small numbers and no word, like a row of move numbers."""
    return not re.search(r"[^\W\d]{2}|\d{3}", text) and len(re.findall(r"\d+", text)) > 3


def numbering(size: int) -> str:
    """How numbers are read, for a message."""
    last = size * size - 1
    return (
        f"numbers are read as actions, from a1 = 0 to {MOVE_TEXTS[size][-2]} = {last}, with "
        f"{last + 1} for a pass. Turn Othello-GPT's tokens into actions with tokens_to_actions, "
        "and write a grid of move numbers as a transcript"
    )


def usual_start(stated: object, moves: str | Written, size: int) -> Start:
    """The start of a game beside a key or a column named `size`, when `size` is being read.

    Another program may mean anything by that name, so it counts only if the moves bear it out.
    """
    for each, start in STARTS.items():
        is_named = str(stated).lower() in (str(each), board_name(each))
        if is_named and is_game(scan(moves).moves if isinstance(moves, str) else moves, start):
            return start
    return size


def parse_transcript(text: str, start: Start, notes: Notes = IGNORED) -> Record:
    """The game of one transcript. Text after the moves becomes its `Name` or `Result` tag."""
    if is_bare_moves(text):
        return replay_written(split_moves(text.lower()), start)
    moves, by_black, numbers, evaluations, rest = scan(text)
    if not moves and (actions := actions_in(text)):
        return _parse_actions(actions, start)
    record = replay_written(moves, start, None, by_black)
    first = numbers[0] if len(numbers) > 1 else 1
    counts_moves = numbers == list(range(first, first + len(numbers)))
    if numbers and not (counts_moves and text.lstrip(" \t,;")[:1].isdigit()):
        notes.pass_over("number", *map(str, numbers))
    notes.pass_over("evaluation", *evaluations)
    if by_black and (margin := _LOGISTELLO_MARGIN.fullmatch(rest)):
        return with_result(record, Outcome(int(margin[1])), notes)
    if rest and (name := _name(rest, moves, record)):
        tag = "Result" if re.fullmatch(r"\d{1,2}-\d{1,2}|1/2-1/2", name) else "Name"
        return with_tags(record, {tag: name}, notes)
    return record


def parse_continuation(text: str, start: Position, notes: Notes) -> Record:
    """The game of the moves that follow a position on its line."""
    found = scan(text)
    has_score = re.search(r"(?<![\w-])[-+]\d|^\W*+\d++\W*+$", found.rest)
    if found.moves and has_score and not (found.by_black or _COMMENT_MARK.match(found.rest)):
        raise InputError(
            f"{excerpt(text.strip(' ;,'))} is either a game or a best line and its score; "
            "write a score as in G8:+18, or put # before a name"
        )
    return parse_transcript(text, start, notes)


def write_game(game: Game) -> str:
    """The moves in lower case with no passes, after the start if that is not the usual one."""
    if game.start == STARTS[game.size] and game.moves:
        return game.transcript
    return f"{game.start}; {game.transcript}".rstrip()


def _parse_actions(actions: list[int], start: Start) -> Record:
    try:
        return replay_written(actions, start)
    except SmallBoardError:
        raise
    except IllegalMoveError as error:
        size = start if isinstance(start, int) else start.size
        raise IllegalMoveError(f"{error} ({numbering(size)})") from None


def _name(rest: str, moves: list[str], record: Record) -> str:
    """The text after the moves, once it is clear that no more moves hide in it."""
    name = rest.strip(" \t,;").lstrip(":=#%/ \t").strip()
    if not name or (moves and _COMMENT_MARK.match(rest)):
        return name
    is_marked = rest.lstrip().startswith("=")
    is_mistyped = _MISTYPED_MOVE.match(name) and not record.position.is_over
    is_broken = not moves or (not is_marked and (is_mistyped or _BROKEN_MOVE.match(name)))
    is_after_mark = rest[: rest.index(name)].strip(" \t,;") and scan(name).moves
    if is_broken and not is_after_mark:
        word = re.sub(rf"^(?:{_NUMBER}(?=\S))?", "", name).split()[0]
        fault = re.sub(rf"^{MOVE}*(?=\D)", "", word, flags=FLAGS)
        sound = split_moves(word.removesuffix(fault).lower())
        error = not_a_move(len(moves) + len(sound) + 1, fault, record.position.size)
        raise InvalidMoveError(f"{error}. Put # before a name") if moves and is_mistyped else error
    # What opens with a word, or after `=` with no number, is not a run of evaluated moves.
    opens_as_name = re.match(r"(?![-+]?\d)" if is_marked else r"\W?[^\W\d]{3}", name)
    is_set_apart = is_marked or rest.startswith(("\t", "  "))
    may_name_squares = is_set_apart and opens_as_name and not re.search(r"(?i)[a-h][1-8]=", name)
    if is_broken or (_LATER_MOVES.search(name) and not may_name_squares):
        raise InputError(
            f"move {len(moves) + 1}: {excerpt(rest.strip())} is either a name or damaged moves; "
            "separate moves with spaces, or put # before a name"
        )
    return name
