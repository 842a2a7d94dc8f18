"""From a name to a player or the referee.

Agents and the solver are built on this package, so they are imported by name, and only when asked
for: the default env loads neither.
"""

import importlib
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards
from othello_env.play.guard import as_player
from othello_env.play.players import Player, RandomPlayer

# The solver refuses positions with more empty squares.
MAX_SOLVED_EMPTIES = 36


class Verdicts(Protocol):
    """Exact scores for the side to move."""

    @property
    def scores(self) -> NDArray[np.int8]:
        """(N,)."""
        ...

    @property
    def move_scores(self) -> NDArray[np.int8] | None:
        """(N, 65), -128 where illegal; None unless `all_moves` was asked for."""
        ...


class Referee(Protocol):
    """Scores a batch of boards exactly."""

    def __call__(self, boards: Boards, *, all_moves: bool, threads: int) -> Verdicts: ...


def is_table(player: Any) -> bool:
    """Whether a player is given as a table of square weights."""
    return isinstance(player, list | tuple) or (
        hasattr(player, "__array__") and not isinstance(player, str)
    )


def resolve_player(player: object) -> Player:
    """A player from an agent spec, a table of weights, an agent, or a user's own object."""
    if not isinstance(player, str) and not is_table(player):
        return as_player(player)
    if isinstance(player, str) and player == "random":
        return RandomPlayer()
    return as_player(importlib.import_module("agents.specs").make_agent(player))


def resolve_fingerprint(spec: str) -> dict[str, str]:
    """The digests of the files that decide an agent's moves."""
    specs = importlib.import_module("agents.specs")
    return dict(specs.fingerprint(specs.parse_spec(spec)))


def resolve_referee() -> Referee:
    """The exact solver."""
    referee: Referee = importlib.import_module("solvers.endgame.batch").solve_batch
    return referee
