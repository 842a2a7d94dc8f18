"""AlphaZero: the network learns to predict its own tree search, and the games that it leads to."""

import functools
import math
from collections.abc import Mapping

import numpy as np
import torch
from torch.nn import functional

from agents.networks.architecture import Architecture
from agents.networks.inference import Network
from agents.networks.module import NetworkModule
from agents.training.config import AlphaZeroConfig
from agents.training.learner import REPLAY, derived_seed, prefixed, unprefixed
from agents.training.selfplay import Experience, play_games
from othello_env._runtime.executors import Pool
from othello_env._runtime.files import Tensors
from othello_env._runtime.threads import Threads, raise_if_cancelled
from othello_env.envs.symmetries import transform_boards, transform_masks
from othello_env.game.symmetry import SYMMETRIES

_GAMES, _BATCHES = 6, 7  # purposes of seeds


class AlphaZeroLearner:
    """One `advance` plays a round of games on the pool, and meanwhile learns from earlier ones."""

    def __init__(
        self, config: AlphaZeroConfig, architecture: Architecture, device: torch.device, pool: Pool
    ) -> None:
        self._config, self._device, self._pool = config, device, pool
        self._steps, self._replay = 0, Experience.empty(config.size)
        self._unlearned = 0  # the buffer's positions from the last round
        self.network = NetworkModule(architecture).to(device)
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(
                self.network.parameters(),
                weight_decay=config.weight_decay,
                betas=(0.9, 0.99),
                fused=True,
            )
        ]

    def resume(self, steps: int, memory: Tensors) -> None:
        """Take the replay buffer back. Games and batches follow from the step count."""
        self._steps = steps
        if stored := unprefixed(REPLAY, memory):
            self._unlearned = int(stored.pop("unlearned"))
            self._replay = Experience(**stored)

    def memory(self) -> Tensors:
        """The replay buffer."""
        return prefixed(
            REPLAY, self._replay._asdict() | {"unlearned": np.array(self._unlearned, np.int64)}
        )

    def advance(self, learning_rate: float) -> tuple[int, Mapping[str, float]]:
        """Play a round, and learn from those before it."""
        config = self._config
        play = functools.partial(play_games, config, self._player())
        seeds = [derived_seed(config.seed, _GAMES, self._steps, n) for n in range(config.shards)]
        with Threads(1, "othello-learning") as beside:
            # 1. Learn from the buffer, on a thread beside the games.
            learning = beside.submit(self._learn, learning_rate)
            try:
                # 2. Play, with the weights as they were before that.
                played = Experience.joined(self._pool.map(play, seeds))
                figures = learning.result()
            finally:
                beside.cancel.set()
        # 3. Add the round to the buffer, and forget the oldest positions.
        kept = slice(-config.replay_size, None)
        self._replay = Experience.joined([self._replay, played]).rows(kept)
        steps = len(played.boards)
        self._steps, self._unlearned = self._steps + steps, min(steps, config.replay_size)
        return steps, figures

    def _player(self) -> Network:
        """NumPy plays faster than torch on a processor, and a cluster's workers may lack torch."""
        if self._device.type == "cpu" or self._pool.remote:
            return Network(self.network.architecture, self.network.tensors())
        return self.network.frozen()

    def _learn(self, learning_rate: float) -> dict[str, float]:
        """Draw `reuse` positions from the buffer for each that is new to it."""
        config, losses = self._config, []
        torch.set_flush_denormal(True)  # each thread has its own setting
        rng = np.random.default_rng(derived_seed(config.seed, _BATCHES, self._steps))
        self.optimisers[0].param_groups[0]["lr"] = learning_rate
        for _ in range(math.ceil(config.reuse * self._unlearned / config.batch_size)):
            raise_if_cancelled()
            losses.append(self._learn_batch(rng))
        means = np.mean(losses, axis=0).tolist() if losses else []
        return dict(zip(("policy_loss", "value_loss"), means, strict=False))

    def _learn_batch(self, rng: np.random.Generator) -> tuple[float, float]:
        config = self._config
        drawn = rng.integers(len(self._replay.boards), size=config.batch_size)
        boards, policy, regrets, values = self._replay.rows(drawn)
        if not self.network.architecture.is_tied:  # tied weights see every symmetry at once
            symmetries = rng.integers(SYMMETRIES, size=len(boards))
            boards = transform_boards(boards, symmetries, config.size)
            policy, regrets = (transform_masks(each, symmetries) for each in (policy, regrets))
        wanted_policy, costs, wanted_values = (
            torch.from_numpy(each).to(self._device).float() for each in (policy, regrets, values)
        )
        logits, guessed = self.network(boards)
        log_policy = logits.log_softmax(1)
        policy_loss = -(log_policy * wanted_policy).sum(1).mean()
        regret = (log_policy.exp() * costs).sum(1).mean()
        value_loss = functional.mse_loss(guessed, wanted_values)
        self.network.zero_grad()
        (policy_loss + config.regret_weight * regret + config.value_weight * value_loss).backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimisers[0].step()
        return policy_loss.item(), value_loss.item()

    def close(self) -> None:
        """The pool is its caller's to close."""
