"""From a name to a player.

Agents are built on this package, so they are imported by name, and only when asked
for: the default env loads none.
"""

import importlib
from typing import Any

from othello_env.play.guard import as_player
from othello_env.play.players import Player, RandomPlayer, require_plays_on

# The solver refuses positions with more empty squares.
MAX_SOLVED_EMPTIES = 36


def is_table(player: Any) -> bool:
    """Whether a player is given as a table of square weights."""
    return isinstance(player, list | tuple) or (
        hasattr(player, "__array__") and not isinstance(player, str)
    )


def resolve_player(player: object, size: int | None = None) -> Player:
    """A player from an agent spec, a table of weights, an agent, or a user's own object.

    Given the board's `size`, one that cannot play on it is refused now.
    """
    if not isinstance(player, str) and not is_table(player):
        ready = as_player(player)
        if size is not None:
            require_plays_on(getattr(ready, "name", "the player"), ready.sizes, size)
        return ready
    if isinstance(player, str) and player == "random":
        return RandomPlayer()
    return as_player(importlib.import_module("agents.specs").make_agent(player, size=size))


def resolve_fingerprint(spec: str, size: int) -> dict[str, str]:
    """The digests of the files that decide an agent's moves."""
    specs = importlib.import_module("agents.specs")
    return dict(specs.fingerprint(specs.parse_spec(spec), size))
