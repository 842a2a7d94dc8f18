"""PGN as Othello sites and Edax write it: Black moves first and comes first in the result."""

import re
from collections.abc import Iterator
from functools import partial

from othello_env.errors import InputError, excerpt
from othello_env.formats import obf
from othello_env.formats.annotations import annotated, tree_of
from othello_env.formats.moves import RESULT, TOKEN, split_moves
from othello_env.formats.properties import one_line
from othello_env.formats.records import Entry, Node, Notes, OtherVariantError, Record, require_board
from othello_env.formats.replay import STARTS, Start, not_a_move, replay_written
from othello_env.formats.results import tags_with_result
from othello_env.formats.source import MAX_NESTING, Lines, is_remark

_TAG_START = re.compile(r"\s*+\[")
_TAG = re.compile(r'\s*+\[\s*+(\w++)\s*+"((?:[^"\\]++|\\.)*+)"\s*+\]')
# Curly quotes, or quotes and backslashes that a site did not escape.
_LOOSE_TAG = re.compile(r'\s*+\[\s*+(\w++)\s*+["\u201c](.*)["\u201d]\s*+\]\s*+$')
_ENDS_WITH_RESULT = re.compile(rf"(?<!\S)(?={RESULT}\s*+$)")
# Numbered moves and nothing else, which most lines and most games are. They skip the slower steps.
_PLAIN_MOVES = r"(?:(?:[0-9]{1,2}\. )?(?:[a-hA-H][1-8]|--)(?: ++|$))++"
_PLAIN_LINE, _PLAIN_GAME = re.compile(_PLAIN_MOVES), re.compile(rf"({_PLAIN_MOVES})({RESULT})? *+")
_COMMENT_MARK = re.compile(r"([{};])")
_GLYPHS = {"$1": "!", "$2": "?", "$3": "!!", "$4": "??", "$5": "!?", "$6": "?!"}
_KNOWN_TAGS = ("Event", "Site", "Date", "Round", "Black", "White", "Result", "Termination")
_SPELLING = {name.lower(): name for name in (*_KNOWN_TAGS, "FEN", "SetUp", "Variant", "Size")}
_SPELLING["boardsize"] = "Size"
_ORDINARY = {"", "?", "-", "standard", "normal", "othello", "reversi", "xot", "from position"}


class _Draft:
    """A game's lines so far."""

    def __init__(self, place: str, notes: Notes) -> None:
        self.place, self.notes, self.fault = place, notes, ""
        self.tags: dict[str, str] = {}
        self.movetext: list[str] = []
        self.in_comment = self.has_moves = self.after_gap = self.ended = False

    def is_ended_by(self, text: str) -> bool:
        """Whether this line belongs to the next game."""
        if not text.startswith("["):
            return self.ended and not self.in_comment and not text.startswith(("{", ";"))
        tag = _TAG.match(text)
        if self.in_comment:
            return tag is not None and _name(tag[1]) == "Event"
        repeats = tag is not None and _name(tag[1]) in self.tags
        return self.has_moves or (self.after_gap and (repeats or bool(self.fault)))

    def add(self, text: str) -> None:
        """Take in a line: first any tags, and then any moves and comments."""
        self.after_gap = False
        if not self.in_comment and _PLAIN_LINE.fullmatch(text):
            self.has_moves, self.ended = True, False
            self.movetext.append(f"{text} ")
            return
        offset = 0
        while not self.in_comment and _TAG_START.match(text, offset):
            tag = _TAG.match(text, offset)
            found = tag or _LOOSE_TAG.match(text, offset)
            if found is None:
                rest = text[offset:].lstrip()
                self.fault = f'expected a tag such as [Black "name"], not {excerpt(rest)}'
                return
            name = _name(found[1])
            is_escaped = tag and "\\" in found[2]
            value = re.sub(r'\\([\\"])', r"\1", found[2]) if is_escaped else found[2]
            if self.tags.get(name, value) != value:
                self.notes.pass_over("repeated tag", f"{name} {self.tags[name]}")
            self.tags[name] = value
            offset = found.end()
        for piece in _COMMENT_MARK.split(text[offset:]):
            offset += len(piece)
            if self.in_comment or piece == "{":
                self.in_comment = piece != "}"
            elif piece == ";":
                self.movetext.append("{" + text[offset:].replace("}", ")") + "}")
                break
            elif piece.strip():
                self.has_moves = True
                self.ended = _ENDS_WITH_RESULT.search(piece.rstrip()[-9:]) is not None
            self.movetext.append(piece)
        self.movetext.append(" ")

    def parse(self, size: int) -> Record:
        tags = dict(self.tags)
        if (variant := tags.get("Variant", "").strip().lower()) not in _ORDINARY:
            raise OtherVariantError(f"variant {excerpt(variant, 30)}")
        start: Start = size
        if stated := re.match(r"\s*([0-9]{1,3})", tags.get("Size", "")):
            require_board(int(stated[1]), size)
            start = STARTS[size]
            if size != 8:
                del tags["Size"]
        if self.fault or self.in_comment:
            raise InputError(self.fault or "a comment's { is never closed")
        tags.pop("SetUp", None)
        if fen := tags.pop("FEN", ""):
            position = obf.parse_position(fen)
            start = obf.of_size(size, position) if stated else position
        movetext = "".join(self.movetext)
        moves, result, ends_with_number = _main_line(movetext.lower(), size)
        # Othello Quest ends a resigned game with the number of the move that was not made.
        if ends_with_number and tags.get("Result", "*") == "*":
            raise InputError(f"move {len(moves) + 1}: the game is cut short after a move number")
        if ends_with_number:
            self.notes.pass_over("last move number", movetext.split()[-1])
        if tags.get("Result") == "*":
            del tags["Result"]
        if result != "*" and tags.setdefault("Result", result) != result:
            self.notes.pass_over("second result", result)
        record = replay_written(moves, start, tags)
        return annotated(record, _marks, movetext) if re.search("[{(!?$]", movetext) else record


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
            yield draft.place, partial(draft.parse, lines.size)
            draft = None
        if draft is None:
            games += 1
            draft = _Draft(f"line {number}, game {games}", lines.notes)
        draft.add(text)
    if draft:
        yield draft.place, partial(draft.parse, lines.size)


