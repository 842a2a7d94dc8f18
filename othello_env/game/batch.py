"""Many positions as arrays."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env._compile.jit import Int, kernel
from othello_env.errors import (
    IllegalMoveError,
    InputError,
    InvalidMoveError,
    InvalidPositionError,
    require_int,
)
from othello_env.game import boards, rules
from othello_env.game.boards import Boards, BoardsLike, HoldsBoards, as_boards
from othello_env.game.position import Position, as_position
from othello_env.game.squares import board_name, parse_move, require_same_size, require_size


class PositionBatch(HoldsBoards):
    """N positions that are played on together. Immutable, with no Python object for each.

    It is made from `Position`s, position texts, or a uint64 array of shape (N, 2) with the mover's
    discs first. An array has no colours and no size: Black is to move on 8x8, unless
    `black_to_move` and `size` say otherwise. All of a batch's positions are of one size.
    `batch[3]` is a `Position`, and a slice, a list of rows or a mask gives another batch.

    >>> PositionBatch.initial(2, size=6).play([8, 13]).masks.shape
    (2, 37)
    """

    _black_to_move: NDArray[np.bool_]

    def __init__(
        self, positions: BoardsLike, black_to_move: ArrayLike | None = None, size: int | None = None
    ) -> None:
        found = 8
        colours: Any = True if black_to_move is None else black_to_move
        if isinstance(positions, np.ndarray) and positions.dtype.kind not in "OU":
            pass
        elif black_to_move is not None:
            raise InputError("black_to_move goes with an array; positions have their own colours")
        elif isinstance(positions, PositionBatch):
            colours, found = positions.black_to_move, positions.size
        elif isinstance(positions, Iterable) and not isinstance(positions, str):
            listed = positions = [as_position(each) for each in positions]
            colours = np.array([each.black_to_move for each in listed], np.bool_)
            found = listed[0].size if listed else found
        self._size = found if size is None else require_size(size)
        self._boards = as_boards(positions, self._size).copy()
        if size is None and isinstance(positions, np.ndarray):
            boards.require_meant_for_8x8(self._boards)
        colours = np.asarray(colours)
        if colours.dtype != np.bool_ or colours.shape not in ((), (len(self),)):
            raise InvalidPositionError(
                f"black_to_move must be one bool or {len(self)}, "
                f"not {colours.dtype} of shape {colours.shape}"
            )
        self._black_to_move = np.full(len(self), colours)

    @classmethod
    def initial(cls, count: int, size: int = 8) -> "PositionBatch":
        """`count` copies of the standard start."""
        return cls([Position.initial(size)])[np.zeros(require_int("count", count, 0), np.intp)]

    @property
    def size(self) -> int:
        """The squares along a side of the board."""
        return self._size

    @property
    def boards(self) -> Boards:
        """The bitboards, the mover's first: uint64 (N, 2), read-only."""
        return _read_only(self._boards)

    @property
    def black_to_move(self) -> NDArray[np.bool_]:
        """Whether Black is the mover: bool (N,), read-only."""
        return _read_only(self._black_to_move)

    @property
    def observations(self) -> NDArray[np.int8]:
        """The env's planes, as a new int8 array of shape (N, 3, size, size)."""
        return boards.observations_of(self._boards, self._size)

    @property
    def masks(self) -> NDArray[np.int8]:
        """The legal actions, as a new int8 array of shape (N, size * size + 1); none once over."""
        return boards.masks_of(self._boards, self._size)

    @property
    def empties(self) -> NDArray[np.int64]:
        """The number of empty squares, (N,)."""
        return boards.empties_of(self._boards, self._size)

    @property
    def is_over(self) -> NDArray[np.bool_]:
        """Whether neither side can move, (N,)."""
        return boards.finished(self._boards, self._size)

    @property
    def final_scores(self) -> NDArray[np.int8]:
        """The final margin for the mover, (N,), and 0 where the game is not over."""
        return boards.final_scores(self._boards, self._size)

    def play(self, actions: ArrayLike) -> "PositionBatch":
        """The positions after an action or move text each. A finished game stays as it is."""
        given = np.asarray(actions)
        if given.dtype.kind == "U" and given.ndim == 1:
            given = np.array([parse_move(text, self._size) for text in given.tolist()])
        if given.shape != (len(self),) or (given.dtype.kind not in "iu" and len(self)):
            raise InvalidMoveError(
                f"expected {len(self)} integer actions, not {given.dtype} of shape {given.shape}"
            )
        after = unchecked_batch(self._boards.copy(), self._black_to_move.copy(), self._size)
        row = _play(after._boards, after._black_to_move, given.astype(np.int64), self._size)
        if row >= 0:
            try:
                self[row].play(given[row])
            except (InvalidMoveError, IllegalMoveError) as error:
                raise type(error)(f"position {row}: {error}") from None
        return after

    def __len__(self) -> int:
        return len(self._boards)

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> Position: ...

    @overload
    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> "PositionBatch": ...

    def __getitem__(self, rows: Any) -> "Position | PositionBatch":
        if isinstance(rows, slice):
            return unchecked_batch(
                self._boards[rows].copy(), self._black_to_move[rows].copy(), self._size
            )
        if np.ndim(rows) == 0:
            player, opponent = self._boards[operator.index(rows)].tolist()
            return Position(player, opponent, self._black_to_move[operator.index(rows)], self._size)
        rows = np.asarray(rows) if len(rows) else np.zeros(0, np.intp)
        colours = self._black_to_move[rows]
        if colours.ndim != 1:
            raise IndexError(f"rows are chosen along one axis, not by an array of {rows.shape}")
        # These are several times faster than indexing.
        chosen = self._boards.compress if rows.dtype == np.bool_ else self._boards.take
        return unchecked_batch(chosen(rows, axis=0), colours, self._size)

    def __iter__(self) -> Iterator[Position]:
        pairs = zip(self._boards.tolist(), self._black_to_move.tolist(), strict=True)
        return (
            Position(player, opponent, black, self._size) for (player, opponent), black in pairs
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PositionBatch) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> bytes:
        return self._boards.tobytes() + self._black_to_move.tobytes() + bytes([self._size])

    def __reduce__(self) -> tuple[Any, ...]:
        return PositionBatch, (self._boards, self._black_to_move, self._size)

    def __repr__(self) -> str:
        return f"<PositionBatch of {len(self)} on {board_name(self._size)}>"


