"""MaskablePPO against a pool of the learner's own past selves, other agents, or both."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from agents.networks.architecture import Architecture
from agents.players.policy import PolicyPlayer
from agents.training.config import SELF, PpoConfig
from agents.training.learner import derived_seed, prefixed, unprefixed
from agents.training.sb3_policy import OthelloPolicy
from othello_env._runtime.files import Tensors
from othello_env._runtime.progress import timed
from othello_env.envs.factories import sb3_vec_env
from othello_env.play.players import Actions, Player, Turns

_ENVS, _RIVALS = 1, 2  # purposes of seeds
_LOGGED = ("value_loss", "entropy_loss", "approx_kl", "clip_fraction", "explained_variance")


class PpoLearner:
    """One `advance` is one rollout and one update."""

    def __init__(self, config: PpoConfig, architecture: Architecture, device: torch.device) -> None:
        self._config = config
        self._pool: deque[Tensors] = deque(maxlen=config.pool_size)
        self._updates = 0
        self._envs = _TimedEnvs(
            sb3_vec_env(
                config.envs,
                size=config.size,
                opening_plies=config.opening_plies,
                reward=config.reward,
                illegal="raise",
                solve_at=config.solve_at,
                regret_at=config.regret_at,
                regret_weight=config.regret_weight,
            )
        )
        self._own_lanes: list[int] = []
        shares = np.array_split(np.arange(config.envs), len(config.opponents))
        for spec, lanes in zip(config.opponents, shares, strict=True):
            if spec == SELF:
                self._own_lanes += lanes.tolist()
            else:
                self._envs.env_method("set_opponent", spec, indices=lanes.tolist())
        self._model = MaskablePPO(
            OthelloPolicy,
            self._envs,
            n_steps=config.rollout,
            batch_size=config.batch_size,
            n_epochs=config.epochs,
            gamma=1.0,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.entropy_weight,
            vf_coef=config.value_weight,
            stats_window_size=1,
            policy_kwargs={
                "network": architecture.kind,
                "width": architecture.width,
                "depth": architecture.depth,
                "features": architecture.features,
                "optimizer_kwargs": {"eps": 1e-8, "betas": (0.9, 0.99), "fused": True},
            },
            device=device,
        )
        self._model.set_logger(Logger(None, []))
        assert isinstance(self._model.policy, OthelloPolicy)
        self.network = self._model.policy.network
        self.optimisers = [self._model.policy.optimizer]

    def resume(self, steps: int, memory: Tensors) -> None:
        """Take the pool back, and deal new games."""
        self._updates = steps // (self._config.envs * self._config.rollout)
        for number in range(self._config.pool_size):
            if snapshot := unprefixed(f"pool/{number}", memory):
                self._pool.append(snapshot)
        self._envs.seed(derived_seed(self._config.seed, _ENVS, steps))

    def memory(self) -> Tensors:
        """The pool."""
        snapshots = (prefixed(f"pool/{i}", each) for i, each in enumerate(self._pool))
        return {name: tensor for snapshot in snapshots for name, tensor in snapshot.items()}

    def advance(self, learning_rate: float) -> tuple[int, Mapping[str, float]]:
        """Seat the opponents, play a rollout, and learn from it."""
        steps = self._config.envs * self._config.rollout
        if self._own_lanes:
            self._seat_snapshots()
        self._model.lr_schedule = lambda _: learning_rate
        self._model.learn(steps, reset_num_timesteps=False)
        self._updates += 1
        logged = self._model.logger.name_to_value
        figures = {name: float(logged[f"train/{name}"]) for name in _LOGGED}
        figures["entropy"] = -figures.pop("entropy_loss")
        return steps, figures | self._envs.read()

    def _seat_snapshots(self) -> None:
        present = self.network.tensors()
        if self._updates % self._config.snapshot_every == 0 or not self._pool:
            self._pool.append(present)
        rng = np.random.default_rng(derived_seed(self._config.seed, _RIVALS, self._updates))
        rivals = [self._pool[i] for i in rng.integers(len(self._pool), size=self._config.rivals)]
        first, second = np.array_split(self._own_lanes, 2)
        shares = [first, *np.array_split(second, len(rivals))]
        for tensors, lanes in zip([present, *rivals], shares, strict=True):
            player = PolicyPlayer(self.network.frozen(tensors).logits, 1.0, self._config.size)
            opponent = _TimedPlayer(player, self._envs.times)
            self._envs.env_method("set_opponent", opponent, indices=lanes.tolist())

    def close(self) -> None:
        """Close the envs."""
        self._envs.close()


class _TimedEnvs(VecEnvWrapper):
    """Measures the env's time, and apart from that the time of the pool's networks."""

    def __init__(self, envs: Any) -> None:
        super().__init__(envs)
        self.times: dict[str, float] = {}

    def reset(self) -> Any:
        with timed(self.times, "env_"):
            return self.venv.reset()

    def step_wait(self) -> Any:
        with timed(self.times, "env_"):
            return self.venv.step_wait()

    def env_method(self, *arguments: Any, **options: Any) -> Any:
        with timed(self.times, "env_"):
            return self.venv.env_method(*arguments, **options)

    def read(self) -> dict[str, float]:
        """The times since the last reading."""
        times = {}
        for unit in ("seconds", "cpu_seconds"):
            times[f"pool_{unit}"] = pool = self.times.pop(f"pool_{unit}", 0.0)
            times[f"env_{unit}"] = self.times.pop(f"env_{unit}") - pool
        return times


@dataclass(frozen=True)
class _TimedPlayer(Player):
    player: Player
    times: dict[str, float]

    def choose(self, turns: Turns) -> Actions:
        with timed(self.times, "pool_"):
            return self.player.choose(turns)
