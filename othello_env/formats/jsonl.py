"""JSON Lines: one object for each game, position or tactic."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.formats import obf, transcript
from othello_env.formats.records import Entry, Record, Tactic
from othello_env.formats.replay import START, actions_of, not_a_move, replay
from othello_env.formats.results import tags_with_result
from othello_env.formats.source import Lines, is_remark
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS

VERSION = 1
_GAME, _POSITION, _TACTICS = "othello-game", "othello-position", "othello-tactics"


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its objects."""
    for number, text in lines:
        if not is_remark(text):
            yield f"line {number}", partial(parse_record, text)


def parse_record(text: str) -> Record:
    """The record of one object. One with no `format` is known by its keys."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it nests too deeply, or a number is too long")
        raise InputError(f"expected one JSON object on each line: {cause}") from None
    if not isinstance(document, dict):
        raise InputError(f"expected a JSON object, not {excerpt(text)}")
    fields = {key.lower(): value for key, value in document.items() if value is not None}
    kind = fields.get("format", _POSITION if "position" in fields else _GAME)
    kind = require_choice("format", str(kind).lower(), (_GAME, _POSITION, _TACTICS))
    if (version := require_int("version", fields.get("version", VERSION), 1)) > VERSION:
        raise InputError(f"format version {version} is unknown to this release; upgrade it")
    if kind == _GAME:
        return _parse_game(fields)
    position = obf.parse_position(_field(fields, "position", str))
    if kind == _TACTICS:
        return Record(position, tactic=_parse_tactic(position, fields))
    moves = _field(fields, "moves", dict, {})
    scores = [require_int("a score", score, -64, 64) for score in moves.values()]
    score = require_int("score", fields["score"], -64, 64) if "score" in fields else None
    return obf.scored(position, score, dict(zip(actions_of(moves), scores, strict=True)))


def write_game(game: Game) -> str:
    """One line for a game. `moves` has every pass, and `transcript` none."""
    moves = [MOVE_TEXTS[action] for action in game.moves]
    tags = tags_with_result(game)
    return _line(_GAME, start=str(game.start), moves=moves, transcript=game.transcript, tags=tags)


def tactic_fields(position: Position, tactic: Tactic) -> dict[str, object]:
    """The object for one tactic. Readers pass over any other keys that it is given."""
    moves = [MOVE_TEXTS[action] for action in tactic.moves]
    fields = {"position": str(position), "goal": tactic.goal, "depth": tactic.depth}
    return {"format": _TACTICS, "version": VERSION, **fields, "moves": moves}


def write_tactic(position: Position, tactic: Tactic) -> str:
    """One line of a tactics suite."""
    return json.dumps(tactic_fields(position, tactic))


def write_record(record: Record) -> str:
    """One line for a record of any kind."""
    if record.game is not None:
        return write_game(record.game)
    if record.tactic is not None:
        return write_tactic(record.position, record.tactic)
    moves = {MOVE_TEXTS[action]: score for action, score in record.move_scores.items()}
    return _line(_POSITION, position=str(record.position), score=record.score, moves=moves)


def _line(kind: str, **fields: object) -> str:
    return json.dumps({"format": kind, "version": VERSION, **fields})


def _field(fields: dict[str, Any], name: str, kind: type, default: object = None) -> Any:
    value = fields.get(name, default)
    if value is None:
        raise InputError(f"the object has no {name!r}")
    if not isinstance(value, kind):
        expected = {"str": "text", "list": "a list", "dict": "an object"}[kind.__name__]
        raise InputError(f"{name!r} must be {expected}, not {excerpt(value)}")
    return value


def _actions(moves: list[Any]) -> list[int]:
    texts = []
    for number, move in enumerate(moves, 1):
        is_action = type(move) is int and 0 <= move <= PASS
        if not (is_action or isinstance(move, str)):
            raise not_a_move(number, move)
        texts.append(MOVE_TEXTS[move] if is_action else move)
    return actions_of(texts)


def _parse_game(fields: dict[str, Any]) -> Record:
    start = obf.parse_position(_field(fields, "start", str)) if "start" in fields else START
    tags = {name: str(value) for name, value in _field(fields, "tags", dict, {}).items()}
    name = "transcript" if "transcript" in fields and "moves" not in fields else "moves"
    if isinstance(fields.get(name), str):
        return transcript.parse_transcript(fields[name], start, tags)
    return replay(_actions(_field(fields, name, list)), start, tags)


def _parse_tactic(position: Position, fields: dict[str, Any]) -> Tactic:
    actions = _actions(_field(fields, "moves", list))
    if not actions:
        raise InputError("a tactic needs at least one move")
    for action in actions:
        position.play(action)  # Raises if it is illegal.
    depth = require_int("depth", fields.get("depth"), 1)
    return Tactic(_field(fields, "goal", str), depth, tuple(actions))
