"""The opening table of 6x6: the exact score of every position after at most six moves.

For each position, under symmetry, the file has its score and a line of best play to the end.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from othello_env._runtime.files import Tensors, read_tensors, require_arrays, write_tensors
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position
from othello_env.game.symmetry import ACTION_IMAGES, INVERSE, SYMMETRIES

FORMAT, VERSION = "othello-opening-table", 1
SHIPPED = Path(__file__).with_name("book-6x6.safetensors")
SIZE, LEAST_EMPTIES = 6, 26
_LINE = 64  # moves and passes, padded with -1
_REMEDY = "Install the package again, or solve with book=False."


class Known(NamedTuple):
    """What the table says of a position."""

    score: int
    line: list[int]
    moves: Mapping[int, int] = {}  # every move's score, where that was asked


# By the canonical board, the mover's discs first.
OpeningTable = dict[tuple[int, int], Known]


def look_up(position: Position, all_moves: bool = False) -> Known | None:
    """A position's entry. With `all_moves` the table must have its children too."""
    if position.size != SIZE or position.empties - all_moves < LEAST_EMPTIES:
        return None
    known = find(shipped(), position)
    if known is None or not all_moves:
        return known
    children = {move: find(shipped(), position.play(move)) for move in position.legal_moves()}
    return known._replace(moves={move: -each.score for move, each in children.items() if each})


def look_up_rows(batch: PositionBatch, all_moves: bool = False) -> dict[int, Known]:
    """`look_up` for the rows that have an entry."""
    rows = np.flatnonzero(batch.empties >= LEAST_EMPTIES).tolist() if batch.size == SIZE else []
    return {row: known for row in rows if (known := look_up(batch[row], all_moves))}


def find(book: OpeningTable, position: Position) -> Known | None:
    """The entry of a position's canonical image, with its line turned to fit the position."""
    for symmetry in range(SYMMETRIES):
        image = position.transform(symmetry)
        if known := book.get((image.player, image.opponent)):
            turned = ACTION_IMAGES[position.size][INVERSE[symmetry], known.line]
            return Known(known.score, turned.tolist())
    return None


@functools.cache
def shipped() -> OpeningTable:
    """The table that comes with the package."""
    return load(SHIPPED)


def load(path: Path, remedy: str = _REMEDY) -> OpeningTable:
    """Read and check a table."""
    arrays, _ = read_tensors(path, FORMAT, VERSION, remedy)
    count = np.size(arrays.get("scores", ()))
    forms = {"boards": (np.uint64, (count, 2)), "lines": (np.int8, (count, _LINE))}
    require_arrays(path, arrays, remedy, scores=(np.int8, (count,)), **forms)
    rows = zip(*(arrays[name].tolist() for name in ("boards", "scores", "lines")), strict=True)
    return {
        (player, opponent): Known(score, [move for move in line if move >= 0])
        for (player, opponent), score, line in rows
    }


def save(path: Path, book: OpeningTable, **notes: object) -> None:
    """Write a table atomically, with a checksum."""
    boards = sorted(book)
    lines = np.full((len(book), _LINE), -1, np.int8)
    for row, board in zip(lines, boards, strict=True):
        row[: len(book[board].line)] = book[board].line
    arrays: Tensors = {
        "boards": np.array(boards, np.uint64).reshape(-1, 2),
        "scores": np.array([book[board].score for board in boards], np.int8),
        "lines": lines,
    }
    write_tensors(path, arrays, {**notes, "format": FORMAT, "version": VERSION})
