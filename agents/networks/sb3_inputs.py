"""What the policy in a Stable-Baselines3 archive was shown, from the archive's `data`."""

import base64
import math
import pickletools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards, masks_of, observations_of
from othello_env.game.squares import SIZES

Inputs = Callable[[Boards, int], NDArray[Any]]  # given the boards and their size

_OUR_DICT = re.compile(
    r"\{'action_mask': Box\([^{}]*\((17|37|65),\)[^{}]*'observations': Box\([^:]*\)\}"
)


def plain_planes(boards: Boards, size: int) -> NDArray[np.int8]:
    return observations_of(boards, size)


def channels_last(boards: Boards, size: int) -> NDArray[np.int8]:
    """The PettingZoo env's planes."""
    return observations_of(boards, size).transpose(0, 2, 3, 1)


def mask_and_planes(boards: Boards, size: int) -> NDArray[np.int8]:
    """A dict observation, as `MultiInputPolicy` flattens it."""
    planes = observations_of(boards, size).reshape(len(boards), 3 * size * size)
    return np.hstack([masks_of(boards, size), planes])


def boards_in(planes: NDArray[Any]) -> Boards:
    """The boards whose discs are the first two of (N, planes, squares)."""
    bits = np.zeros((len(planes), 2, 64), np.bool_)
    bits[:, :, : planes.shape[2]] = planes[:, :2]
    return np.packbits(bits, bitorder="little").view("<u8").reshape(-1, 2)


def inputs_of(data: Mapping[str, Any]) -> tuple[Inputs, int] | None:
    """How to show boards to the policy, and their size; None if it saw no env of ours.

    A shape says little, so the last observations of its training, if it has any, must fit too.
    """
    space, seen = data["observation_space"], _last_observations(data)
    if data.get("_last_original_obs") and not seen:  # VecNormalize, and no way to see what it did
        return None
    if found := _OUR_DICT.fullmatch(str(space.get("spaces"))):
        size = math.isqrt(int(found[1]))
        fits = _shows_boards(seen, np.dtype(np.float32), size, False)
        return (mask_and_planes, size) if fits else None
    shape, dtype = tuple(space.get("_shape") or ()), np.dtype(space.get("dtype"))
    # Other bounds mean rescaled planes, or an image, which the policy rescales.
    bounds = {str(space.get(f"{end}_repr", "0")).removesuffix(".0") for end in ("low", "high")}
    if not bounds <= {"0", "1", "False", "True"} and (not seen or "255" in bounds):
        return None
    for size in SIZES:
        flat = (3 * size * size,)
        if shape in ((3, size, size), flat) and _shows_boards(seen, dtype, size, False):
            return plain_planes, size
        if shape in ((size, size, 3), flat) and seen and _shows_boards(seen, dtype, size, True):
            return channels_last, size
    return None


def _last_observations(data: Mapping[str, Any]) -> bytes:
    """The longest run of bytes in their pickle, which is listed and never loaded."""
    if not data.get("_last_obs"):
        return b""
    steps = pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"]))
    runs = (bytes(value) for _, value, _ in steps if isinstance(value, bytes | bytearray))
    return max(runs, key=len, default=b"")


def _shows_boards(seen: bytes, dtype: np.dtype[Any], size: int, planes_last: bool) -> bool:
    """Whether the third plane of each is just the legal squares of the first two."""
    area = size * size
    if len(seen) % (3 * area * dtype.itemsize):
        return False
    values = np.frombuffer(seen, dtype)
    planes = (
        values.reshape(-1, area, 3).swapaxes(1, 2) if planes_last else values.reshape(-1, 3, area)
    )
    boards = boards_in(planes == 1)
    boards[:, 1] &= ~boards[:, 0]
    return np.array_equal(observations_of(boards, size).reshape(planes.shape), planes)
