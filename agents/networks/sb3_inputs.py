"""What the policy in a Stable-Baselines3 archive was shown, from the archive's `data`."""

import base64
import pickletools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards, masks_of, observations_of

Inputs = Callable[[Boards], NDArray[np.int8]]

_OUR_DICT = re.compile(r"\{'action_mask': Box\([^{}]*\(65,\)[^{}]*'observations': Box\([^:]*\)\}")


def plain_planes(boards: Boards) -> NDArray[np.int8]:
    return observations_of(boards, 8)


def channels_last(boards: Boards) -> NDArray[np.int8]:
    """The PettingZoo env's planes."""
    return observations_of(boards, 8).transpose(0, 2, 3, 1)


def mask_and_planes(boards: Boards) -> NDArray[np.int8]:
    """A dict observation, as `MultiInputPolicy` flattens it."""
    return np.hstack([masks_of(boards, 8), observations_of(boards, 8).reshape(len(boards), -1)])


def inputs_of(data: Mapping[str, Any]) -> Inputs | None:
    """How to show boards to the policy, or None if it saw something other than an env of ours.

    A shape says little, so the last observations of its training, if it has any, must fit too.
    """
    space, seen = data["observation_space"], _last_observations(data)
    if data.get("_last_original_obs") and not seen:  # VecNormalize, and no way to see what it did
        return None
    if _OUR_DICT.fullmatch(str(space.get("spaces"))):
        return mask_and_planes if _shows_boards(seen, np.dtype(np.float32), False) else None
    shape, dtype = tuple(space.get("_shape") or ()), np.dtype(space.get("dtype"))
    # Other bounds mean rescaled planes, or an image, which the policy rescales.
    bounds = {str(space.get(f"{end}_repr", "0")).removesuffix(".0") for end in ("low", "high")}
    if not bounds <= {"0", "1", "False", "True"} and (not seen or "255" in bounds):
        return None
    if shape in ((3, 8, 8), (192,)) and _shows_boards(seen, dtype, False):
        return plain_planes
    if shape in ((8, 8, 3), (192,)) and seen and _shows_boards(seen, dtype, True):
        return channels_last
    return None


def _last_observations(data: Mapping[str, Any]) -> bytes:
    """The longest run of bytes in their pickle, which is listed and never loaded."""
    if not data.get("_last_obs"):
        return b""
    steps = pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"]))
    runs = (bytes(value) for _, value, _ in steps if isinstance(value, bytes | bytearray))
    return max(runs, key=len, default=b"")


def _shows_boards(seen: bytes, dtype: np.dtype[Any], planes_last: bool) -> bool:
    """Whether the third plane of each is just the legal squares of the first two."""
    if len(seen) % (192 * dtype.itemsize):
        return False
    values = np.frombuffer(seen, dtype)
    planes = values.reshape(-1, 64, 3).swapaxes(1, 2) if planes_last else values.reshape(-1, 3, 64)
    boards = np.packbits(planes[:, :2] == 1, bitorder="little").view("<u8").reshape(-1, 2)
    boards[:, 1] &= ~boards[:, 0]
    return np.array_equal(observations_of(boards, 8).reshape(planes.shape), planes)
