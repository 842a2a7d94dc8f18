"""Rounds of play and fitting in a folder, which resumes after any stop.

run.json                    parameters, and the report of each finished round
games-R-C.safetensors       chunk C of round R's labelled games
round-R.safetensors         the weights after round R; fit-R.safetensors has their parameters
weights.safetensors         the latest weights
"""

import dataclasses
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.training.patterns.calibration import calibrated
from agents.training.patterns.fitting import fit_phase, parameter_map, quantised
from agents.training.patterns.selfplay import PLIES, Round, play_games
from othello_env import storage
from othello_env.game.boards import Boards
from othello_env.tensors import read_tensors, write_tensors
from solvers.datasets.executors import open_pool
from solvers.midgame.estimates import estimate_batch
from solvers.patterns.shapes import PHASES, PLIES_PER_PHASE
from solvers.patterns.weights import Weights

FORMAT, VERSION = "othello-patterns-run", 1
ROUNDS = (
    Round(games=5_000, depth=1, exact=8, carry=1.0, iterations=15),
    Round(games=10_000, depth=2, exact=10, carry=0.95, iterations=15),
    Round(games=30_000, depth=2, exact=10, carry=0.9, iterations=20),
    Round(games=60_000, depth=3, exact=12, carry=0.85, iterations=25),
    Round(games=130_000, depth=4, exact=13, carry=0.8, iterations=30),
    Round(games=300_000, depth=4, exact=13, carry=0.8, iterations=40),
)
_CHUNK_GAMES = 5_000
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
    progress: Callable[[float, str], None] = lambda share, note: None,
) -> dict[str, Any]:
    """Run or resume the rounds, and return the run's record.

    Once `minutes` have passed and there are weights to show, it stops at the next chunk of games.
    """
    deadline = time.monotonic() + (float("inf") if minutes is None else 60 * minutes)
    parameters = {"seed": seed, "rounds": [dataclasses.asdict(each) for each in rounds]}
    with storage.exclusive_folder(folder, "run.json"), open_pool(workers) as pool:
        run = _Run(folder, parameters)
        total = sum(each.games for each in rounds)
        for number in range(len(run.record["rounds"]), len(rounds)):
            plan, before = rounds[number], sum(each.games for each in rounds[:number])
            weights = Weights.load(run.path("round", number - 1)) if number else Weights.zeros()
            missing = [first for first in _chunks(plan) if not run.chunk(number, first).exists()]
            play = partial(_play_chunk, run, seed, number, plan, weights)
            for first in pool.map(play, missing, ahead=1):
                run.save()
                progress((before + first) / total, f"round {number + 1}: playing")
                if number and time.monotonic() > deadline:
                    return run.record
            progress((before + plan.games) / total, f"round {number + 1}: fitting")
            _finish_round(run, number, rounds, command)
        return run.record


class _Run:
    """The folder's files, and the processor time spent on them."""

    def __init__(self, folder: Path, parameters: dict[str, Any]) -> None:
        self.folder, self._clock = folder, time.process_time()
        self.record: dict[str, Any] = {"format": FORMAT, "version": VERSION}
        self.record |= {"parameters": parameters, "cpu_seconds": 0.0, "rounds": []}
        if (folder / "run.json").exists():
            self.record |= storage.read_json(folder / "run.json", FORMAT, VERSION)
            storage.require_same_parameters(folder, self.record["parameters"], parameters)
        self.save()

    def save(self) -> None:
        before, self._clock = self._clock, time.process_time()
        self.record["cpu_seconds"] = round(self.record["cpu_seconds"] + self._clock - before, 1)
        storage.write_json(self.folder / "run.json", self.record)

    def path(self, kind: str, number: int) -> Path:
        return self.folder / f"{kind}-{number + 1}.safetensors"

    def chunk(self, number: int, first_game: int) -> Path:
        return self.folder / f"games-{number + 1}-{first_game // _CHUNK_GAMES}.safetensors"


def _chunks(plan: Round) -> range:
    return range(0, plan.games, _CHUNK_GAMES)


def _play_chunk(
    run: _Run, seed: int, number: int, plan: Round, weights: Weights, first: int
) -> int:
    rng = np.random.default_rng([seed, number, first])
    boards, labels = play_games(min(_CHUNK_GAMES, plan.games - first), plan, weights, rng)
    _write(run.chunk(number, first), boards=boards, labels=labels)
    return first


def _finish_round(run: _Run, number: int, rounds: Sequence[Round], command: str) -> None:
    """Fit this round's games and the last one's, measure the result, and record it."""
    plan = rounds[number]
    played = [
        _read(run.chunk(recent, first))
        for recent in range(number, max(number - 2, -1), -1)
        for first in _chunks(rounds[recent])
    ]
    boards = np.concatenate([chunk.pop("boards") for chunk in played], axis=1)
    labels = np.concatenate([chunk.pop("labels") for chunk in played], axis=1)
    games = np.arange(labels.shape[1])
    held_out = (games % _HELD_OUT_EVERY == 0) & (games < plan.games)

    def sample(plies: NDArray[np.bool_], chosen: NDArray[np.bool_]) -> tuple[Boards, Any]:
        wanted = plies[:, None] & chosen & ~np.isnan(labels)
        return boards[wanted], labels[wanted]

    # From the end of the game backwards, each phase is pulled towards the one after it.
    fitted = np.zeros((PHASES, parameter_map().shape[1]))
    starts = _read(run.path("fit", number - 1))["parameters"] if number else fitted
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
    weights = dataclasses.replace(weights, provenance=made)
    _write(run.path("fit", number), parameters=fitted.astype(np.float32))
    weights.save(run.path("round", number))
    weights.save(run.folder / "weights.safetensors")
    run.record["rounds"].append(report)
    run.save()


def _write(path: Path, **arrays: NDArray[Any]) -> None:
    write_tensors(path, arrays, {"format": FORMAT, "version": VERSION})


def _read(path: Path) -> dict[str, NDArray[Any]]:
    return read_tensors(path, FORMAT, VERSION, "Train into a new folder.")[0]
