"""The envs' spaces, and the checks of what callers pass to `reset` and `step`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from othello_env.envs.kernel import PLANES
from othello_env.errors import InputError, InvalidMoveError, excerpt, require_choice, require_int
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position, as_position
from othello_env.game.squares import parse_move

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


def action_space(size: int) -> "spaces.Discrete[np.int64]":
    """One env's action space."""
    return spaces.Discrete(size * size + 1)


def as_action(action: Any, size: int) -> int:
    """An action from an integer of any type, or a 0-d array of one."""
    if isinstance(action, str) or not hasattr(action, "__index__") or np.ndim(action):
        hint = "; othello_env.parse_move reads move text" if isinstance(action, str) else ""
        raise InvalidMoveError(
            f"an action is one integer, 0-{size * size}, not {excerpt(action)}{hint}"
        )
    return parse_move(action, size)


def checked_options(options: object, *known: str) -> Mapping[str, Any]:
    """Reset options with no unknown key."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"reset options must be a dict, not {excerpt(options)}")
    for key in options:
        require_choice("reset option", key, known)
    return options


def lane_positions(given: object, lanes: int) -> dict[int, Position]:
    """The option `position` by lane: one for all, or a list with one or None for each."""
    if given is None:
        return {}
    if not isinstance(given, list | tuple | PositionBatch):
        return dict.fromkeys(range(lanes), as_position(given))
    if len(given) != lanes:
        raise InputError(f"expected one position or a list of {lanes}, not of {len(given)}")
    return {lane: as_position(each) for lane, each in enumerate(given) if each is not None}


def lane_seeds(seed: object, lanes: int) -> Sequence[int | None]:
    """A seed for each lane: `seed + lane` from a number, or those of a list."""
    if seed is None:
        return [None] * lanes
    if not isinstance(seed, list | tuple | np.ndarray):
        first = require_int("seed", seed, 0)
        return range(first, first + lanes)
    if np.ndim(seed) != 1 or len(seed) != lanes:
        raise InputError(f"expected one seed or a list of {lanes}, not {excerpt(seed)}")
    return [None if each is None else require_int("seed", each, 0) for each in seed]
