"""JSON: one object for each game, position or tactic; Othello Quest's and Egaroucid's games."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, TypeVar

import msgspec

from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.formats import obf, plain, transcript
from othello_env.formats.records import (
    IGNORED,
    Entry,
    Notes,
    Record,
    Tactic,
    bad_entry,
    require_board,
)
from othello_env.formats.replay import STARTS, actions_of, replay_written
from othello_env.formats.results import tags_with_result
from othello_env.formats.source import Lines, is_remark
from othello_env.formats.tags import is_tag, tags_of, with_tags
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS

# Version 2 has the small boards. A line on 8x8 is still written as version 1.
VERSION = 2
_GAME, _POSITION, _TACTICS = "othello-game", "othello-position", "othello-tactics"
_RECORD_KEYS = {"format", "moves", "transcript", "position"}
_USUAL_STARTS = {str(start): start for start in STARTS.values()}

_Score = Annotated[int, msgspec.Meta(ge=-64, le=64)]
_Move = str | Annotated[int, msgspec.Meta(ge=0, le=PASS)]
_Shape = TypeVar("_Shape")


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


class _QuestTurn(msgspec.Struct, rename={"move": "m", "status": "s"}):
    move: str | None = None
    status: str | None = None


class _QuestPlay(msgspec.Struct, rename={"opening": "startPos"}):
    moves: list[_QuestTurn]
    size: int = 8
    opening: str | None = None


class _QuestGame(msgspec.Struct):
    position: _QuestPlay
    players: list[dict[str, Any]] = []  # Black is the first.


class _EgaroucidTurn(msgspec.Struct):
    """The board after a move. Egaroucid counts squares and bits from h8."""

    board_player: Annotated[int, msgspec.Meta(ge=0)]
    board_opponent: Annotated[int, msgspec.Meta(ge=0)]
    player: int
    policy: Annotated[int, msgspec.Meta(ge=-1, le=63)]

    def position(self) -> Position:
        player, opponent = (
            int(f"{b:064b}"[::-1], 2) for b in (self.board_player, self.board_opponent)
        )
        return Position(player, opponent, self.player == 0)


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its objects, each on one line or indented. A list gives its items."""
    file_size = None
    for number, text in lines:
        if is_remark(text):
            continue
        try:
            document = _document(text, lines)
        except InputError as error:
            yield bad_entry(f"line {number}", str(error))
            continue
        items = _listed(document, lines.notes)
        file_size = file_size or plain.FileSize(lines, map(str, (items or [])[:50]))
        for index, item in enumerate([document] if items is None else items, 1):
            place = f"line {number}" if items is None else f"line {number}, item {index}"
            parse = partial(_parse_record, item, lines.notes, lines.size)
            is_ours = isinstance(item, dict) and "format" in item
            yield place, parse if is_ours else partial(file_size.checked, parse, str(item))


def _document(text: str, lines: Lines) -> object:
    """The value that begins on a line, and ends where its brackets are closed."""
    parts = [text]
    depth = 0 if text.startswith("{") and text.endswith("}") else _depth(text)
    while depth > 0 and (line := lines.peek()):
        if line[1].startswith("{") and not text.lstrip().startswith("["):
            break  # The next object: this one was cut short.
        parts.append(next(lines)[1])
        depth += _depth(line[1])
    return _decoded("\n".join(parts))


def _decoded(text: str) -> object:
    try:
        # Unlike msgspec's parser, this one takes all that `json.dumps` writes, such as \ud800.
        return _DECODER.decode(text)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it nests too deeply, or a number is too long")
        if "\n" in text.rstrip() and isinstance(error, json.JSONDecodeError):
            raise InputError(f"{cause}, in line {error.lineno} of this JSON value") from None
        raise InputError(f"expected one JSON object on each line: {cause}") from None


def _depth(text: str) -> int:
    """How many more brackets a line opens than it closes, outside its strings."""
    bare = re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", text)
    return bare.count("{") + bare.count("[") - bare.count("}") - bare.count("]")


def _listed(document: object, notes: Notes) -> list[Any] | None:
    """The records of a list, which may be the one such list in an object that is no record."""
    if isinstance(document, dict) and not _is_record(document):
        keys = [k for k, v in document.items() if isinstance(v, list) and v and _is_record(v[0])]
        if len(keys) == 1:
            notes.pass_over("key", *sorted(document.keys() - keys))
            document = document[keys[0]]
    if not isinstance(document, list):
        return None
    is_one_game = document and all(len(str(item)) <= len("pass") for item in document)
    return [document] if is_one_game else document


def _is_record(item: object) -> bool:
    if isinstance(item, dict):
        return bool(_RECORD_KEYS & set(map(str.lower, item)))
    return plain.begins_record(str(item), 8)


