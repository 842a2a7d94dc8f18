"""JSON Lines: one object for each game, position or tactic."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, TypeVar

import msgspec

from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.formats import obf, quest, transcript
from othello_env.formats.notes import UNHEARD, Notes
from othello_env.formats.records import Entry, Record, Tactic, require_board
from othello_env.formats.replay import STARTS, Start, actions_of, replay_written
from othello_env.formats.results import tags_with_result
from othello_env.formats.source import Lines, is_remark
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS

# Version 2 has the small boards. A line on 8x8 is still written as version 1.
VERSION = 2
_GAME, _POSITION, _TACTICS = "othello-game", "othello-position", "othello-tactics"
_USUAL_STARTS = {str(start): start for start in STARTS.values()}

_Score = Annotated[int, msgspec.Meta(ge=-64, le=64)]
_Move = str | Annotated[int, msgspec.Meta(ge=0, le=PASS)]
_Shape = TypeVar("_Shape")
_Struct = TypeVar("_Struct", bound=msgspec.Struct)


class _GameLine(msgspec.Struct):
    moves: str | list[_Move] | None = None
    transcript: str | list[_Move] | None = None
    start: str | None = None
    size: Any = None
    tags: dict[str, Any] = {}


class _PositionLine(msgspec.Struct):
    position: str
    score: _Score | None = None
    moves: dict[str, _Score] = {}


class _TacticLine(msgspec.Struct):
    position: str
    goal: str
    depth: Annotated[int, msgspec.Meta(ge=1)]
    moves: Annotated[list[_Move], msgspec.Meta(min_length=1)]


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its objects, each on one line or indented as `jq` prints it."""
    for number, text in lines:
        if not is_remark(text):
            whole = _indented_object(lines) if text.rstrip() == "{" else text
            yield f"line {number}", partial(parse_record, whole, lines.notes, lines.size)


def parse_record(text: str, notes: Notes = UNHEARD, size: int = 8) -> Record:
    """The record of one object. One with no `format` is known by its keys."""
    try:
        # Unlike msgspec's parser, this one takes all that `json.dumps` writes, such as \ud800.
        document = _DECODER.decode(text)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it nests too deeply, or a number is too long")
        raise InputError(f"expected one JSON object on each line: {cause}") from None
    given = _checked(document, dict[str, Any])
    fields = _once_each([(key.lower(), value) for key, value in given.items() if value is not None])
    if "format" not in fields and isinstance(fields.get("position"), dict):
        return quest.parse_game(_fields_as(quest.QuestGame, fields, notes), notes, size)
    kind = fields.get("format", _POSITION if "position" in fields else _GAME)
    kind = require_choice("format", str(kind).lower(), (_GAME, _POSITION, _TACTICS))
    if (version := require_int("version", fields.get("version", VERSION), 1)) > VERSION:
        raise InputError(f"format version {version} is unknown to this release; upgrade it")
    if kind == _GAME:
        return _parse_game(_fields_as(_GameLine, fields, notes), notes, size)
    if kind == _TACTICS:
        return _parse_tactic(_fields_as(_TacticLine, fields, notes))
    line = _fields_as(_PositionLine, fields, notes)
    position = obf.parse_position(line.position)
    scores = dict(zip(actions_of(line.moves, position.size), line.moves.values(), strict=True))
    return obf.scored(position, line.score, scores)


def write_game(game: Game) -> str:
    """One line for a game. `moves` has every pass, and `transcript` none."""
    moves = [MOVE_TEXTS[game.size][action] for action in game.moves]
    fields = {"start": str(game.start), "moves": moves, "transcript": game.transcript}
    return json.dumps(_head(_GAME, game.size) | fields | {"tags": tags_with_result(game)})


def tactic_fields(position: Position, tactic: Tactic) -> dict[str, object]:
    """The object for one tactic. Readers pass over any other keys that it is given."""
    moves = [MOVE_TEXTS[position.size][action] for action in tactic.moves]
    fields = {"position": str(position), "goal": tactic.goal, "depth": tactic.depth}
    return _head(_TACTICS, position.size) | fields | {"moves": moves}


def write_tactic(position: Position, tactic: Tactic) -> str:
    """One line of a tactics suite."""
    return json.dumps(tactic_fields(position, tactic))


def write_record(record: Record) -> str:
    """One line for a record of any kind."""
    if record.game is not None:
        return write_game(record.game)
    if record.tactic is not None:
        return write_tactic(record.position, record.tactic)
    size = record.position.size
    moves = {MOVE_TEXTS[size][action]: score for action, score in record.move_scores.items()}
    fields = {"position": str(record.position), "score": record.score, "moves": moves}
    return json.dumps(_head(_POSITION, size) | fields)


def _head(kind: str, size: int) -> dict[str, object]:
    return {"format": kind, "version": 1 if size == 8 else 2}


def _indented_object(lines: Lines) -> str:
    parts = ["{"]
    for number, text in lines:
        if text.startswith("{"):  # The next object: this one was cut short.
            lines.put_back([(number, text)])
            break
        parts.append(text)
        if text.startswith("}"):
            break
    return "\n".join(parts)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if value != fields[key]:
                raise InputError(f"the key {excerpt(key)} has two different values")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_once_each)


def _fields_as(shape: type[_Struct], fields: dict[str, Any], notes: Notes) -> _Struct:
    # Our own records may carry more keys by design. Another program's might have mattered.
    if "format" not in fields:
        for key in fields:
            if key not in shape.__struct_fields__:
                notes.pass_over("key", key)
    return _checked(fields, shape)


def _checked(value: object, shape: type[_Shape]) -> _Shape:
    try:
        # Not strict, since data frames write a whole score as 4.0.
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"the JSON is no game or position: {error}") from None


def _start(line: _GameLine, size: int) -> Start:
    if line.start is not None:
        start = _USUAL_STARTS.get(line.start) or obf.parse_position(line.start)
        require_board(start.size, size)
        return start
    return transcript.usual_start(line.size, line.moves or line.transcript or [], size)


def _parse_game(line: _GameLine, notes: Notes, size: int) -> Record:
    start = _start(line, size)
    tags = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in line.tags.items()
        if value is not None
    }

    def parse(moves: str | list[_Move]) -> Record:
        if isinstance(moves, str):
            return transcript.parse_transcript(moves, start, tags, notes)
        return replay_written(moves, start, tags)

    if line.moves is None:
        if line.transcript is None:
            raise InputError("the object has no 'moves'")
        return parse(line.transcript)
    record = parse(line.moves)
    if line.transcript is not None and line.transcript != record.as_game().transcript:
        notes.pass_over("other transcript", str(line.transcript))
    return record


def _parse_tactic(line: _TacticLine) -> Record:
    position = obf.parse_position(line.position)
    actions = actions_of(line.moves, position.size)
    for action in actions:
        position.play(action)  # Raises if it is illegal.
    return Record(position, tactic=Tactic(line.goal, line.depth, tuple(actions)))
