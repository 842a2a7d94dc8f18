"""A network as a player, alone or with tree search."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agents.networks.files import MARGIN, OUTCOME, is_archive, load_model, model_path
from agents.networks.inference import Network
from agents.networks.operations import Assess, Floats
from agents.tree.simulation import MAX_NODES, Search
from othello_env._compile.intrinsics import lowest_square, without_lowest
from othello_env._compile.jit import Int, kernel
from othello_env.errors import InputError
from othello_env.game import rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, as_boards
from othello_env.game.streams import Streams, random_fraction
from othello_env.play.players import Actions, Player, Turns, require_plays_on

_NODES_AT_ONCE = MAX_NODES // 20
# A trained policy is too sure of itself for a search, which then never tries its second thoughts.
_PRIOR_TEMPERATURE = 2.0


@dataclass(frozen=True)
class PolicyPlayer(Player):
    """Plays the legal action with the highest logit, or draws one at a `temperature` above 0.

    With `simulations` it plays the search's move, or draws from the search's policy.
    """

    logits: Callable[[Boards], Floats]
    temperature: float = 0.0
    size: int = 8
    name: str = "the network"
    assess: Assess | None = None  # None if it has no value head
    value_meaning: str = MARGIN
    simulations: int = 0

    def __post_init__(self) -> None:
        if self.simulations and self.assess is None:
            raise InputError(f"{self.name} has no value head, which simulations need")

    @classmethod
    def of(cls, network: Network, value_meaning: str, name: str = name) -> "PolicyPlayer":
        """The player of one of our networks."""
        return cls(network.logits, 0.0, network.size, name, network.evaluate, value_meaning)

    @property
    def sizes(self) -> tuple[int, ...]:  # type: ignore[override]
        return (self.size,)

    def choose(self, turns: Turns) -> Actions:
        boards, actions = self._boards(turns.positions), np.empty(len(turns), np.int64)
        if len(turns):
            logits = self._searched(boards) if self.simulations else self.logits(boards)
            logits = np.require(logits, np.float32, ["C", "W"])
            _choose(boards, logits, self.temperature, turns.streams, actions, self.size)
        return actions

    def values(self, batch: PositionBatch) -> Floats | None:
        """The value head's answers for the mover, (N,), as `value_meaning` says; None with none."""
        return None if self.assess is None else self.assessed(self._boards(batch))[1]

    def _boards(self, batch: PositionBatch) -> Boards:
        require_plays_on(self.name, self.sizes, batch.size)
        return as_boards(batch, self.size)

    def assessed(self, boards: Boards, temperature: float = 1.0) -> tuple[Floats, Floats]:
        """The logits and the values, as the search takes them."""
        assert self.assess is not None
        logits, values = self.assess(boards)
        return np.ascontiguousarray(logits / temperature), values.clip(-1, 1)

    def search(self, simulations: int) -> Search:
        """The tree search by which it would move."""
        softened = functools.partial(self.assessed, temperature=_PRIOR_TEMPERATURE)
        return Search(softened, self.size, simulations, self.value_meaning)

    def _searched(self, boards: Boards) -> Floats:
        """Logits that stand for the search's result."""
        logits = np.zeros((len(boards), self.size**2 + 1), np.float32)
        search = self.search(self.simulations)
        step = max(1, _NODES_AT_ONCE // self.simulations)
        for first in range(0, len(boards), step):
            found, rows = search.run(boards[first : first + step]), logits[first:][:step]
            if self.temperature:
                rows[:] = np.log(found.policy.clip(1e-38))
            else:
                rows[np.arange(len(rows)), found.actions] = 1
        return logits


@dataclass(frozen=True)
class PolicyBySize(Player):
    """A network for each of some boards."""

    players: Mapping[int, PolicyPlayer]

    @property
    def sizes(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(self.players)

    @property
    def value_meaning(self) -> str:
        (meaning,) = {player.value_meaning for player in self.players.values()}
        return meaning

    def choose(self, turns: Turns) -> Actions:
        return self._for(turns.size).choose(turns)

    def values(self, batch: PositionBatch) -> Floats | None:
        """As `PolicyPlayer.values`."""
        return self._for(batch.size).values(batch)

    def _for(self, size: int) -> PolicyPlayer:
        require_plays_on("the network", self.sizes, size)
        return self.players[size]


def load_policy_player(name: str | Path, size: int = 8) -> PolicyPlayer:
    """A shipped network, a model that `train.py` saved, or an SB3 `.zip`.

    `size` chooses among the shipped networks of one name.
    """
    path = model_path(name, size)
    if not is_archive(path):
        model = load_model(path)
        network = Network(model.architecture, model.tensors)
        return PolicyPlayer.of(network, model.value_meaning, name=str(name))
    from agents.networks.sb3_archives import read_archive

    # An archive does not say what it was rewarded with, so this is the env's default.
    policy = read_archive(path)
    assess = policy.evaluate if isinstance(policy, Network) or policy.critic else None
    return PolicyPlayer(policy.logits, 0.0, policy.size, str(name), assess, OUTCOME)


@kernel("void(uint64[:, ::1], float32[:, ::1], float64, uint64[::1], int64[::1], int64)")
def _choose(
    boards: Boards, logits: Any, temperature: float, streams: Streams, actions: Actions, size: Int
) -> None:
    for i in range(len(boards)):
        squares = rules.legal_moves(boards[i, 0], boards[i, 1], size)
        actions[i], highest = min(lowest_square(squares), size * size), -np.inf
        while squares:
            square = lowest_square(squares)
            squares = without_lowest(squares)
            merit = np.float64(logits[i, square])
            if temperature > 0:  # the highest logit plus Gumbel noise is a draw from the softmax
                merit -= temperature * np.log(-np.log(random_fraction(streams, i)))
            if merit > highest:
                actions[i], highest = square, merit
