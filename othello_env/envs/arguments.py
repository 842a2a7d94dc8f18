"""Spaces, and the checks of what callers pass to `reset` and `step`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from othello_env.errors import InputError, InvalidMoveError, excerpt, require_choice, require_int
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position, as_position
from othello_env.game.squares import parse_move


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
