"""Phutball positions: their diagrams and their moves."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from othello_env.errors import (
    IllegalMoveError,
    InvalidMoveError,
    InvalidPositionError,
    excerpt,
    require_int,
)

MAX_ROWS, MAX_COLUMNS = 19, 15
_LETTERS = "abcdefghijklmno"
DIRECTION = re.compile(r"\b(up|down)\s*$", re.IGNORECASE)


class Point(NamedTuple):
    """Rows run from 1 at the top, and columns from 0. Row 0 is beyond the top goal line."""

    row: int
    column: int

    @classmethod
    def parse(cls, text: "str | Point") -> "Point":
        """Read a name such as `h10`."""
        name = re.fullmatch(r"([a-o])([0-9]{1,2})", str(text).strip().lower())
        if name is None:
            raise InvalidMoveError(f"{excerpt(text)} is not a point: expected a name such as h10")
        return cls(int(name[2]), _LETTERS.index(name[1]))

    def __str__(self) -> str:
        return f"{_LETTERS[self.column]}{self.row}"


_CENTRE = Point(10, 7)


@dataclass(frozen=True, slots=True, repr=False)
class Phutball:
    """A position of Phutball, 19 rows by 15 columns or smaller. Immutable.

    The side to move scores on or beyond the top row if `upwards`, and else the bottom row.

    >>> Phutball.parse(".../.X./.O./.../...").play(["b3", "b2", "b1"]).is_over
    True
    """

    ball: Point = _CENTRE
    men: frozenset[Point] = frozenset()
    upwards: bool = True
    rows: int = MAX_ROWS
    columns: int = MAX_COLUMNS

    def __post_init__(self) -> None:
        for name, low, high in (("rows", 3, MAX_ROWS), ("columns", 1, MAX_COLUMNS)):
            # A NumPy integer would overflow in the shifts that build the kernels' board.
            size = require_int(f"the number of {name}", getattr(self, name), low, high)
            object.__setattr__(self, name, size)
        if self.upwards not in (True, False):
            raise InvalidPositionError(
                f"upwards must be True or False, not {excerpt(self.upwards)}"
            )
        object.__setattr__(self, "upwards", bool(self.upwards))
        object.__setattr__(self, "ball", self._checked(self.ball, beyond=1))
        object.__setattr__(self, "men", frozenset(map(self._checked, self.men)))
        if self.ball in self.men:
            raise InvalidPositionError(f"{self.ball} holds both the ball and a man")

    @classmethod
    def parse(cls, text: str) -> "Phutball":
        """Read a diagram: `.` for an empty point, `X` for a man and `O` for the ball.

        Rows are separated by line breaks or `/`, and may have coordinates. A last word `down` says
        that the side to move plays towards the bottom; `up` is the default.
        """
        if not isinstance(text, str):
            raise InvalidPositionError(f"a diagram must be text, not {excerpt(text)}")
        direction = DIRECTION.search(text)
        lines = re.split(r"[\r\n/]", text[: direction.start()] if direction else text)
        rows = [row for row in map(_points_of, lines) if row]
        if not rows:
            raise InvalidPositionError("the diagram is empty")
        for number, row in enumerate(rows, 1):
            if strange := re.search(r"[^-.+X*O@]", row):
                raise InvalidPositionError(
                    f"unexpected {strange[0]!r} in row {number} of the diagram: use . for an "
                    "empty point, X for a man and O for the ball"
                )
            if len(row) != len(rows[0]):
                raise InvalidPositionError(
                    f"row {number} of the diagram has {len(row)} points, not {len(rows[0])}"
                )
        if not (3 <= len(rows) <= MAX_ROWS and len(rows[0]) <= MAX_COLUMNS):
            raise InvalidPositionError(
                f"a board has 3 to {MAX_ROWS} rows and up to {MAX_COLUMNS} columns; "
                f"the diagram has {len(rows)} and {len(rows[0])}"
            )
        signs = {Point(r, c): sign for r, row in enumerate(rows, 1) for c, sign in enumerate(row)}
        # Where the ball is drawn as @, the men are often O.
        ball_sign = "@" if "@" in signs.values() else "O"
        balls = [point for point, sign in signs.items() if sign == ball_sign]
        if len(balls) != 1:
            raise InvalidPositionError(f"a diagram has one ball ({ball_sign}), not {len(balls)}")
        men = frozenset(point for point, sign in signs.items() if sign in "X*O") - {balls[0]}
        upwards = direction is None or direction[1].lower() == "up"
        return cls(balls[0], men, upwards, len(rows), len(rows[0]))

    @property
    def is_over(self) -> bool:
        """Whether the ball is on or beyond a goal line."""
        return not 1 < self.ball.row < self.rows

    def play(self, move: Sequence[Point | str]) -> "Phutball":
        """The position after a placement (one point) or jumps (start, men taken, end)."""
        points = [Point.parse(point) for point in ([move] if isinstance(move, str) else move)]
        if self.is_over:
            raise IllegalMoveError("the game is over")
        if len(points) == 1:
            if points[0] == self.ball or points[0] in self.men or not self._holds(points[0]):
                raise IllegalMoveError(f"{points[0]} is not an empty point of the board")
            return replace(self, men=self.men | {points[0]}, upwards=not self.upwards)
        if len(points) < 3 or points[0] != self.ball:
            raise IllegalMoveError(f"jumps are the ball's point, {self.ball}, the men and the end")
        ball, men, taken = self.ball, set(self.men), points[1:-1]
        while taken:
            rows, columns = taken[0].row - ball.row, taken[0].column - ball.column
            if max(abs(rows), abs(columns)) != 1 or taken[0] not in men or not self._holds(ball):
                raise IllegalMoveError(f"the ball cannot jump from {ball} over {taken[0]}")
            while (ball := Point(ball.row + rows, ball.column + columns)) in men:
                if taken[:1] != [ball]:
                    raise IllegalMoveError(f"the jump takes the man on {ball} too")
                men.remove(taken.pop(0))
            if not 0 <= ball.column < self.columns:
                raise IllegalMoveError("the ball may not leave by the sides")
        if ball != points[-1]:
            raise IllegalMoveError(f"the ball lands on {ball}, not on {points[-1]}")
        return replace(self, ball=ball, men=frozenset(men), upwards=not self.upwards)

    def diagram(
        self, marks: Mapping[Point, str] | None = None, zone: Collection[Point] = ()
    ) -> str:
        """The board with coordinates, short labels on `marks`, and `zone` in brackets."""
        lines = ["    " + "   ".join(_LETTERS[: self.columns])]
        for row in range(1, self.rows + 1):
            cells = []
            for point in (Point(row, column) for column in range(self.columns)):
                sign = (marks or {}).get(point) or self._sign(point)
                cells.append(f"[{sign}]".ljust(4) if point in zone else f" {sign}".ljust(4))
            lines.append(f"{row:>2} {''.join(cells)}".rstrip())
        return "\n".join([*lines, "up" if self.upwards else "down"])

    def _sign(self, point: Point) -> str:
        return "O" if point == self.ball else "X" if point in self.men else "."

    def _holds(self, point: Point, beyond: int = 0) -> bool:
        return 1 - beyond <= point.row <= self.rows + beyond and 0 <= point.column < self.columns

    def _checked(self, point: Point | str, beyond: int = 0) -> Point:
        if isinstance(point, str):
            point = Point.parse(point)
        elif isinstance(point, tuple) and len(point) == 2:
            point = Point(*(require_int("a row or column", part, 0) for part in point))
        if not isinstance(point, Point) or not self._holds(point, beyond):
            raise InvalidPositionError(f"{excerpt(point)} is not a point of the board")
        return point

    def __str__(self) -> str:
        rows = (
            "".join(self._sign(Point(row, column)) for column in range(self.columns))
            for row in range(1, self.rows + 1)
        )
        return f"{'/'.join(rows)} {'up' if self.upwards else 'down'}"

    def __repr__(self) -> str:
        return f"Phutball.parse({str(self)!r})"


def _points_of(line: str) -> str:
    """A row's signs without its spacing and coordinates; nothing for the column letters."""
    signs = re.sub(r"[\s\[\]|]", "", line).strip("0123456789")
    return "" if _LETTERS.startswith(signs.lower()) else signs.upper()
