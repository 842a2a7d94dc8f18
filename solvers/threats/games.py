"""Each game's positions, moves and zones, to and from the form that its kernels use."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from othello_env.errors import InputError, excerpt
from othello_env.game.position import Position
from othello_env.game.regions import CORNERS
from othello_env.game.squares import MOVE_TEXTS, PASS, board_name, squares_of
from othello_env.game.symmetry import centred, packed
from solvers.threats import othello_rules, phutball_rules, search
from solvers.threats.phutball import Phutball, Point
from solvers.threats.phutball_rules import STRIDE
from solvers.threats.state import ATTACKER, ZONE_WORDS, Board


class OthelloAdapter:
    """The goal is `corner`, `wipeout` or a square's name. The kernels see every board centred."""

    searches = search.OTHELLO
    board_fields: np.dtype[Any] = othello_rules.BOARD_FIELDS
    default_max_nodes: int | None = None

    def __init__(self, goal: str | None) -> None:
        self.goal = "corner" if goal is None else str(goal).strip().lower().replace("-", "")
        self._targets: dict[int, int] = {}  # by size, for the boards that have the goal
        for size, texts in MOVE_TEXTS.items():
            targets = {"corner": int(CORNERS[size]), "wipeout": 0}
            targets |= {name: 1 << square for square, name in enumerate(texts[:-1])}
            if self.goal in targets:
                self._targets[size] = targets[self.goal]
        if not self._targets:
            raise InputError(
                f"unknown goal {excerpt(goal)}. Choose corner, wipeout, or a square from a1 to h8."
            )

    def is_goal(self, position: Position, action: int) -> bool:
        """Whether a legal action reaches the goal."""
        if self.goal == "wipeout":
            return action != position.pass_action and not position.play(action).player
        return bool(self._targets[position.size] >> action & 1)

    def load(self, board: Board, position: Position, mover: int) -> None:
        """Put a position in frame 0; `mover` is the side whose turn it is."""
        size = position.size
        if size not in self._targets:
            raise InputError(f"the goal {self.goal} is no square of {board_name(size)}")
        planes = (1 << size * size) - 1, self._targets[size], position.player, position.opponent
        area, targets, player, opponent = (
            planes if size == 8 else (centred(p, size) for p in planes)
        )
        board["area"], board["targets"], board["wipeout"] = area, targets, self.goal == "wipeout"
        discs = board["discs"]
        discs[0, mover], discs[0, 1 - mover] = player, opponent

    def move(self, position: Position, spelled: Sequence[int], mover: int) -> int:
        """A move that a kernel spelled, as `position.play` takes it."""
        if spelled[0] == PASS:
            return position.pass_action
        return self.zone(position, 1 << spelled[0])[0]

    def zone(self, position: Position, bits: int) -> tuple[int, ...]:
        """The squares of a zone, for a position with the attacker to move."""
        return tuple(squares_of(bits if position.size == 8 else packed(bits, position.size)))


class PhutballAdapter:
    """The goal is to score. The kernels see the board with the attacker playing upwards."""

    goal = "score"
    searches = search.PHUTBALL
    board_fields: np.dtype[Any] = phutball_rules.BOARD_FIELDS
    # Men can be placed and taken for ever, and a turn can have exponentially many jumps.
    default_max_nodes: int | None = 50_000_000

    def __init__(self, goal: str | None) -> None:
        if goal is not None and str(goal).strip().lower() != self.goal:
            raise InputError(f"unknown goal {excerpt(goal)}. The only goal in Phutball is score.")

    def load(self, board: Board, position: Phutball, mover: int) -> None:
        if position.is_over:
            raise InputError("the ball is on a goal line, so the game is over")
        men = sum(1 << _index(position, mover, point) for point in position.men)
        if (board["rows"], board["columns"]) != (position.rows, position.columns):
            phutball_rules.set_size(board, position.rows, position.columns)
        board["men"][0] = np.frombuffer(men.to_bytes(8 * ZONE_WORDS, "little"), "<u8")
        board["ball"][0] = _index(position, mover, position.ball)

    def move(self, position: Phutball, spelled: Sequence[int], mover: int) -> tuple[Point, ...]:
        rests = [_point(position, mover, index) for index in spelled]
        if len(rests) == 1:
            return (rests[0],)
        taken = [man for start, end in pairwise(rests) for man in _between(start, end)]
        return (rests[0], *taken, rests[-1])

    def zone(self, position: Phutball, bits: int) -> tuple[Point, ...]:
        points = (_point(position, ATTACKER, index) for index in squares_of(bits))
        return tuple(sorted(point for point in points if 1 <= point.row <= position.rows))


def _row(position: Phutball, mover: int, row: int) -> int:
    """A row as the kernels number it, or the reverse."""
    return row if position.upwards == (mover == ATTACKER) else position.rows + 1 - row


def _index(position: Phutball, mover: int, point: Point) -> int:
    return STRIDE * _row(position, mover, point.row) + point.column


def _point(position: Phutball, mover: int, index: int) -> Point:
    return Point(_row(position, mover, index // STRIDE), index % STRIDE)


def _between(start: Point, end: Point) -> list[Point]:
    rows, columns = end.row - start.row, end.column - start.column
    length = max(abs(rows), abs(columns))
    return [
        Point(start.row + rows // length * step, start.column + columns // length * step)
        for step in range(1, length)
    ]
