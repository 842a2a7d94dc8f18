"""The n-tuples of the `ntuple` network: groups of squares, each of whose states has a learned row.

Saved models rely on just these groups and their order, so they do not come from the solver's.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES


def _groups(size: int) -> list[list[int]]:
    """Rows, diagonals and two corner blocks. With their images they hold every line."""
    rows = [[size * row + i for i in range(size)] for row in range(size // 2)]
    diagonals = [[first + (size + 1) * i for i in range(size - first)] for first in range(size - 2)]
    corners = [
        [size * row + i for row in range(height) for i in range(width)]
        for height, width in ((3, 3), (2, 4))
    ]
    return rows + diagonals + corners


def table_rows(size: int) -> int:
    """The states of all groups together."""
    return sum(3 ** len(group) for group in _groups(size))


@functools.cache
def _digits(size: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """What each square counts in each group's index under each symmetry; the groups' first rows."""
    groups = _groups(size)
    powers = np.zeros((size * size, len(groups)), np.float32)
    for column, group in enumerate(groups):
        powers[group, column] = 3 ** np.arange(len(group))
    firsts = np.cumsum([0] + [3 ** len(group) for group in groups[:-1]])
    return powers[ACTION_IMAGES[size][:, :-1].T].reshape(size * size, -1), firsts


def rows_of(planes: NDArray[np.float32], size: int) -> NDArray[np.int64]:
    """The table's rows for each image of each board, (N * 8, groups), from (N, squares, planes)."""
    powers, firsts = _digits(size)
    indices = (planes[:, :, 0] + 2 * planes[:, :, 1]) @ powers  # small whole numbers, so exact
    return indices.astype(np.int64).reshape(len(planes) * SYMMETRIES, len(firsts)) + firsts
