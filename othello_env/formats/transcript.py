"""Transcripts: moves run together, spaced or numbered, perhaps with a name after them."""

import re

from othello_env.errors import InputError, excerpt
from othello_env.formats.records import Record
from othello_env.formats.replay import ACTION_OF, MOVE, START, not_a_move, replay, split_moves
from othello_env.game.position import Position
from othello_env.game.record import Game

_FLAGS = re.IGNORECASE | re.ASCII
_NUMBER = r"\d{1,9}+(?:\.++|[):,;]|(?=\s))\s*+"
# A word of moves ends at a separator, so `Parallel` is a name and not a pass.
_WORD = rf"(?:{_NUMBER})?(?:{MOVE}|-(?={MOVE}))++[!?]*+(?![^\s,;:=(#%])"
_MOVES = re.compile(rf"(?:[\s,;]*+{_WORD})*+", _FLAGS)
_BEGINS = re.compile(
    rf"\s*+(?:{_NUMBER})?[a-z]\d(?:[a-z]\d|{MOVE}|\W|$)|\S*?(?:[a-h][1-8]){{3}}", _FLAGS
)
_BROKEN_MOVE = re.compile(
    rf"(?:{_NUMBER})?(?:[a-z]\d|\d[a-h]\b|[a-h]$|\d+\.$|\S*?(?:[a-h][1-8]){{2}})", _FLAGS
)
_LATER_MOVES = re.compile(r"(?<!\w)(?:[a-h][1-8])++(?!\w)", _FLAGS)
_NAME_MARK = re.compile(r"\s*+(?:[=#%]|//)")
_RESULT = re.compile(r"\d{1,2}-\d{1,2}|1/2-1/2")


def looks_like_transcript(text: str) -> bool:
    """Whether a line begins with what is meant as moves, sound or not."""
    return _BEGINS.match(text) is not None


def count_moves(text: str) -> int:
    """How many moves a text begins with."""
    return len(split_moves(text[: _moves_end(text)].lower()))


def move_numbers(text: str) -> list[int]:
    """The move numbers among the moves with which a text begins."""
    moves = text[: _moves_end(text)]
    return [int(number) for number in re.findall(r"(?<![A-Za-z\d])\d+", moves)]


def parse_transcript(
    text: str, start: Position = START, tags: dict[str, str] | None = None
) -> Record:
    """The game of one transcript. Text after the moves becomes its `Name` or `Result` tag."""
    end = _moves_end(text)
    actions = [ACTION_OF[move] for move in split_moves(text[:end].lower())]
    name = text[end:].strip(" \t,;").lstrip(":=#%/ \t").strip()
    is_marked = _NAME_MARK.match(text, end) is not None
    if name and (not actions or (_BROKEN_MOVE.match(name) and not is_marked)):
        word = re.sub(rf"^(?:{_NUMBER}(?=\S))?", "", name).split()[0]
        sound = re.match(rf"{MOVE}*", word, _FLAGS)
        done = sound[0] if sound and sound.end() < len(word) else ""
        raise not_a_move(len(actions) + len(split_moves(done.lower())) + 1, word[len(done) :])
    if _LATER_MOVES.search(name) and not (is_marked or text.startswith(("\t", "  "), end)):
        raise InputError(
            f"move {len(actions) + 1}: {excerpt(name)} is either a name or damaged moves; "
            "put a tab or # before a name"
        )
    named = {"Result" if _RESULT.fullmatch(name) else "Name": name} if name else {}
    return replay(actions, start, named | (tags or {}))


def write_game(game: Game) -> str:
    """The moves in lower case with no passes, after the start if that is not the usual one."""
    if game.start == START and game.moves:
        return game.transcript
    return f"{game.start}; {game.transcript}".rstrip()


def _moves_end(text: str) -> int:
    moves = _MOVES.match(text)
    return moves.end() if moves else 0