def _parse_record(document: object, notes: Notes, size: int) -> Record:
    """The record of one object. One with no `format` is known by its keys."""
    if isinstance(document, str | list):
        is_position = isinstance(document, str) and obf.looks_like_position(document)
        document = {"position" if is_position else "moves": document}
    given = _checked(document, dict[str, Any])
    fields = _unique_keys(
        [(key.lower(), value) for key, value in given.items() if value is not None]
    )
    if "format" not in fields and isinstance(fields.get("position"), dict):
        return _parse_quest(_fields_as(_QuestGame, fields, notes), notes, size)
    if (version := require_int("version", fields.get("version", VERSION), 1)) > VERSION:
        raise InputError(f"format version {version} is unknown to this release; upgrade it")
    if "format" not in fields and "position" not in fields:
        named = {key: value for key, value in given.items() if is_tag(key)}
        fields = {key: fields[key] for key in fields if not is_tag(key)}
        if any(isinstance(value, dict) and "board_player" in value for value in fields.values()):
            record = _parse_egaroucid(fields, notes)
        else:
            record = _parse_game(_fields_as(_GameLine, fields, notes), notes, size)
        return with_tags(record, {**tags_of(_texts(named)), **record.as_game().tags}, notes)
    kind = fields.get("format", _POSITION)
    kind = require_choice("format", str(kind).lower(), (_GAME, _POSITION, _TACTICS))
    if kind == _GAME:
        return _parse_game(_fields_as(_GameLine, fields, notes), notes, size)
    if kind == _TACTICS:
        return _parse_tactic(_fields_as(_TacticLine, fields, notes))
    line = _fields_as(_PositionLine, fields, notes)
    position = obf.parse_position(line.position)
    actions = actions_of(list(line.moves), position.size)
    return obf.scored(position, line.score, dict(zip(actions, line.moves.values(), strict=True)))


def parse_record(text: str, size: int) -> Record:
    """The record of one line."""
    return _parse_record(_decoded(text), IGNORED, size)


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


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if value != fields[key]:
                raise InputError(f"the key {excerpt(key)} has two different values")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def _fields_as(shape: type[_Shape], fields: dict[str, Any], notes: Notes) -> _Shape:
    # Our own records may carry more keys by design. Another program's might have mattered.
    if "format" not in fields:
        notes.pass_over("key", *sorted(fields.keys() - shape.__annotations__))
    return _checked(fields, shape)


def _checked(value: object, shape: type[_Shape]) -> _Shape:
    try:
        # Not strict, since data frames write a whole score as 4.0.
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"the JSON is no game or position: {error}") from None


def _texts(values: dict[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
        if value is not None
    }


def _parse_game(line: _GameLine, notes: Notes, size: int) -> Record:
    moves = line.transcript if line.moves is None else line.moves
    if moves is None:
        raise InputError("the object has no 'moves'")
    tags, start = _texts(line.tags), transcript.usual_start(line.size, moves, size)
    if line.start is not None:
        start = _USUAL_STARTS.get(line.start) or obf.parse_position(line.start)
        require_board(start.size, size)
    if isinstance(moves, str):
        record = with_tags(transcript.parse_transcript(moves, start, notes), tags, notes)
    else:
        record = replay_written(moves, start, tags)
    if line.transcript not in (None, moves) and line.transcript != record.as_game().transcript:
        notes.pass_over("other transcript", str(line.transcript))
    return record


def _parse_quest(game: _QuestGame, notes: Notes, size: int) -> Record:
    play = game.position
    require_board(play.size, size)
    opening = transcript.parse_transcript(play.opening or "", STARTS[size]).as_game().moves
    words = ["pass" if turn.move == "-" else turn.move for turn in play.moves if turn.move]
    notes.pass_over("status mark", *(turn.status for turn in play.moves if turn.status))
    names = [player.get("name") or None for player in game.players]
    tags = _texts(dict(zip(("Black", "White"), names, strict=False)))
    return replay_written([*opening, *words], STARTS[size], tags)


def _parse_egaroucid(fields: dict[str, Any], notes: Notes) -> Record:
    """A game that Egaroucid saved, in which each key is the number of discs on the board."""
    keys = sorted((key for key in fields if re.fullmatch("[0-9]{1,2}", key)), key=int)
    notes.pass_over("key", *sorted(fields.keys() - keys), "value")
    turns = _checked([fields[key] for key in keys], list[_EgaroucidTurn])
    if turns:
        record = replay_written([63 - turn.policy for turn in turns[1:]], turns[0].position())
        if record.position.black == turns[-1].position().black:
            return record
    raise InputError("the moves of this game from Egaroucid do not lead to its last board")


def _parse_tactic(line: _TacticLine) -> Record:
    position = obf.parse_position(line.position)
    actions = actions_of(line.moves, position.size)
    for action in actions:
        position.play(action)  # Raises if it is illegal.
    return Record(position, tactic=Tactic(line.goal, line.depth, tuple(actions)))
