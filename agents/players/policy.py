"""A network as a player. It chooses the move alone, with no search."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.networks.files import is_archive, load_model, model_path
from agents.networks.inference import Network
from othello_env.game import rules
from othello_env.game.boards import Boards
from othello_env.game.intrinsics import lowest_square, without_lowest
from othello_env.game.jit import kernel
from othello_env.game.streams import Streams, random_fraction
from othello_env.play.players import Actions, Player, Turns


@dataclass(frozen=True)
class PolicyPlayer(Player):
    """Plays the legal action with the highest logit, or draws one at a `temperature` above 0."""

    logits: Callable[[Boards], NDArray[np.float32]]
    temperature: float = 0.0

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        if len(turns):
            logits = np.require(self.logits(turns.boards), np.float32, ["C", "W"])
            _choose(turns.boards, logits, self.temperature, turns.streams, actions)
        return actions


def load_policy_player(name: str | Path) -> PolicyPlayer:
    """The shipped `ppo` or `distilled`, a model that `train.py` saved, or an SB3 `.zip`."""
    path = model_path(name)
    if is_archive(path):
        from agents.networks.sb3_archives import read_archive

        return PolicyPlayer(read_archive(path).logits)
    model = load_model(path)
    return PolicyPlayer(Network(model.architecture, model.tensors).logits)


@kernel("void(uint64[:, ::1], float32[:, ::1], float64, uint64[::1], int64[::1])")
def _choose(
    boards: Boards, logits: Any, temperature: float, streams: Streams, actions: Actions
) -> None:
    for i in range(len(boards)):
        squares = rules.legal_moves(boards[i, 0], boards[i, 1], 8)
        actions[i], highest = lowest_square(squares), -np.inf
        while squares:
            square = lowest_square(squares)
            squares = without_lowest(squares)
            merit = np.float64(logits[i, square])
            if temperature > 0:  # the highest logit plus Gumbel noise is a draw from the softmax
                merit -= temperature * np.log(-np.log(random_fraction(streams, i)))
            if merit > highest:
                actions[i], highest = square, merit
