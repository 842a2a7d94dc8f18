"""PGN as Othello sites and Edax write it: Black moves first and comes first in the result."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from othello_env.errors import InputError, excerpt
from othello_env.formats import obf
from othello_env.formats.notes import Notes
from othello_env.formats.properties import one_line
from othello_env.formats.records import Entry, OtherVariantError, Record, require_board
from othello_env.formats.replay import (
    MOVE,
    STARTS,
    Start,
    movers,
    not_a_move,
    replay_written,
    split_moves,
)
from othello_env.formats.results import tags_with_result
from othello_env.formats.source import MAX_NESTING, Lines, is_remark
from othello_env.game.record import Game

_TAG = re.compile(r'\s*+\[\s*+(\w++)\s*+"((?:[^"\\]++|\\.)*+)"\s*+\]')
# Curly quotes, or quotes and backslashes that a site did not escape.
_LOOSE_TAG = re.compile(r'\s*+\[\s*+(\w++)\s*+["\u201c](.*)["\u201d]\s*+\]\s*+$')
_RESULT = r"(?:[0-9]{1,2}-[0-9]{1,2}|1/2-1/2|\*)(?![^\s()])"
_ENDS_WITH_RESULT = re.compile(rf"(?<!\S)(?={_RESULT}\s*+$)")
_TOKEN = re.compile(
    rf"(?P<result>{_RESULT})|(?P<moves>{MOVE}++)[!?]*+(?![^\s(),])|(?P<number>[0-9]++\.*+)"
    r"|(?P<bracket>[()])|\$[0-9]++|\.++|,|(?P<stray>[^\s()]++)"
)
_KNOWN_TAGS = ("Event", "Site", "Date", "Round", "Black", "White", "Result", "Termination")
_SPELLING = {name.lower(): name for name in (*_KNOWN_TAGS, "FEN", "SetUp", "Variant", "Size")}
_SPELLING["boardsize"] = "Size"
_ORDINARY = {"", "?", "-", "standard", "normal", "othello", "reversi", "xot", "from position"}


@dataclass
class _Draft:
    """A game's lines so far, without their comments."""

    place: str
    notes: Notes
    size: int
    tags: dict[str, str] = field(default_factory=dict)
    movetext: list[str] = field(default_factory=list)
    fault: str | None = None
    in_comment: bool = False
    after_gap: bool = False
    ended: bool = False

    def is_ended_by(self, text: str) -> bool:
        """Whether this line belongs to the next game."""
        if not text.startswith("["):
            return self.ended and not self.in_comment and not text.startswith(("{", ";"))
        tag = _TAG.match(text)
        if self.in_comment:
            return tag is not None and _name(tag[1]) == "Event"
        repeats = tag is not None and _name(tag[1]) in self.tags
        return bool(self.movetext) or (self.after_gap and (repeats or bool(self.fault)))

    def add(self, text: str) -> None:
        self.after_gap = False
        offset = 0
        while not self.in_comment and text.startswith("[", offset):
            tag = _TAG.match(text, offset)
            loose = None if tag else _LOOSE_TAG.match(text, offset)
            found = tag or loose
            if found is None:
                self.fault = f'expected a tag such as [Black "name"], not {excerpt(text[offset:])}'
                return
            name = _name(found[1])
            value = re.sub(r'\\([\\"])', r"\1", found[2]) if tag else found[2]
            if self.tags.get(name, value) != value:
                self.notes.pass_over("repeated tag", f"{name} {self.tags[name]}")
            self.tags[name] = value
            offset = found.end() + text.startswith(" [", found.end())
        if moves := self._without_comments(text[offset:]).strip():
            self.movetext.append(moves)
            self.ended = _ENDS_WITH_RESULT.search(moves[-9:]) is not None

    def _without_comments(self, text: str) -> str:
        kept = []
        for piece in re.split(r"([{};])", text):
            if self.in_comment:
                self.in_comment = piece != "}"
            elif piece == ";":
                break
            elif piece == "{":
                self.in_comment = True
            else:
                kept.append(piece)
        return " ".join(kept)

    def parse(self) -> Record:
        tags = dict(self.tags)
        is_stated = _require_othello(tags, self.size)
        if self.fault or self.in_comment:
            raise InputError(self.fault or "a comment's { is never closed")
        tags.pop("SetUp", None)
        fen = tags.pop("FEN", "")
        moves, result = _main_line(" ".join(self.movetext).lower(), self.size)
        if tags.get("Result", "*") == "*":
            tags["Result"] = result
        if tags["Result"] == "*":
            del tags["Result"]
        elif result not in ("*", tags["Result"]):
            self.notes.pass_over("second result", result)
        start: Start = STARTS[self.size] if is_stated else self.size
        if fen:
            position = obf.parse_position(fen)
            start = obf.of_size(self.size, position) if is_stated else position
        if is_stated and self.size != 8:
            del tags["Size"]
        return replay_written(moves, start, tags)


