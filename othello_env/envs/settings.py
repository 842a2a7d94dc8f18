"""The arguments that every env shares, checked once."""

import copy
import math
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from othello_env._runtime.passes import Pass
from othello_env.envs.spaces import FORMS
from othello_env.errors import (
    InputError,
    InvalidPositionError,
    excerpt,
    require_choice,
    require_int,
)
from othello_env.game.batch import PositionBatch, joined
from othello_env.game.position import Position, as_position
from othello_env.game.record import Game
from othello_env.game.squares import MAX_SOLVED_EMPTIES, require_same_size, require_size


class UnknownArgumentError(InputError, TypeError):
    """An env was given a keyword that it does not take.

    TorchRL probes an env with `frameskip=`, and looks for Python's own type and words.
    """


@dataclass(eq=False)
class EnvSettings:
    """The rules of an episode. `OthelloEnv` documents each."""

    color: str = "random"
    reward: str = "outcome"
    illegal: str = "replace"
    opening_plies: int = 0
    solve_at: int = 0
    regret_at: int = 0
    regret_weight: float = 0.0
    start_positions: Any = field(default=None, repr=False)  # becomes None or a PositionBatch
    solver_threads: int = 1
    illegal_penalty: float = 0.5
    observation: str = "binary"
    size: int = 8

    def __post_init__(self) -> None:
        require_choice("color", self.color, ("black", "white", "random"))
        require_choice("reward", self.reward, ("outcome", "discs"))
        require_choice("value of illegal", self.illegal, ("lose", "raise", "replace"))
        require_choice("observation", self.observation, FORMS)
        self.size = require_size(self.size)
        most_plies = self.size**2 - 5  # one more would fill the board
        self.opening_plies = require_int("opening_plies", self.opening_plies, 0, most_plies)
        self.solve_at = require_int("solve_at", self.solve_at, 0, MAX_SOLVED_EMPTIES)
        self.regret_at = require_int("regret_at", self.regret_at, 0, MAX_SOLVED_EMPTIES)
        self.solver_threads = require_int("solver_threads", self.solver_threads, 1, 1024)
        self.regret_weight = _require_cost("regret_weight", self.regret_weight)
        self.illegal_penalty = _require_cost("illegal_penalty", self.illegal_penalty)
        if self.regret_weight and not self.regret_at:
            raise InputError("regret_weight has no effect without regret_at; set both")
        if self.illegal != "replace" and self.illegal_penalty not in (
            0,
            EnvSettings.illegal_penalty,
        ):
            raise InputError("illegal_penalty has no effect without illegal='replace'; set both")
        if self.start_positions is not None:
            self.start_positions = as_starts(self.start_positions, self.size)

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any], *also: str) -> "EnvSettings":
        """The settings from keyword arguments; `also` names those that the env took for itself."""
        known = [*also, *(each.name for each in fields(cls))]
        for name in arguments:
            try:
                require_choice("argument", name, known)
            except InputError as error:
                choices = str(error).removeprefix(f"unknown argument {name!r}")
                message = f"the env got an unexpected keyword argument {name!r}{choices}"
                raise UnknownArgumentError(message) from None
        return cls(**arguments)

    def __deepcopy__(self, memo: dict[int, Any]) -> "EnvSettings":
        return self


def _require_cost(name: str, value: Any) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not 0 <= value < math.inf:
        raise InputError(f"{name} must be a number of at least 0, not {excerpt(value)}")
    return float(value)


def as_starts(positions: Any, size: int) -> PositionBatch:
    """Unfinished positions on the env's board, from whatever holds positions.

    Bare boards carry no size and no colour; as in `Position(player, opponent)`, Black is to move.
    """
    if isinstance(positions, PositionBatch):
        starts = positions
    elif isinstance(positions, np.ndarray) and positions.dtype.kind not in "OU":
        # An env is 8x8 without being asked, so that is no statement about the array.
        starts = PositionBatch(positions, size=None if size == 8 else size)
    elif isinstance(positions, Position | Game | str) or hasattr(positions, "boards"):
        return as_starts([positions], size)
    elif isinstance(positions, Iterable):
        items = list(copy.copy(positions) if isinstance(positions, Pass) else positions)
        if items and all(hasattr(item, "boards") for item in items):  # batches, or a dataset's
            starts = joined(map(_batch_of, items))
        else:
            starts = PositionBatch(map(_position_of, items))
    else:
        raise InvalidPositionError(
            f"start_positions must be boards or positions, not {excerpt(positions)}"
        )
    if not len(starts):
        is_spent = isinstance(positions, Iterator)
        remedy = ": an iterator serves one env, so give a list" if is_spent else ""
        raise InputError(f"start_positions holds no position{remedy}")
    require_same_size("a start position", starts.size, "the env", size)
    if starts.is_over.any():
        row = int(starts.is_over.argmax())
        which = f"start position {row}" if len(starts) > 1 else "the start position"
        raise InvalidPositionError(f"{which} is a finished game: {starts[row]}")
    return starts


def _batch_of(item: Any) -> PositionBatch:
    own = getattr(item, "positions", item)
    return own if isinstance(own, PositionBatch) else PositionBatch(item.boards, item.black_to_move)


def _position_of(item: object) -> Position:
    if isinstance(item, Game):
        return item.final
    return as_position(getattr(item, "position", item))  # a file's records hold a position
