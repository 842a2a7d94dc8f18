"""A network as a player, alone or with tree search. Ours and a user's take the same path."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from agents.networks.architecture import Network
from agents.networks.files import MARGIN, OUTCOME, PRIOR_TEMPERATURE, is_archive, load_model
from agents.networks.operations import Floats
from agents.tree.search import TreeSearch, as_values, tree_bytes
from othello_env._compile.intrinsics import lowest_square, without_lowest
from othello_env._compile.jit import Int, kernel
from othello_env.errors import InputError
from othello_env.game import rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, as_boards
from othello_env.game.streams import Streams, random_fraction
from othello_env.play.players import Actions, Player, Turns, practice_turn, require_plays_on

_ROWS_AT_ONCE = 4096
_TREE_BYTES_AT_ONCE = 300 * 10**6
_LOWEST_LOGIT = -1e9


class PolicyAndValue(Protocol):
    """What a player needs of a network."""

    @property
    def size(self) -> int: ...

    def logits(self, boards: Boards) -> Floats:
        """The logits of the actions, (N, actions)."""

    def evaluate(self, boards: Boards) -> tuple[Floats, Floats | None]:
        """The logits, and the values for the mover, (N,), if it has a value head."""


class NetworkPlayer(Player):
    """Plays the legal action with the highest logit, or draws one at a `temperature` above 0.

    With `simulations` it plays the search's move, or draws from the search's policy. The search
    divides the logits by `prior_temperature`. It has one network for each board that it plays on.
    """

    def __init__(
        self,
        networks: Iterable[PolicyAndValue],
        value_meaning: str = MARGIN,
        temperature: float = 0.0,
        simulations: int = 0,
        name: str = "the network",
        prior_temperature: float = PRIOR_TEMPERATURE,
    ) -> None:
        self.networks = {network.size: network for network in networks}
        self.sizes = tuple(self.networks)
        self.value_meaning, self.name = value_meaning, name
        self.temperature, self.simulations = temperature, simulations
        self.prior_temperature = prior_temperature

    @property
    def network(self) -> Self:
        """What `Agent.network` finds."""
        return self

    def choose(self, turns: Turns) -> Actions:
        boards, size = self._boards(turns.positions), turns.size
        actions, step = np.empty(len(turns), np.int64), _ROWS_AT_ONCE
        if self.simulations:
            step = min(step, _TREE_BYTES_AT_ONCE // tree_bytes(self.simulations))
        for first in range(0, len(turns), step):
            rows = slice(first, first + step)
            logits = np.require(self._move_logits(boards[rows], size), np.float32, ["C", "W"])
            _choose(
                boards[rows], logits, self.temperature, turns.streams[rows], actions[rows], size
            )
        return actions

    def prepare(self, size: int) -> None:
        simulations = min(self.simulations, 2)
        quick = NetworkPlayer(self.networks.values(), OUTCOME, 0.0, simulations, self.name)
        quick.choose(practice_turn(size))

    def evaluate(self, positions: PositionBatch) -> tuple[Floats, Floats | None]:
        """The probabilities of the actions, (N, actions), and the values, (N,) or None."""
        boards, size, going = self._boards(positions), positions.size, ~positions.is_over
        # A finished game has no legal action, which a network need not cope with.
        asked = boards[going] if going.any() else PositionBatch.initial(1, size).boards.copy()
        parts = np.split(asked, range(_ROWS_AT_ONCE, len(asked), _ROWS_AT_ONCE))
        answers = [self.networks[size].evaluate(part) for part in parts]
        logits = np.concatenate([each for each, _ in answers])[: going.sum()].clip(_LOWEST_LOGIT)
        logits = np.where(positions.masks[going], logits, -np.inf)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        policy = np.zeros((len(positions), size * size + 1), np.float32)
        policy[going] = odds / odds.sum(axis=1, keepdims=True)
        heads = [each for _, each in answers if each is not None]
        if not heads:
            return policy, None
        values = as_values(positions.final_scores, self.value_meaning, size)
        values[going] = np.concatenate(heads)[: going.sum()].clip(-1, 1)
        return policy, values

    def unmasked_actions(self, positions: PositionBatch) -> Actions | None:
        """What a model that was trained without masks would itself predict; None for others."""
        boards, network = self._boards(positions), self.networks[positions.size]
        if getattr(network, "trained_with_masks", True):
            return None
        return np.asarray(network.logits(boards).argmax(axis=1), np.int64)

    def predict(self, boards: Boards, size: int) -> tuple[Floats, Floats]:
        """The logits and the values, as a search takes them."""
        logits, values = self.networks[size].evaluate(boards)
        if values is None:
            raise InputError(f"{self.name} has no value head, which simulations need")
        with np.errstate(over="ignore"):  # a network may mask its logits with the lowest float
            return np.ascontiguousarray(logits / self.prior_temperature), values.clip(-1, 1)

    def search(self, size: int, simulations: int) -> TreeSearch:
        """The tree search by which it would move."""
        return TreeSearch(
            functools.partial(self.predict, size=size), size, simulations, self.value_meaning
        )

    def _boards(self, positions: PositionBatch) -> Boards:
        require_plays_on(self.name, self.sizes, positions.size)
        return as_boards(positions, positions.size)

    def _move_logits(self, boards: Boards, size: int) -> Floats:
        """The network's logits, or logits that stand for the search's result."""
        if not self.simulations:
            return self.networks[size].logits(boards)
        found = self.search(size, self.simulations).run(boards)
        if self.temperature:
            return np.asarray(np.log(found.policy.clip(1e-30)))
        return np.eye(size * size + 1, dtype=np.float32)[found.actions]


def load_player(paths: Sequence[Path], name: str, **options: Any) -> NetworkPlayer:
    """The player of a Stable-Baselines3 `.zip`, or of our own models, one for each board."""
    if not is_archive(paths[0]):
        models = [load_model(path) for path in paths]
        networks = [Network(model.architecture, model.tensors) for model in models]
        options.setdefault("prior_temperature", models[0].prior_temperature)
        return NetworkPlayer(networks, models[0].value_meaning, name=name, **options)
    from agents.networks.sb3_archives import read_archive

    # An archive does not say what it was rewarded with, so this is the env's default.
    player = NetworkPlayer([read_archive(paths[0])], OUTCOME, name=name, **options)
    if player.simulations:
        player.prepare(player.sizes[0])  # which refuses a network with no value head
    return player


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
            score = np.float64(logits[i, square])
            if temperature > 0:  # the highest logit plus Gumbel noise is a draw from the softmax
                score -= temperature * np.log(-np.log(random_fraction(streams, i)))
            if score > highest:
                actions[i], highest = square, score
