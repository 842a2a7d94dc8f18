"""Rounds of self-play, each followed by a fit: first of the tables, and then of the network."""

import dataclasses
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Progress, ignore
from othello_env._runtime.runs import exclusive_folder
from solvers.evaluator.fitting.folder import RUN, Chunk, RunFolder
from solvers.evaluator.fitting.games import Games
from solvers.evaluator.fitting.lessons import fit_network, fit_scale, fit_tables, held_out_errors
from solvers.evaluator.fitting.selfplay import AnyRound, NetworkRound, Round, TrialRound, play_games
from solvers.evaluator.weights import Weights

ROUNDS = (
    # Folders of version 1 resume only as long as these six stay as they are.
    Round(games=5_000, depth=1, exact=8, carry=1.0, iterations=15),
    Round(games=10_000, depth=2, exact=10, carry=0.95, iterations=15),
    Round(games=30_000, depth=2, exact=10, carry=0.9, iterations=20),
    Round(games=60_000, depth=3, exact=12, carry=0.85, iterations=25),
    Round(games=130_000, depth=4, exact=13, carry=0.8, iterations=30),
    Round(games=300_000, depth=4, exact=13, carry=0.8, iterations=40),
    NetworkRound(games=700_000, depth=2, exact=10, carry=0.85, window=1),
    NetworkRound(games=350_000, depth=2, exact=10, carry=0.85, window=1, blunders=0.6),
    NetworkRound(games=400_000, depth=2, exact=10, carry=0.85, window=2, blunders=0.6),
    NetworkRound(games=500_000, depth=2, exact=10, carry=0.9, window=3, blunders=0.5),
    TrialRound(games=2_400, depth=6, exact=16, deepest=12),
)
# The tables alone: on 6x6 the evaluator mostly serves the exact solver.
ROUNDS_OF_SIX = (
    Round(games=10_000, depth=1, exact=8, carry=1.0, iterations=15),
    Round(games=30_000, depth=2, exact=10, carry=0.95, iterations=15),
    Round(games=100_000, depth=3, exact=11, carry=0.9, iterations=20),
    Round(games=250_000, depth=4, exact=12, carry=0.9, iterations=30),
)


def train_patterns(
    folder: Path,
    rounds: Sequence[AnyRound] = ROUNDS,
    *,
    seed: int = 0,
    size: int = 8,
    minutes: float | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    command: str = "",
    progress: Progress = ignore,
) -> dict[str, Any]:
    """Run or resume the rounds, and return the run's record.

    Once `minutes` have passed and there are weights to show, it stops at the next chunk of games.
    The workers only play: the fits and all files are the caller's.
    """
    deadline = time.monotonic() + (float("inf") if minutes is None else 60 * minutes)
    with open_pool(workers, cluster) as pool, exclusive_folder(folder, RUN.manifest):
        run = RunFolder(folder, rounds, seed, size)
        total = sum(each.games for each in run.rounds)
        for number in range(len(run.record["rounds"]), len(run.rounds)):
            plan, before = run.rounds[number], sum(each.games for each in run.rounds[:number])
            weights = run.weights(number - 1) if number else Weights.zeros(size)
            play = partial(_play_chunk, seed, plan, weights)
            for chunk, games, seconds in pool.map(play, run.missing_chunks(number), ahead=1):
                run.save_games(chunk, games)
                run.save(seconds if pool.remote else 0)
                progress((before + chunk[1].stop) / total, f"round {number + 1}: playing")
                if number and time.monotonic() > deadline:
                    return run.record
            progress((before + plan.games) / total, f"round {number + 1}: fitting")
            _finish_round(run, number, weights, seed, command)
        return run.record


def _play_chunk(
    seed: int, plan: AnyRound, weights: Weights, chunk: Chunk
) -> tuple[Chunk, Games, float]:
    """The games, and the seconds that they took."""
    (number, games), start = chunk, time.perf_counter()
    rng = np.random.default_rng([seed, number, games.start])
    return chunk, play_games(len(games), plan, weights, rng), time.perf_counter() - start


def _finish_round(run: RunFolder, number: int, player: Weights, seed: int, command: str) -> None:
    """Fit, measure the result, and record it."""
    plan = run.rounds[number]
    if isinstance(plan, NetworkRound):
        rng = np.random.default_rng([seed, number, plan.games])
        weights, fit = fit_network(run, number, plan, player, rng)
    elif isinstance(plan, TrialRound):
        weights, fit = fit_scale(run, number, plan, player)
    else:
        weights, fit = fit_tables(run, number, plan)
    errors = held_out_errors(run, number, weights)
    run.save()
    report = {"round": number + 1, "games": plan.games, "held_out_rmse": errors}
    made = {"command": command, "cpu_seconds": run.record["cpu_seconds"], **report}
    run.finish_round(report, dataclasses.replace(weights, provenance=made), fit)
