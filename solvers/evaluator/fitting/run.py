"""Rounds of self-play, each followed by a fit: first of the tables, and then of the network."""

import dataclasses
import math
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Note, Progress, ignore
from othello_env._runtime.runs import open_run
from solvers.estimates import estimate_batch
from solvers.evaluator.fitting.calibration import calibrated, gains, midgame_spreads
from solvers.evaluator.fitting.folder import (
    LATEST,
    RUN,
    Chunk,
    RunFolder,
    was_begun_without_network,
)
from solvers.evaluator.fitting.regression import fit_phase, parameter_map, quantised
from solvers.evaluator.fitting.selfplay import (
    AnyRound,
    Floats,
    Labelled,
    NetworkRound,
    ScaleRound,
    TableRound,
    ValuedGames,
    plies_of,
)
from solvers.evaluator.fitting.sgd import FloatNetwork
from solvers.evaluator.shapes import PHASE_AT, PHASES_OF
from solvers.evaluator.weights import Weights

# Stored folders resume only as long as these stay as they are.
ROUNDS: dict[int, Sequence[AnyRound]] = {
    8: (
        TableRound(games=5_000, depth=1, exact=8, td_lambda=1.0, iterations=15),
        TableRound(games=10_000, depth=2, exact=10, td_lambda=0.95, iterations=15),
        TableRound(games=30_000, depth=2, exact=10, td_lambda=0.9, iterations=20),
        TableRound(games=60_000, depth=3, exact=12, td_lambda=0.85, iterations=25),
        TableRound(games=130_000, depth=4, exact=13, td_lambda=0.8, iterations=30),
        TableRound(games=300_000, depth=4, exact=13, td_lambda=0.8, iterations=40),
        NetworkRound(games=700_000, depth=2, exact=10, td_lambda=0.85, window=1),
        NetworkRound(games=350_000, depth=2, exact=10, td_lambda=0.85, window=1, blunders=0.6),
        NetworkRound(games=400_000, depth=2, exact=10, td_lambda=0.85, window=2, blunders=0.6),
        NetworkRound(games=500_000, depth=2, exact=10, td_lambda=0.9, window=3, blunders=0.5),
        ScaleRound(games=2_400, depth=6, exact=16, deepest=12),
    ),
    # The tables alone: on 6x6 the evaluator mostly serves the exact solver.
    6: (
        TableRound(games=10_000, depth=1, exact=8, td_lambda=1.0, iterations=15),
        TableRound(games=30_000, depth=2, exact=10, td_lambda=0.95, iterations=15),
        TableRound(games=100_000, depth=3, exact=11, td_lambda=0.9, iterations=20),
        TableRound(games=250_000, depth=4, exact=12, td_lambda=0.9, iterations=30),
    ),
}
# Of a round's first games, one in so many is never learned from.
_HELD_OUT_EVERY, _HELD_OUT_AMONG = 25, 100_000
_SHUFFLED_CHUNKS = 4

_Fit: TypeAlias = tuple[Weights, dict[str, Floats]]  # with the parameters before quantising


class PatternSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The settings of `othello train patterns`."""

    size: Literal[6, 8] = 8
    """The board's size. 4x4 is solved at once, and has no evaluator."""
    scale: Annotated[float, Meta(ge=0.01, le=100)] = 1.0
    """Multiplies the games of every round."""
    seed: Annotated[int, Meta(ge=0)] = 0
    """Fixes the games."""
    minutes: Annotated[float, Meta(ge=0)] | None = None
    """Pause after so long; the same command goes on."""


