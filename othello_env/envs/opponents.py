"""Who replies in each game of an env."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.release import require_not_hidden
from othello_env.envs.kernel import OUTSIDE, RANDOM
from othello_env.play.guard import as_player
from othello_env.play.players import Player, RandomPlayer, require_plays_on


def is_table(player: Any) -> bool:
    """Whether a player is given as a table of square weights."""
    is_array = hasattr(player, "__array__") and not isinstance(player, str)
    return is_array or isinstance(player, list | tuple)


def resolve_player(player: Any, size: int | None = None) -> Player:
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
    require_not_hidden("agents")
    from agents.registry import make_agent

    return as_player(make_agent(player, size=size))


def resolve_fingerprint(spec: str, size: int) -> dict[str, str]:
    """The digests of the files that decide an agent's moves."""
    require_not_hidden("agents")
    from agents.registry import fingerprint, parse_spec

    return dict(fingerprint(parse_spec(spec), size))


class Opponent:
    """A player, with what the user gave for it.

    An agent made here from a spec keeps nothing between moves and may be a network or a process,
    so a copy shares it, and a pickle holds only the spec. The user's own object is copied.
    """

    def __init__(self, given: object, size: int = 8) -> None:
        self.given, self._size = given, size
        self.player: Player = resolve_player(given, size)
        self.kind = RANDOM if type(self.player) is RandomPlayer else OUTSIDE
        self._owns_player = isinstance(given, str)

    def close(self) -> None:
        """Release an agent that was made here."""
        if self._owns_player:
            self.player.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Opponent, (self.given, self._size)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Opponent":
        if not isinstance(self.given, str):
            return Opponent(copy.deepcopy(self.given, memo), self._size)
        twin = object.__new__(Opponent)
        vars(twin).update(vars(self), _owns_player=False)
        return twin


class Opponents:
    """An opponent for each lane. Lanes that share one are answered in one batch."""

    def __init__(self, first: Opponent, lanes: int) -> None:
        self._by_number = {0: first}
        self._numbers = np.zeros(lanes, np.int64)

    def __getitem__(self, lane: int) -> Opponent:
        return self._by_number[int(self._numbers[lane])]

    def any_outside(self) -> bool:
        """Whether some opponent is not the kernel's own random one."""
        return any(opponent.kind == OUTSIDE for opponent in self._by_number.values())

    def assign(self, opponent: Opponent, lanes: NDArray[np.int64]) -> None:
        """Give some lanes a new opponent, and close any that is left with no lane."""
        number = max(self._by_number) + 1
        self._numbers[lanes], self._by_number[number] = number, opponent
        for idle in self._by_number.keys() - set(np.unique(self._numbers).tolist()):
            self._by_number.pop(idle).close()

    def groups(self, lanes: NDArray[np.int64]) -> Iterator[tuple[Player, NDArray[np.int64]]]:
        """Each player that has some of these lanes, with those lanes."""
        for number, opponent in self._by_number.items():
            is_alone = len(self._by_number) == 1
            own = lanes if is_alone else lanes[self._numbers[lanes] == number]
            if len(own):
                yield opponent.player, own

    def close(self) -> None:
        """Release every agent that was made here."""
        for opponent in self._by_number.values():
            opponent.close()
