"""What describes a kind of agent: a checked spec, the values of its options, and its traits."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from othello_env.errors import InputError, excerpt
from othello_env.game.squares import SIZES
from othello_env.play.players import Player

MAX_EXACT = 36  # all of 6x6


@dataclass(frozen=True)
class Spec:
    """A checked spec. `label` is the whole text unless the spec gives one."""

    text: str
    label: str
    name: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    argument: str = ""
    player: Any = None  # a live Python object or a table of weights, in place of `argument`

    @property
    def own_options(self) -> dict[str, Any]:
        """Those that not every agent has."""
        return {key: value for key, value in self.options.items() if key not in COMMON_OPTIONS}

    @property
    def path(self) -> Path:
        """The argument as a file's name."""
        return expanded(self.argument)


def expanded(name: str) -> Path:
    # No shell expands a ~ inside a spec. Path.expanduser would raise for an unknown user.
    return Path(os.path.expanduser(name))  # noqa: PTH111


@dataclass(frozen=True)
class Range:
    """The values that an option takes: whole numbers if `low` is one."""

    low: float
    high: float

    def read(self, key: str, text: str) -> float:
        whole = isinstance(self.low, int)
        try:
            value = int(text) if whole else float(text)
        except ValueError:
            value = float("nan")
        if not self.low <= value <= self.high:
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{key} must be {kind} from {self}, not {excerpt(text)}")
        return value

    def __str__(self) -> str:
        return f"{self.low:.16g} to {self.high:.16g}"


@dataclass(frozen=True)
class Place:
    """An option that names a "file" or a "folder"."""

    sort: str

    def read(self, key: str, text: str) -> str:
        path = str(expanded(text))
        # Path's own tests raise for a long name.
        if not text or not (os.path.isdir if self.sort == "folder" else os.path.isfile)(path):
            raise InputError(f"{key} must be {self}, not {excerpt(text)}")
        return path

    def __str__(self) -> str:
        return f"a {self.sort}"


Options: TypeAlias = Mapping[str, Range | Place]
Files: TypeAlias = dict[str, Path]  # by what each is to the agent


@dataclass(frozen=True)
class Kind:
    """One name in the grammar. `build` takes the spec and the seconds allowed for a move.

    Those are None if nothing is timed, and infinite under a clock alone.
    """

    summary: str
    build: Callable[[Spec, float | None], Player]
    options: Options = field(default_factory=dict)
    argument: str = ""
    batch_size: int = 2500  # games to play in step, unless an option makes its moves dearer
    sizes: tuple[int, ...] = SIZES  # a built player may state fewer, as its file decides
    files: Callable[[Spec, int], Files] = lambda spec, size: {}  # those that decide its moves
    searches: bool = False  # it uses the pattern weights, and calls the solver by itself
    solves: bool = False  # its every move is exact, so `exact` adds nothing
    is_user_code: bool = False  # options that are not ours are its own
    is_engine: bool = False  # it needs a process, which follows one game at a time
    needs_history: bool = False  # it can only be given the moves from the standard start

    @property
    def is_outside(self) -> bool:
        return self.is_user_code or self.is_engine


COMMON_OPTIONS = {"epsilon": Range(0.0, 1.0), "exact": Range(0, MAX_EXACT)}
