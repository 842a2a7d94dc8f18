"""Rounds of self-play, each followed by a fit."""

import dataclasses
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards
from othello_env.work.executors import open_pool
from othello_env.work.folders import exclusive_folder
from othello_env.work.progress import Progress, ignore
from solvers.fitting.calibration import calibrated
from solvers.fitting.fitting import fit_phase, parameter_map, quantised
from solvers.fitting.folder import RUN, RunFolder
from solvers.fitting.selfplay import PLIES, Round, play_games
from solvers.midgame.estimates import estimate_batch
from solvers.patterns.shapes import PHASES, PLIES_PER_PHASE
from solvers.patterns.weights import Weights

ROUNDS = (
    Round(games=5_000, depth=1, exact=8, carry=1.0, iterations=15),
    Round(games=10_000, depth=2, exact=10, carry=0.95, iterations=15),
    Round(games=30_000, depth=2, exact=10, carry=0.9, iterations=20),
    Round(games=60_000, depth=3, exact=12, carry=0.85, iterations=25),
    Round(games=130_000, depth=4, exact=13, carry=0.8, iterations=30),
    Round(games=300_000, depth=4, exact=13, carry=0.8, iterations=40),
)
_HELD_OUT_EVERY = 25
_PHASE_OF_PLY = np.minimum((PLIES - np.arange(PLIES)) // PLIES_PER_PHASE, PHASES - 1)


def train_patterns(
    folder: Path,
    rounds: Sequence[Round] = ROUNDS,
    *,
    seed: int = 0,
    minutes: float | None = None,
    workers: int | None = None,
    command: str = "",
    progress: Progress = ignore,
) -> dict[str, Any]:
    """Run or resume the rounds, and return the run's record.

    Once `minutes` have passed and there are weights to show, it stops at the next chunk of games.
    """
    deadline = time.monotonic() + (float("inf") if minutes is None else 60 * minutes)
    with exclusive_folder(folder, RUN.manifest), open_pool(workers) as pool:
        run = RunFolder(folder, rounds, seed)
        total = sum(each.games for each in rounds)
        for number in range(len(run.record["rounds"]), len(rounds)):
            plan, before = rounds[number], sum(each.games for each in rounds[:number])
            weights = run.weights(number - 1) if number else Weights.zeros()
            play = partial(_play_chunk, run, seed, number, plan, weights)
            for games in pool.map(play, run.missing_chunks(number), ahead=1):
                run.save()
                progress((before + games.stop) / total, f"round {number + 1}: playing")
                if number and time.monotonic() > deadline:
                    return run.record
            progress((before + plan.games) / total, f"round {number + 1}: fitting")
            _finish_round(run, number, plan, command)
        return run.record


def _play_chunk(
    run: RunFolder, seed: int, number: int, plan: Round, weights: Weights, games: range
) -> range:
    rng = np.random.default_rng([seed, number, games.start])
    run.save_games(number, games, *play_games(len(games), plan, weights, rng))
    return games


def _finish_round(run: RunFolder, number: int, plan: Round, command: str) -> None:
    """Fit this round's games and the last one's, measure the result, and record it."""
    boards, labels = run.games([number, number - 1] if number else [number])
    games = np.arange(labels.shape[1])
    held_out = (games % _HELD_OUT_EVERY == 0) & (games < plan.games)

    def sample(plies: NDArray[np.bool_], chosen: NDArray[np.bool_]) -> tuple[Boards, Any]:
        wanted = plies[:, None] & chosen & ~np.isnan(labels)
        return boards[wanted], labels[wanted]

    # From the end of the game backwards, each phase is pulled towards the one after it.
    fitted = np.zeros((PHASES, parameter_map().shape[1]))
    starts = run.fit(number - 1) if number else fitted
    for phase in range(PHASES):
        prior = fitted[phase - 1] if phase else np.zeros_like(fitted[0])
        data = sample(np.equal(_PHASE_OF_PLY, phase), ~held_out)
        fitted[phase] = fit_phase(*data, prior, starts[phase] if number else prior, plan.iterations)
    weights = Weights(np.stack([quantised(each) for each in fitted]))

    errors = {}
    for phase in range(PHASES):
        tested, truth = sample(np.equal(_PHASE_OF_PLY, phase), held_out)
        misses = estimate_batch(tested, 0, weights=weights).scores - truth
        empties = PLIES - np.flatnonzero(phase == _PHASE_OF_PLY)
        errors[f"{empties.min()}-{empties.max()}"] = round(float(np.sqrt(np.mean(misses**2))), 2)
    tested, _ = sample(np.ones(PLIES, bool), held_out)
    weights = calibrated(weights, tested, max(10, plan.games // 2000), 2 * max(plan.depth, 2))

    run.save()
    report = {"round": number + 1, "games": plan.games, "held_out_rmse": errors}
    made = {"command": command, "cpu_seconds": run.record["cpu_seconds"], **report}
    run.finish_round(report, dataclasses.replace(weights, provenance=made), fitted)
