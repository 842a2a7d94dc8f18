"""A features extractor for Stable-Baselines3. Users' archives name this module."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from othello_env.envs.spaces import PLANES_KEY
from othello_env.errors import InputError, require_int


class OthelloFeatures(BaseFeaturesExtractor):
    """A small convolutional network over the board, for any Stable-Baselines3 algorithm.

    Give it as `policy_kwargs={"features_extractor_class": OthelloFeatures}`. It takes each of the
    env's forms of observation, and stacked frames. `depth` 3x3 layers of `channels` channels lead
    to `features_dim` features.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        features_dim: int = 128,
        channels: int = 32,
        depth: int = 2,
    ) -> None:
        super().__init__(observation_space, require_int("features_dim", features_dim, 1))
        board: Any = observation_space
        if isinstance(board, spaces.Dict):
            board = board.spaces.get(PLANES_KEY, board)
        if len(board.shape or ()) != 3:
            raise InputError(f"expected Othello-v0's observations, not {observation_space}")
        planes, rows, columns = board.shape
        widths = [planes] + [require_int("channels", channels, 1)] * require_int("depth", depth, 1)
        self.convolutions = torch.nn.ModuleList(
            torch.nn.Conv2d(inputs, channels, 3, padding=1) for inputs in widths[:-1]
        )
        self.linear = torch.nn.Linear(channels * rows * columns, features_dim)

    def forward(self, observations: torch.Tensor | dict[str, torch.Tensor]) -> torch.Tensor:
        values = observations[PLANES_KEY] if isinstance(observations, dict) else observations
        values = values.float()
        for convolution in self.convolutions:
            values = convolution(values).relu()
        features: torch.Tensor = self.linear(values.flatten(1)).relu()
        return features
