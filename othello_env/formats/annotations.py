"""A game's comments, scores and variations, as a tree that PGN, SGF and GGF share.

A move's score and time travel in its comment, as `[%score +2.5]` and `[%seconds 0.4]`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from othello_env.errors import InputError
from othello_env.formats.records import Node, Notes, Record
from othello_env.formats.replay import action_of, movers
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS

SCORE, SECONDS = "score", "seconds"
_COMMAND_OR_WORDS = re.compile(r"\[%\w+ [^]]*\]|\S(?:(?!\[%).)*")
_KIND_OF = {f"[%{SCORE}": "score", f"[%{SECONDS}": "move time"}
# Gives the moves, comments and brackets of a text, each as its kind and its text.
Marks = Callable[[str], Iterable[tuple[str, str]]]


def annotated(record: Record, marks_of: Marks, text: str) -> Record:
    """A record that can make its tree from its text."""
    return replace(record, annotations=partial(_tree, record.as_game().start, marks_of, text))


def tree_of(record: Record, left_out: Notes) -> Node:
    """A record's moves, with whatever its file said of them."""
    if record.annotations is not None:
        return record.annotations(left_out)
    root = node = Node()
    for color, move in movers(record.as_game()):
        node.children.append(Node(color, move))
        node = node.children[0]
    return root


def main_line(node: Node) -> Iterator[Node]:
    """A node, its first child, and so on."""
    yield node
    while node.children:
        node = node.children[0]
        yield node


def leave_out(root: Node, left_out: Notes) -> None:
    """Count what a tree holds beyond its main line, for a format that cannot hold it."""
    for node in main_line(root):
        for piece in _COMMAND_OR_WORDS.findall(node.comment):
            left_out.pass_over(_KIND_OF.get(piece.split()[0], "comment"), piece.strip())
        if node.glyph:
            left_out.pass_over("move mark", node.move + node.glyph)
        for child in node.children[1:]:
            left_out.pass_over("variation", " ".join(each.move for each in main_line(child)))


def _tree(start: Position, marks_of: Marks, source: str, left_out: Notes) -> Node:
    """`(` begins a variation after the last move, as in SGF, and `instead` one in its place."""
    root = Node()
    path: list[tuple[Node, Position]] | None = [(root, start)]  # None in a faulty variation
    outer, held = [], ""
    for kind, text in _until_damage(marks_of(source)):
        if kind in ("(", "instead"):
            outer.append(path)
            if path is not None:
                path = (path[:-1] if kind == "instead" else path[:]) or None
            held = " " if kind == "instead" else ""
        elif kind == ")":
            path, held = outer.pop(), ""
        elif path is None:
            left_out.pass_over("variation's move" if kind == "move" else kind, text)
        elif kind == "move":
            try:
                _play(path, text)
                path[-1][0].comment, held = held.strip(), ""
            except InputError:
                left_out.pass_over("variation's move", text)
                path = None
        elif kind == "comment" and held:  # It stands before a variation's first move.
            held += f" {text}"
        elif kind == "comment":
            path[-1][0].comment = " ".join(f"{path[-1][0].comment} {text}".split())
        elif kind == "glyph" and len(path) > 1:
            path[-1][0].glyph = f"{path[-1][0].glyph} {text}".strip()
        else:
            left_out.pass_over(kind, text)
    return root


def _until_damage(marks: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Only the main line is checked when a game is read, so what follows it may be damaged."""
    try:
        yield from marks
    except InputError as error:
        yield "damaged variation", str(error)


def _play(path: list[tuple[Node, Position]], move: str) -> None:
    position = path[-1][1]
    action = action_of(move, position.size)
    if action == position.pass_action and position.is_over:
        return
    is_implied = position.must_pass and action != position.pass_action
    for each in (position.pass_action, action) if is_implied else (action,):
        parent, position = path[-1]
        node = Node("B" if position.black_to_move else "W", MOVE_TEXTS[position.size][each])
        path.append((node, position.play(each)))
        parent.children.append(node)
