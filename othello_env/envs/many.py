"""What the Gymnasium and Stable-Baselines3 vector envs share."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from othello_env.envs.core import Episodes
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards
from othello_env.play.players import Actions


class ManyGames:
    """The methods that both offer beside their own library's."""

    _episodes: Episodes

    @property
    def positions(self) -> PositionBatch:
        """Every game's position."""
        self._episodes.require_started()
        return self._episodes.positions()

    @property
    def boards(self) -> Boards:
        """A copy of every game's board: uint64 (N, 2), the mover's discs first."""
        self._episodes.require_started()
        return self._episodes.boards()

    def action_masks(self) -> NDArray[np.int8]:
        """The masks of legal actions, (N, actions)."""
        self._episodes.require_started()
        return self._episodes.view().masks

    def sample_actions(self) -> Actions:
        """A random legal action for each env. They follow the seed, and affect no game."""
        return self._episodes.sample()

    def set_opponent(self, opponent: object, indices: int | Iterable[int] | None = None) -> None:
        """Have another opponent reply from the next move on, in some envs or all."""
        self._episodes.set_opponent(opponent, indices)
