"""The eight symmetries on batches of observations, masks, actions and boards.

Symmetry k mirrors the columns if `k & 1`, then the rows if `k & 2`, then transposes if `k & 4`,
as in `Position.transform`. Each function takes one symmetry for all, or an array with one for
each item of the batch.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env._compile.jit import Int, kernel
from othello_env.errors import InputError
from othello_env.game.batch import as_batch
from othello_env.game.boards import Boards, BoardsLike
from othello_env.game.squares import SIZES, require_size
from othello_env.game.symmetry import ACTION_IMAGES, INVERSE, SYMMETRIES, transform

# _SOURCES[actions][k, a] is the action that symmetry k turns into a.
_SOURCES = {size * size + 1: ACTION_IMAGES[size][list(INVERSE)] for size in SIZES}


def transform_observations(observations: ArrayLike, symmetry: ArrayLike) -> NDArray[Any]:
    """The images of observations, (..., planes, size, size).

    >>> transform_observations(np.zeros((10, 3, 6, 6)), 1).shape
    (10, 3, 6, 6)
    """
    planes = np.asarray(observations)
    if planes.ndim < 3 or planes.shape[-2:] not in [(size, size) for size in SIZES]:
        raise InputError(
            f"observations must have shape (..., planes, 8, 8), or 6 or 4 for 8, not {planes.shape}"
        )
    chosen = _symmetries(symmetry, planes.shape[:-3])
    images = np.empty(planes.shape, planes.dtype)
    for k in np.unique(chosen).tolist():
        items = chosen == k if chosen.ndim else ...
        mirrored = planes[items][..., :: -1 if k & 2 else 1, :: -1 if k & 1 else 1]
        images[items] = mirrored.swapaxes(-1, -2) if k & 4 else mirrored
    return images


def transform_masks(masks: ArrayLike, symmetry: ArrayLike) -> NDArray[Any]:
    """The images of masks, (..., actions), or of any values by action, such as policies.

    >>> transform_masks(np.ones((10, 65)), np.arange(10) % 8).shape
    (10, 65)
    """
    values = np.asarray(masks)
    if not values.ndim or values.shape[-1] not in _SOURCES:
        raise InputError(f"masks must have shape (..., 65), or 37 or 17 for 65, not {values.shape}")
    sources = _SOURCES[values.shape[-1]][_symmetries(symmetry, values.shape[:-1])]
    return np.take_along_axis(values, np.broadcast_to(sources, values.shape), axis=-1)


def transform_actions(actions: ArrayLike, symmetry: ArrayLike, size: int = 8) -> NDArray[np.int64]:
    """The images of actions. The pass stays the pass.

    >>> sorted({int(transform_actions(0, symmetry)) for symmetry in range(8)})
    [0, 7, 56, 63]
    """
    checked = _integers("actions", actions, require_size(size) ** 2)
    images: NDArray[np.int64] = ACTION_IMAGES[size][_symmetries(symmetry, checked.shape), checked]
    return images


def transform_boards(boards: BoardsLike, symmetry: ArrayLike, size: int | None = None) -> Boards:
    """The images of boards, uint64 (N, 2). A bare array is of 8x8 unless `size` is given.

    >>> transform_boards(["-" * 27 + "OX------XO" + "-" * 27 + " X"], 3).shape
    (1, 2)
    """
    batch = as_batch(boards, size)
    images = batch.boards.copy()
    _transform(images, np.full(len(images), _symmetries(symmetry, (len(images),))), batch.size)
    return images


def inverse_symmetry(symmetry: ArrayLike) -> NDArray[np.int64]:
    """The symmetry that undoes each one given.

    >>> int(transform_actions(transform_actions(37, 5), inverse_symmetry(5)))
    37
    """
    inverses: NDArray[np.int64] = np.array(INVERSE)[_integers("symmetries", symmetry, 7)]
    return inverses


def _symmetries(symmetry: ArrayLike, batch: tuple[int, ...]) -> NDArray[np.int64]:
    checked = _integers("symmetries", symmetry, SYMMETRIES - 1)
    if checked.shape not in ((), batch):
        raise InputError(f"expected one symmetry or an array of shape {batch}, not {checked.shape}")
    return checked


def _integers(what: str, values: ArrayLike, highest: int) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" or ((array < 0) | (array > highest)).any():
        raise InputError(f"{what} must be integers from 0 to {highest}")
    return array.astype(np.int64)


@kernel("void(uint64[:, ::1], int64[::1], int64)")
def _transform(boards: Boards, symmetries: NDArray[np.int64], size: Int) -> None:
    for i in range(len(boards)):
        for side in range(2):
            boards[i, side] = transform(boards[i, side], symmetries[i], size)
