"""Check the env against OpenSpiel and pgx over random games. Exits with 1 on any difference.

    pip install -e ".[bench]"
    python benchmarks/outside_rules.py --games 10000

Compared at every ply: both sides' discs, the legal actions, whose turn it is and whether the game
is over; and at the end, the winner.
"""

import argparse
import sys

import gymnasium as gym
import jax
import numpy as np
import pgx
import pyspiel

from othello_env import PASS


def our_games(count, seed):
    """Each ply's observations, masks and actions; the lengths; and Black's results."""
    envs = gym.make_vec("Othello-v0", count, opponent=None)
    observations, info = envs.reset(seed=seed)
    plies, lengths, results = [], np.zeros(count, int), np.zeros(count)
    while True:
        actions = envs.sample_actions()
        plies.append((observations, info["action_mask"], actions))
        if lengths.all():
            return plies, lengths, results
        mover = np.where(info["black_to_move"], 1, -1)
        observations, rewards, terminated, _, info = envs.step(actions)
        first_end = terminated & (lengths == 0)
        lengths[first_end], results[first_end] = len(plies), (rewards * mover)[first_end]


def differs_from_open_spiel(plies, lengths, results):
    rules, differs = pyspiel.load_game("othello"), np.zeros(len(lengths), bool)
    for game, length in enumerate(lengths):
        state = rules.new_initial_state()
        for ply, (observations, masks, actions) in enumerate(plies[: length + 1]):
            planes = state.observation_tensor(ply % 2)  # empty, own, other
            same = planes[64:] == observations[game, :2].ravel().tolist()
            same &= state.legal_actions() == masks[game].nonzero()[0].tolist()
            same &= state.is_terminal() if ply == length else state.current_player() == ply % 2
            if not same:
                differs[game] = True
                break
            if ply < length:
                state.apply_action(actions[game])
        differs[game] |= state.returns()[0] != results[game]
    return differs


def differs_from_pgx(plies, lengths, results):
    """pgx ends a game on a full board or a wipe-out, and otherwise only after two passes."""
    env, count = pgx.make("othello"), len(lengths)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.PRNGKey(0), count))
    step, games = jax.jit(jax.vmap(env.step)), np.arange(count)
    black = np.asarray(state.current_player)  # its number is drawn for each game
    differs, rewards, extra_passes = np.zeros(count, bool), np.zeros(count), np.zeros(count, int)
    for ply in range(len(plies) + 2):
        observations, masks, actions = plies[min(ply, len(plies) - 1)]
        playing, over = ply < lengths, np.asarray(state.terminated)
        discs = np.asarray(state.observation).transpose(0, 3, 1, 2)
        legal = np.asarray(state.legal_action_mask)
        differs |= (ply <= lengths) & (discs != observations[:, :2]).any(axis=(1, 2, 3))
        differs |= playing & (over | (legal != masks).any(axis=1))
        differs |= playing & (np.asarray(state.current_player) != (black + ply) % 2)
        differs |= ~playing & ~over & legal[:, :PASS].any(axis=1)
        extra_passes += ~playing & ~over
        state = step(state, np.where(playing, actions, PASS).astype(np.int32))
        rewards += np.asarray(state.rewards)[games, black]
    print(f"pgx wanted passes after the end of {np.count_nonzero(extra_passes)} games")
    return differs | ~np.asarray(state.terminated) | (rewards != results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    played = plies, lengths, results = our_games(options.games, options.seed)
    passes = sum(((ply[2] == PASS) & (i < lengths)).sum() for i, ply in enumerate(plies))
    draws = (results == 0).sum()
    print(f"{len(lengths):,} games, {lengths.sum():,} plies, {passes:,} passes, {draws} draws")
    counts = {
        "OpenSpiel": differs_from_open_spiel(*played).sum(),
        "pgx": differs_from_pgx(*played).sum(),
    }
    for name, count in counts.items():
        print(f"{name}: {count} games differ")
    sys.exit(int(any(counts.values())))
