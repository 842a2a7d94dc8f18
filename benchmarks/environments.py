"""Plies a second through each env's public API, beside pgx, OpenSpiel and EnvPool.

    pip install -e ".[bench]"
    python benchmarks/environments.py

Both sides are played at random, every step yields observations and masks, and only the stepping
is timed. The contenders take turns for several rounds, and each keeps its median.
"""

import argparse
import importlib.util
import os
import statistics
import time
import tracemalloc
from collections.abc import Callable

import gymnasium as gym
import numpy as np

import othello_env

BATCH = 1024
now = time.perf_counter
Round = Callable[[], float]  # plays for a while and returns plies a second


def sample(masks, rng):
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=1)


def random_games(count):
    env = gym.make("Othello-v0", opponent=None)
    for seed in range(count):
        env.reset(seed=seed)
        while not env.step(env.sample_action())[2]:
            pass
        yield env.game.moves


def vector(count, steps=300, **arguments) -> Round:
    envs = gym.make_vec("Othello-v0", count, **({"opponent": None} | arguments))
    envs.reset(seed=0)

    def play():
        seconds, plies, ended = 0.0, 0, 0
        for _ in range(steps):
            actions = envs.sample_actions()
            start = now()
            terminated = envs.step(actions)[2]
            seconds += now() - start
            plies += count - ended  # a step that only resets is timed, but is no ply
            ended = int(terminated.sum())
        return plies / seconds

    return play


def position_batch(size, games=5) -> Round:
    rng, batch, plies = np.random.default_rng(0), othello_env.PositionBatch.initial(size), []
    for _ in range(60):
        plies.append(sample(batch.masks, rng))
        batch = batch.play(plies[-1])

    def play():
        start = now()
        for _ in range(games):
            batch = othello_env.PositionBatch.initial(size)
            for actions in plies:
                batch = batch.play(actions)
                _ = batch.observations, batch.masks
        return games * len(plies) * size / (now() - start)

    return play


def single(games) -> Round:
    env = gym.make("Othello-v0", opponent=None)

    def play():
        seconds = 0.0
        for moves in games:
            env.reset()
            start = now()
            for action in moves:
                env.step(action)
            seconds += now() - start
        return sum(map(len, games)) / seconds

    return play


def open_spiel(games) -> Round:
    import pyspiel

    game = pyspiel.load_game("othello")

    def play():
        seconds = 0.0
        for moves in games:
            state = game.new_initial_state()
            start = now()
            for ply, action in enumerate(moves, 1):
                state.apply_action(action)
                state.observation_tensor(ply % 2)
                state.legal_actions_mask(ply % 2)
            seconds += now() - start
        return sum(map(len, games)) / seconds

    return play


def pgx_batch() -> Round:
    import jax
    import pgx

    env, rng = pgx.make("othello"), np.random.default_rng(0)
    step = jax.jit(jax.vmap(env.step))
    first = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.PRNGKey(0), BATCH))

    def play():
        seconds, state = 0.0, first
        for _ in range(60):
            masks = np.asarray(state.legal_action_mask)
            actions = jax.block_until_ready(jax.numpy.asarray(sample(masks, rng), "int32"))
            start = now()
            state = jax.block_until_ready(step(state, actions))
            seconds += now() - start
        return 60 * BATCH / seconds

    return play


def envpool_batch() -> Round:
    import envpool

    envs = envpool.make_gymnasium("Othello-v1", num_envs=BATCH, num_threads=os.cpu_count())
    rng = np.random.default_rng(0)

    def play():
        seconds, info = 0.0, envs.reset()[1]
        for _ in range(30):
            actions = sample(info["legal_action_mask"], rng).astype(np.int32)
            start = now()
            info = envs.step(actions)[4]
            seconds += now() - start
        return 30 * BATCH / seconds

    return play


def race(contenders: dict[str, Round], rounds: int) -> dict[str, float]:
    for play in contenders.values():
        play()  # compiles
    laps = [{name: play() for name, play in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(lap[name] for lap in laps) for name in contenders}


def bytes_a_game(size):
    """The peak of all allocations while the env is made and stepped, its outputs included."""
    tracemalloc.start()
    vector(size, steps=70)()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


def against_peers(rounds):
    games = list(random_games(200))
    contenders = {"vector env": vector(BATCH), "single env": single(games)}
    contenders["PositionBatch"] = position_batch(BATCH)
    for name, module, make in (
        ("pgx", "pgx", pgx_batch),
        ("EnvPool", "envpool", envpool_batch),
        ("OpenSpiel", "pyspiel", lambda: open_spiel(games)),
    ):
        if importlib.util.find_spec(module):
            contenders[name] = make()
        else:
            print(f"{name} is not installed")
    rates = race(contenders, rounds)
    print(f"Plies a second. Batches hold {BATCH:,} games; pgx and EnvPool use every core.")
    for name, rate in rates.items():
        print(f"  {name:<14}{rate:>14,.0f}")
    for ours, peer in (
        ("vector env", "PositionBatch"),
        ("vector env", "pgx"),
        ("vector env", "EnvPool"),
        ("single env", "OpenSpiel"),
    ):
        if peer in rates:
            print(f"  {ours} / {peer}: {rates[ours] / rates[peer]:.1f}")


def scaling(rounds):
    sizes = (BATCH, 10_000, 100_000)
    rates = race({size: vector(size, steps=62) for size in sizes}, rounds)
    print("Games: nanoseconds a ply, bytes a game")
    for size in sizes:
        print(f"  {size:>8,}{1e9 / rates[size]:>8.1f}{bytes_a_game(size):>8.0f}")


def with_help(rounds):
    cases = (
        {"opponent": "random"},
        {"opponent": "evaluation1"},
        {"opponent": "random", "solve_at": 10},
        {"opponent": "random", "regret_at": 10},
    )
    rates = race({str(case): vector(BATCH, steps=62, **case) for case in cases}, rounds)
    print(f"The caller's steps a second, replies and solving included, in {BATCH:,} games")
    for name, rate in rates.items():
        print(f"  {name:<45}{rate:>12,.0f}")


def seconds_a_game(games, count=1, **arguments):
    """Processor time, in a new env whose caller plays at random. Its memory starts empty."""
    envs = gym.make_vec("Othello-v0", count, **arguments)
    envs.reset(seed=0)
    start, ended = time.process_time(), 0
    while ended < games:
        ended += envs.step(envs.sample_actions())[2].sum()
    return (time.process_time() - start) / ended


def small_boards(_):
    print("Processor milliseconds a game of random play: games, envs, arguments")
    for size in (4, 6):
        seconds_a_game(1, size=size, regret_at=8)  # loads the solver
    for games, count, arguments in (
        (1000, 1, {"size": 4, "regret_at": 12}),
        (50_000, BATCH, {"size": 4, "regret_at": 12}),
        (2000, 100, {"size": 6, "regret_at": 12}),
        (100, 1, {"size": 6, "regret_at": 18}),
        # The opening table answers for the first six moves.
        (10, 1, {"size": 6, "regret_at": 32, "opening_plies": 6}),
    ):
        cost = 1000 * seconds_a_game(games, count, **arguments)
        print(f"  {games:>8,}{count:>6,}  {arguments!s:<52}{cost:>10,.2f}", flush=True)


if __name__ == "__main__":
    parts = {"peers": against_peers, "scaling": scaling, "help": with_help, "small": small_boards}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for part in options.only or parts:
        parts[part](options.rounds)