def train_patterns(
    out: Path,
    settings: PatternSettings,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    command: str = "",
    progress: Progress = ignore,
    note: Note = ignore,
) -> dict[str, Any]:
    """Run or resume the rounds, and return the run's record, with the number `planned`.

    Once the minutes have passed and there are weights to show, it stops at the next chunk of
    games. The workers only play: the fits and all files are the caller's.
    """
    deadline = math.inf if settings.minutes is None else time.monotonic() + 60 * settings.minutes
    rounds = [
        msgspec.structs.replace(each, games=round(each.games * settings.scale))
        for each in ROUNDS[settings.size]
    ]
    if was_begun_without_network(out):
        rounds = [each for each in rounds if isinstance(each, TableRound)]
    wanted = {"seed": settings.seed, "rounds": msgspec.to_builtins(rounds), "size": settings.size}
    total, fit = sum(each.games for each in rounds), partial(_fit_round, command)
    with (
        open_pool(workers, cluster) as pool,
        open_run(out, RUN, wanted, PatternSettings, note=note) as run,
    ):
        folder = RunFolder(run, rounds, fit)
        for number in range(len(folder.record["rounds"]), len(rounds)):
            plan, before = rounds[number], sum(each.games for each in rounds[:number])
            play = partial(_play_chunk, settings.seed, plan, folder.player(number))
            missing = [chunk for chunk in folder.chunks(number) if not (out / chunk.file).exists()]
            for chunk, games, seconds in pool.map(play, missing, ahead=1):
                folder.save_games(chunk, games)
                folder.save(seconds if pool.remote else 0)
                progress((before + chunk.games.stop) / total, f"round {number + 1}: playing")
                if number and time.monotonic() >= deadline:
                    return folder.record | {"planned": len(rounds)}
            progress((before + plan.games) / total, f"round {number + 1}: fitting")
            report = fit(folder, number)
            folder.player(number + 1).save(out / LATEST)
            folder.record["rounds"].append(report)  # last, since it says that the files exist
            folder.save()
        run.shard(LATEST, lambda path: folder.player(len(rounds)).save(path), Weights.load)
        return folder.record | {"planned": len(rounds)}


def _play_chunk(
    seed: int, plan: AnyRound, weights: Weights, chunk: Chunk
) -> tuple[Chunk, ValuedGames, float]:
    """The games, and the seconds that they took."""
    began = time.perf_counter()
    return chunk, chunk.play(seed, plan, weights), time.perf_counter() - began


def _fit_round(command: str, folder: RunFolder, number: int) -> dict[str, Any]:
    """Fit, measure and store the result, and return the round's report."""
    match plan := folder.rounds[number]:
        case TableRound():
            weights, parameters = _fit_tables(folder, number, plan)
        case NetworkRound():
            weights, parameters = _fit_network(folder, number, plan)
        case ScaleRound():
            weights, parameters = _fit_scale(folder, number, plan)
    errors = _held_out_errors(folder, number, weights)
    folder.save()
    report = {"round": number + 1, "games": plan.games, "held_out_rmse": errors}
    provenance = {"command": command, "cpu_seconds": folder.record["cpu_seconds"], **report}
    folder.save_fit(number, dataclasses.replace(weights, provenance=provenance), parameters)
    return report


