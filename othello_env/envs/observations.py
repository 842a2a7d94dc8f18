"""The forms that an observation can take, and their spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from othello_env.envs.transition import PLANES

FORMS = ("binary", "box", "dict")
# The keys that RLlib's action masking uses.
PLANES_KEY, MASK_KEY = "observations", "action_mask"


def space_of(form: str, lanes: int | None = None, size: int = 8) -> spaces.Space[Any]:
    """One env's observation space, or that of so many."""
    if form == "dict":
        mask = _box((size * size + 1,), np.float32, lanes)
        return spaces.Dict({PLANES_KEY: space_of("box", lanes, size), MASK_KEY: mask})
    if form == "binary" and lanes is None:  # a `Box` of this shape is taken for an image
        return spaces.MultiBinary((PLANES, size, size))
    return _box((PLANES, size, size), np.int8 if form == "binary" else np.float32, lanes)


def in_form(form: str, planes: NDArray[np.int8], masks: NDArray[np.int8]) -> Any:
    """The observation of one env, or of several."""
    if form == "binary":
        return planes
    floats = planes.astype(np.float32)
    return floats if form == "box" else {MASK_KEY: masks.astype(np.float32), PLANES_KEY: floats}


def _box(shape: tuple[int, ...], dtype: Any, lanes: int | None) -> spaces.Box:
    if lanes is None:
        return spaces.Box(0, 1, shape, dtype)
    # What `batch_space` gives, less the four arrays of bounds that it stores for every game.
    space = spaces.Box(0, 1, (1, *shape), dtype)
    space._shape = (lanes, *shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, bound, np.broadcast_to(getattr(space, bound), space.shape))
    return space
