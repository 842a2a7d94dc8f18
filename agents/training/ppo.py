"""MaskablePPO against a pool of the learner's own past selves, other agents, or both."""

import contextlib
from collections import deque
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from agents.players.network import NetworkPlayer
from agents.registry import make_agent
from agents.training.checkpoints import prefixed, unprefixed
from agents.training.run import TrainingRun
from agents.training.sb3_policy import OthelloPolicy
from agents.training.settings import PpoSettings, Purpose
from othello_env.envs.factories import sb3_vec_env
from othello_env.errors import InputError

_MAX_STEPS_PER_UPDATE = 2**24
_LOGGED = ("value_loss", "entropy_loss", "approx_kl", "clip_fraction", "explained_variance")


def train_ppo(settings: PpoSettings, run: TrainingRun) -> dict[str, Any]:
    """Each update plays a rollout in every env, and learns from it."""
    _check(settings)
    steps_per_update = settings.envs * settings.rollout
    envs = sb3_vec_env(
        settings.envs,
        size=settings.size,
        opening_plies=settings.opening_plies,
        reward=settings.reward,
        illegal="raise",  # the policy is masked, so an illegal move would be a defect
        solve_at=settings.solve_at,
        regret_at=settings.regret_at,
        regret_weight=settings.regret_weight,
    )
    with contextlib.closing(envs), run.open():
        self_play_envs = []
        shares = np.array_split(np.arange(settings.envs), len(settings.opponents))
        for spec, share in zip(settings.opponents, shares, strict=True):
            if spec == "self":
                self_play_envs += share.tolist()
            else:
                envs.env_method("set_opponent", spec, indices=share.tolist())

        model = _maskable_ppo(settings, run, envs)
        assert isinstance(model.policy, OthelloPolicy)
        network = model.policy.network
        memory = run.start(network, [model.policy.optimizer])
        stored = (unprefixed(f"pool/{number}", memory) for number in range(settings.pool_size))
        pool = deque((weights for weights in stored if weights), maxlen=settings.pool_size)
        envs.seed(settings.seed_for(Purpose.ENVS, run.state.steps))

        while run.goes_on():
            # 1. The present weights play half of the self-play games, and snapshots the rest.
            if self_play_envs:
                update, present = run.state.steps // steps_per_update, network.tensors()
                if update % settings.snapshot_every == 0 or not pool:
                    pool.append(present)
                rng = np.random.default_rng(settings.seed_for(Purpose.RIVALS, update))
                rivals = [pool[i] for i in rng.integers(len(pool), size=settings.rivals)]
                first_half, second_half = np.array_split(self_play_envs, 2)
                shares = [first_half, *np.array_split(second_half, len(rivals))]
                for weights, share in zip([present, *rivals], shares, strict=True):
                    opponent = NetworkPlayer([network.frozen(weights)], temperature=1.0)
                    envs.env_method("set_opponent", opponent, indices=share.tolist())

            # 2. Play a rollout, and learn from it.
            model.learn(steps_per_update, reset_num_timesteps=False)

            # 3. Log the losses, and keep the pool for the next checkpoint.
            figures = {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}
            figures["entropy"] = -figures.pop("entropy_loss")
            memory = {}
            for number, weights in enumerate(pool):
                memory |= prefixed(f"pool/{number}", weights)
            run.record(steps_per_update, figures, memory)
        return run.finish()


def _check(settings: PpoSettings) -> None:
    if not 1 <= len(settings.opponents) <= settings.envs:
        raise InputError(f"name from 1 to {settings.envs} opponents, not {len(settings.opponents)}")
    for spec in set(settings.opponents) - {"self"}:
        make_agent(spec, size=settings.size).close()
    if settings.regret_weight and not settings.regret_at:
        raise InputError("regret_weight has no effect without regret_at; set both")
    steps = settings.envs * settings.rollout
    if steps % settings.batch_size or steps > _MAX_STEPS_PER_UPDATE:
        raise InputError(
            f"envs * rollout ({steps}) must be a multiple of batch_size "
            f"({settings.batch_size}), and at most {_MAX_STEPS_PER_UPDATE}"
        )


def _maskable_ppo(settings: PpoSettings, run: TrainingRun, envs: VecEnv) -> MaskablePPO:
    model = MaskablePPO(
        OthelloPolicy,
        envs,
        learning_rate=lambda _: run.learning_rate,
        n_steps=settings.rollout,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=1.0,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        ent_coef=settings.entropy_weight,
        vf_coef=settings.value_weight,
        stats_window_size=1,
        policy_kwargs={
            "network": run.architecture.kind,
            "width": run.architecture.width,
            "depth": run.architecture.depth,
            "features": run.architecture.features,
            "optimizer_kwargs": {"eps": 1e-8, "betas": (0.9, 0.99), "fused": True},
        },
        device=run.device,
    )
    model.set_logger(Logger(None, []))
    return model
