"""Stable-Baselines3's own algorithms, with no masks, under illegal="replace".

    python benchmarks/unmasked.py ppo dqn a2c --seeds 0 1 2

Each learns against `random`, and then plays new games by its own `predict`, still with no masks.
"""

import argparse
import time

import numpy as np
import torch
from stable_baselines3 import A2C, DQN, PPO

from agents.grading.intervals import wilson
from othello_env import sb3_vec_env

GAMES = 4000
# The algorithm, its envs, its steps and its settings.
RECIPES = {
    "ppo": (
        PPO,
        64,
        999_424,
        {
            "n_steps": 64,
            "batch_size": 256,
            "n_epochs": 4,
            "learning_rate": lambda left: 2e-3 * left,
            "gamma": 1.0,
            "gae_lambda": 0.8,
            "policy_kwargs": {"net_arch": [128], "activation_fn": torch.nn.ReLU},
        },
    ),
    "a2c": (
        A2C,
        64,
        1_000_000,
        {
            "learning_rate": 1e-3,
            "use_rms_prop": False,
            "normalize_advantage": True,
            "ent_coef": 0.01,
            "gamma": 0.95,
            "gae_lambda": 0.8,
            "policy_kwargs": {"net_arch": [128], "activation_fn": torch.nn.ReLU},
        },
    ),
    "dqn": (
        DQN,
        64,
        1_000_000,
        {
            "learning_rate": 1e-3,
            "batch_size": 256,
            "train_freq": 1,
            "buffer_size": 200_000,
            "target_update_interval": 10_000,
            "exploration_fraction": 0.2,
            "policy_kwargs": {"net_arch": [128]},
        },
    ),
}


def measure(model, seed):
    """The share of the points in the first game of each env, and the share of legal moves."""
    envs = sb3_vec_env(GAMES, seed=10**9 + GAMES * seed, illegal="replace")
    observations, playing = envs.reset(), np.ones(GAMES, bool)
    points, illegal = 0.0, []
    while playing.any():
        observations, _, ended, infos = envs.step(
            model.predict(observations, deterministic=True)[0]
        )
        illegal += [infos[lane]["illegal_move"] for lane in np.flatnonzero(playing)]
        points += sum(np.sign(infos[lane]["score"]) + 1 for lane in np.flatnonzero(playing & ended))
        playing &= ~ended
    return wilson(round(points / 2), GAMES), 1 - np.mean(illegal)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("algorithms", nargs="+", choices=RECIPES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| Algorithm | Seed | Steps | Score (95% interval) | Legal moves | Processor time |")
    print("|---|---|---|---|---|---|")
    for name in arguments.algorithms:
        algorithm, count, steps, settings = RECIPES[name]
        for seed in arguments.seeds:
            envs = sb3_vec_env(count, illegal="replace")
            model = algorithm("MlpPolicy", envs, seed=1000 * seed, device="cpu", **settings)
            for more in (0, steps):
                began = time.process_time()
                score, legal = measure(model.learn(more) if more else model, seed)
                print(
                    f"| {name.upper()} | {seed} | {model.num_timesteps:,} | {score.value:.1%} "
                    f"({100 * score.low:.1f}-{100 * score.high:.1f}) | {legal:.1%} "
                    f"| {time.process_time() - began:.0f} s |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