def _fit_tables(folder: RunFolder, number: int, plan: TableRound) -> _Fit:
    """Tables for this round's games and the last one's."""
    chunks = folder.chunks(number) + (folder.chunks(number - 1) if number else [])
    games, size = _training_games(folder, chunks), folder.size

    # From the end of the game backwards, each phase is pulled towards the one after it.
    fitted = np.zeros((PHASES_OF[size], parameter_map(size).shape[1]))
    last = folder.parameters(number - 1, parameters=fitted.shape) if number else None
    for phase in range(len(fitted)):
        prior = fitted[phase - 1] if phase else np.zeros_like(fitted[0])
        start: Any = last["parameters"][phase] if last else prior
        boards, labels = _of_phase(games, phase, size)
        fitted[phase] = fit_phase(boards, labels, prior, start, plan.iterations, size)
    weights = Weights(np.stack([quantised(each, size) for each in fitted]), size=size)

    boards, labels = _held_out_games(folder, number)
    samples, deepest = max(10, plan.games // 2000), 2 * max(plan.depth, 2)
    weights = calibrated(weights, boards[~np.isnan(labels)], samples, deepest)
    return weights, {"parameters": fitted.astype(np.float32)}


def _fit_network(folder: RunFolder, number: int, plan: NetworkRound) -> _Fit:
    """The player's tables, with a network that has learned further."""
    player, rng = folder.player(number), np.random.default_rng([folder.seed, number, plan.games])
    if player.network is None:
        network = FloatNetwork.untrained(rng)
    else:
        network = FloatNetwork(**folder.parameters(number - 1, **FloatNetwork.shapes()))
    # The best games come last, as the rate falls.
    window = range(max(0, number + 1 - plan.window), number + 1)
    chunks = [chunk for each in window for chunk in folder.chunks(each)]
    starts = range(0, len(chunks), _SHUFFLED_CHUNKS)
    blocks = (_training_games(folder, chunks[at : at + _SHUFFLED_CHUNKS]) for at in starts)
    network.fit(blocks, sum(len(chunk.games) for chunk in chunks), rng)
    weights = dataclasses.replace(player, network=network.quantised(player.midgame_spreads))
    return weights, vars(network)


def _fit_scale(folder: RunFolder, number: int, plan: ScaleRound) -> _Fit:
    """The player at the scale of this round's results."""
    player = folder.player(number)
    network = FloatNetwork(**folder.parameters(number - 1, **FloatNetwork.shapes()))
    factors = gains(player, *folder.games(folder.chunks(number)))
    scaled = dataclasses.replace(player, network=network.quantised(player.midgame_spreads, factors))
    # ProbCut meets positions after blunders, which only the round before has.
    boards, labels = _held_out_games(folder, number - 1)
    samples = max(10, plan.games // 12)
    spreads = midgame_spreads(scaled, boards[~np.isnan(labels)], samples, plan.deepest)
    return dataclasses.replace(player, network=network.quantised(spreads, factors)), vars(network)


def _held_out_errors(folder: RunFolder, number: int, weights: Weights) -> dict[str, float]:
    """For each phase's empties, the root mean square of the error in discs."""
    games, size, errors = _held_out_games(folder, number), folder.size, {}
    for phase in range(PHASES_OF[size]):
        boards, labels = _of_phase(games, phase, size)
        misses = estimate_batch(boards, 0, weights=weights, size=size).scores - labels
        empties = plies_of(size) - np.flatnonzero(_plies_in(phase, size))
        errors[f"{empties.min()}-{empties.max()}"] = round(float(np.sqrt(np.mean(misses**2))), 2)
    return errors


def _is_held_out(chunks: list[Chunk]) -> NDArray[np.bool_]:
    games = np.concatenate([np.asarray(chunk.games) for chunk in chunks])
    return np.asarray((games % _HELD_OUT_EVERY == 0) & (games < _HELD_OUT_AMONG))


def _training_games(folder: RunFolder, chunks: list[Chunk]) -> Labelled:
    boards, labels = folder.games(chunks)
    labels[:, _is_held_out(chunks)] = np.nan
    return boards, labels


def _held_out_games(folder: RunFolder, number: int) -> Labelled:
    chunks = [chunk for chunk in folder.chunks(number) if chunk.games.start < _HELD_OUT_AMONG]
    boards, labels = folder.games(chunks)
    return boards[:, _is_held_out(chunks)], labels[:, _is_held_out(chunks)]


def _plies_in(phase: int, size: int) -> NDArray[np.bool_]:
    return np.asarray(PHASE_AT[size][plies_of(size) : 0 : -1] == phase)


def _of_phase(games: Labelled, phase: int, size: int) -> Labelled:
    """A phase's boards (N, 2) and labels (N,)."""
    boards, labels = games
    wanted = _plies_in(phase, size)[:, None] & ~np.isnan(labels)
    return boards[wanted], labels[wanted]