def unchecked_batch(checked: Boards, black_to_move: NDArray[np.bool_], size: int) -> PositionBatch:
    """A batch on contiguous arrays that need no check, and that the caller gives up."""
    batch = object.__new__(PositionBatch)
    batch._boards, batch._black_to_move, batch._size = checked, black_to_move, size
    return batch


def as_batch(positions: BoardsLike, size: int | None = None) -> PositionBatch:
    """The caller's positions, of their own size; a bare array's is `size`, or else 8."""
    if isinstance(positions, PositionBatch) and size is None:
        return positions
    return PositionBatch(positions, size=size)


def arrays_of(batch: PositionBatch) -> tuple[Boards, NDArray[np.bool_]]:
    """A batch's own boards and colours, for a kernel that only reads them."""
    return batch._boards, batch._black_to_move


def joined(batches: Iterable[PositionBatch]) -> PositionBatch:
    """One or more batches, end to end."""
    first, *_ = parts = list(batches)
    for part in parts:
        require_same_size("one batch", first.size, "another", part.size)
    colours = np.concatenate([part.black_to_move for part in parts])
    return unchecked_batch(np.concatenate([part.boards for part in parts]), colours, first.size)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


@kernel("int64(uint64[:, ::1], boolean[::1], int64[::1], int64)")
def _play(
    boards: Boards, black_to_move: NDArray[np.bool_], actions: NDArray[np.int64], size: Int
) -> Int:
    """Play in place. Returns the first row whose action is illegal, or -1."""
    for row in range(len(boards)):
        player, opponent = boards[row, 0], boards[row, 1]
        if rules.is_legal(player, opponent, actions[row], size):
            boards[row, 0], boards[row, 1] = rules.play(player, opponent, actions[row], size)
            black_to_move[row] = not black_to_move[row]
        elif not rules.is_over(player, opponent, size):
            return row
    return -1
