"""A book's file: safetensors with a version and a checksum."""

from pathlib import Path
from typing import Literal

import numpy as np

from othello_env._runtime.files import Tensors, checked, read_tensors, require_arrays, write_tensors
from othello_env.errors import InputError
from othello_env.game.boards import Boards, as_boards
from solvers.book.scores import BookScores

FORMAT, VERSION = "othello-book", 1
_REMEDY = "If it was a book, restore it from a copy; otherwise name another file."


def save_book(path: Path, book: BookScores, queue: Boards) -> None:
    """Write a book atomically. `queue` has the boards that its growth was about to search."""
    arrays: Tensors = {
        "boards": book.boards,
        "move_scores": book.move_scores,
        "depths": book.depths,
        "line_depths": book.line_depths,
        "exact": book.exact,
        "queue": queue,
    }
    write_tensors(path, arrays, {"format": FORMAT, "version": VERSION, "size": book.size})


def load_book(path: Path) -> tuple[BookScores, Boards]:
    """Read and check a book and its queue."""
    if not path.is_file():
        raise InputError(
            f"{path} is a folder; name a file" if path.is_dir() else f"{path}: no such file"
        )
    arrays, header = read_tensors(path, FORMAT, VERSION, _REMEDY)
    size = checked(path, header.get("size"), Literal[4, 6, 8], _REMEDY)
    count = np.size(arrays.get("depths", ()))
    require_arrays(
        path,
        arrays,
        _REMEDY,
        boards=(np.uint64, (count, 2)),
        move_scores=(np.int16, (np.size(arrays.get("move_scores", ())),)),
        depths=(np.uint8, (count,)),
        line_depths=(np.uint8, (count,)),
        exact=(np.bool_, (count,)),
        queue=(np.uint64, (np.size(arrays.get("queue", ())) // 2, 2)),
    )
    try:
        boards, queue = as_boards(arrays.pop("boards"), size), as_boards(arrays.pop("queue"), size)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}. {_REMEDY}") from None
    book = BookScores(size, boards, **arrays)
    if book.first_moves[-1] != len(book.move_scores) or (book.keys[1:] <= book.keys[:-1]).any():
        raise InputError(f"{path} is damaged: its scores do not fit its positions. {_REMEDY}")
    return book, queue
