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
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS

SCORE, SECONDS = "score", "seconds"
_COMMAND_OR_WORDS = re.compile(r"\[%\w+ [^]]*\]|\S(?:(?!\[%).)*")
_KIND_OF = {f"[%{SCORE}": "score", f"[%{SECONDS}": "move time"}
# Gives the moves, comments and brackets of a text, each as its kind and its text.
Marks = Callable[[str], Iterable[tuple[str, str]]]


def annotated(record: Record, marks_of: Marks, text: str) -> Record:
    """The record, with a function that builds its tree from `text` when a writer asks."""
    return replace(record, annotations=partial(_tree, record.as_game().start, marks_of, text))


def tree_of(record: Record, left_out: Notes) -> Node:
    """A record's moves as a tree, with any comments and variations that its file had."""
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
    """Build a game's tree from its marks, and count in `left_out` what cannot be placed.

    The mark `(` begins a variation after the last move, as in SGF. The mark `instead` begins one
    that replaces the last move, as in PGN.
    """
    root = Node()
    path: list[tuple[Node, Position]] | None = [(root, start)]  # None in a faulty variation
    outer_paths = []
    early_comments: list[str] | None = None  # A list until a PGN variation has its first move.
    for kind, text in _until_damage(marks_of(source)):
        if kind in ("(", "instead"):
            outer_paths.append(path)
            if path is not None:
                path = (path[:-1] if kind == "instead" else path[:]) or None
            early_comments = [] if kind == "instead" else None
        elif kind == ")":
            path, early_comments = outer_paths.pop(), None
        elif path is None:
            left_out.pass_over("variation's move" if kind == "move" else kind, text)
        elif kind == "move":
            try:
                _play(path, text)
                if early_comments:
                    path[-1][0].comment = " ".join(early_comments).strip()
                early_comments = None
            except InputError:
                left_out.pass_over("variation's move", text)
                path = None
        elif kind == "comment" and early_comments is not None:
            early_comments.append(text)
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
    """Add a move to the tree and the path, after a forced pass if that was left out."""
    position = path[-1][1]
    for action in Game.from_moves([action_of(move, position.size)], position).moves:
        parent, position = path[-1]
        node = Node("B" if position.black_to_move else "W", MOVE_TEXTS[position.size][action])
        path.append((node, position.play(action)))
        parent.children.append(node)