def write_record(record: Record, left_out: Notes) -> str:
    """The tags and the moves, with `--` for a pass, and a line break to end the last line."""
    game = record.as_game()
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

    root = tree_of(record, left_out)
    words = [*_comment(root), *_words_after(root, 0 if game.start.black_to_move else 1)]
    words.append(tags["Result"] if re.fullmatch(RESULT, tags["Result"]) else "*")
    lines = [words[0]]
    for word in words[1:]:
        if len(lines[-1]) + len(word) < 79:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return header + "\n" + "\n".join(lines) + "\n"


def _words_after(node: Node, ply: int, is_numbered: bool = True) -> list[str]:
    """The moves that follow a node, from Black's first as ply 0. Each comment is one word."""
    words = []
    while node.children:
        main, *others = node.children
        if ply % 2 == 0 or is_numbered:
            words.append(f"{ply // 2 + 1}{'...' if ply % 2 else '.'}")
        words.append("--" if main.move == "pass" else main.move)
        for index, glyph in enumerate(main.glyph.split()):
            words[-1] += f" {glyph}" if index or glyph.startswith("$") else glyph
        words += _comment(main)
        for other in others:
            variation = _words_after(Node(children=[other]), ply)
            variation[0], variation[-1] = f"({variation[0]}", f"{variation[-1]})"
            words += variation
        node, ply, is_numbered = main, ply + 1, bool(others or main.comment)
    return words


def _comment(node: Node) -> list[str]:
    return ["{" + one_line(node.comment).replace("}", ")") + "}"] if node.comment else []


def _marks(movetext: str) -> Iterator[tuple[str, str]]:
    for token in TOKEN.finditer(movetext):
        kind = token.lastgroup or ""
        text = token[kind]
        if kind == "moves":
            yield from (("move", move) for move in split_moves(text.lower()))
            if glyph := text[len(text.rstrip("!?")) :]:
                yield "glyph", glyph
        elif kind == "bracket":
            yield "instead" if text == "(" else ")", ""
        elif kind == "comment":
            yield kind, text[1:-1]
        elif kind == "glyph":
            yield kind, _GLYPHS.get(text, text)
        elif kind == "word":  # Only a variation can have one.
            yield "move", text


def _name(tag: str) -> str:
    return _SPELLING.get(tag.lower(), tag)


def _main_line(movetext: str, size: int) -> tuple[list[str], str, bool]:
    """The moves outside any variation, the result, and whether a bare move number ends them."""
    if plain := _PLAIN_GAME.fullmatch(movetext.lstrip()):
        return split_moves(plain[1]), plain[2] or "*", False
    runs: list[str] = []
    depth, result, kind = 0, None, None
    for token in TOKEN.finditer(movetext):
        kind = token.lastgroup or ""
        if kind == "bracket":
            depth += 1 if token[kind] == "(" else -1
            if depth > MAX_NESTING:
                raise InputError(f"variations nest deeper than the limit of {MAX_NESTING:,}")
        if depth < 0 or (kind == "word" and not depth and result is None):
            raise not_a_move(len(split_moves(" ".join(runs))) + 1, token[kind], size)
        if depth or kind in ("bracket", "comment", "glyph", "dots"):
            continue
        if result is not None:
            raise InputError(f"{excerpt(token[kind])} follows the result, {result}")
        if kind == "moves":
            runs.append(token[kind])
        elif kind == "result":
            result = token[kind]
    if depth:
        raise InputError("a variation's ( is never closed")
    return split_moves(" ".join(runs)), result or "*", kind == "lone_number"