def begins_with_tag(text: str) -> bool:
    """Whether a line is meant as a tag, sound or not."""
    return re.match(r'\s*+\[\s*+[A-Za-z]\w*+\s*+["\u201c]', text) is not None


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut a stream into its games."""
    draft, games = None, 0
    for number, raw in lines:
        text = raw.strip()
        if is_remark(text) and not (text and draft and draft.in_comment):
            if draft:
                draft.after_gap = True
            continue
        if draft and draft.is_ended_by(text):
            yield draft.place, draft.parse
            draft = None
        if draft is None:
            games += 1
            draft = _Draft(f"line {number}, game {games}", lines.notes, lines.size)
        draft.add(text)
    if draft:
        yield draft.place, draft.parse


def write_game(game: Game) -> str:
    """The tags and the moves, with `--` for a pass, and a line break to end the last line."""
    tags = {"Result": "*"} | {
        _name(re.sub(r"\W", "_", name, flags=re.ASCII) or "_"): one_line(value)
        for name, value in tags_with_result(game).items()
    }
    # These three would change how the moves are read, whatever they meant where they came from.
    for name in ("FEN", "SetUp", "Size"):
        tags.pop(name, None)
    if tags.get("Variant", "").strip().lower() not in _ORDINARY:
        tags["SourceVariant"] = tags.pop("Variant")
    if game.size != 8:
        tags["Size"] = str(game.size)
    if game.start != STARTS[game.size]:
        tags |= {"SetUp": "1", "FEN": obf.write_fen(game.start)}
    names = [name for name in _KNOWN_TAGS if name in tags]
    names += [name for name in tags if name not in _KNOWN_TAGS]
    escaped = {name: re.sub(r'["\\]', r"\\\g<0>", tags[name]) for name in names}
    header = "".join(f'[{name} "{value}"]\n' for name, value in escaped.items())

    words = [] if game.start.black_to_move or not game.moves else ["1..."]
    for ply, (color, move) in enumerate(movers(game), not game.start.black_to_move):
        words += [f"{ply // 2 + 1}."] if color == "B" else []
        words.append("--" if move == "pass" else move)
    words.append(tags["Result"] if re.fullmatch(_RESULT, tags["Result"]) else "*")
    return f"{header}\n{textwrap.fill(' '.join(words), 79, break_on_hyphens=False)}\n"


def _name(tag: str) -> str:
    return _SPELLING.get(tag.lower(), tag)


def _require_othello(tags: dict[str, str], size: int) -> bool:
    """Pass over another variant or size, and say whether the size is stated."""
    variant = tags.get("Variant", "").strip().lower()
    if variant not in _ORDINARY:
        raise OtherVariantError(f"variant {excerpt(variant, 30)}")
    if stated := re.match(r"\s*([0-9]{1,3})", tags.get("Size", "")):
        require_board(int(stated[1]), size)
    return stated is not None


def _main_line(movetext: str, size: int) -> tuple[list[str], str]:
    """The moves outside any variation, and the result that closes them."""
    moves: list[str] = []
    depth, result, last = 0, None, None
    for token in _TOKEN.finditer(movetext):
        last = token.lastgroup
        if last == "bracket":
            depth += 1 if token[0] == "(" else -1
            if depth < 0:
                raise not_a_move(len(moves) + 1, ")", size)
            if depth > MAX_NESTING:
                raise InputError(f"variations nest deeper than the limit of {MAX_NESTING:,}")
        elif depth or last is None:
            continue
        elif result is not None:
            raise InputError(f"{excerpt(token[0])} follows the result, {result}")
        elif last == "moves":
            moves += split_moves(token[last])
        elif last == "result":
            result = token[0]
        elif last == "stray":
            raise not_a_move(len(moves) + 1, token[0], size)
    if depth:
        raise InputError("a variation's ( is never closed")
    if last == "number":
        raise InputError(f"move {len(moves) + 1}: the game is cut short after a move number")
    return moves, result or "*"
