"""What is learned after a round, and from which of the run's games."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards
from solvers.estimates import estimate_batch
from solvers.evaluator.fitting.calibration import calibrated, gains, midgame_spreads
from solvers.evaluator.fitting.descent import Learner
from solvers.evaluator.fitting.folder import Chunk, RunFolder
from solvers.evaluator.fitting.games import plies_of
from solvers.evaluator.fitting.regression import fit_phase, parameter_map, quantised
from solvers.evaluator.fitting.selfplay import NetworkRound, Round, TrialRound
from solvers.evaluator.shapes import PHASE_AT, PHASES_OF
from solvers.evaluator.weights import Weights

Fit = dict[str, NDArray[np.float32]]

# Of a round's first games, one in so many is never learned from.
_HELD_OUT_EVERY, _HELD_OUT_AMONG = 25, 100_000
_SHUFFLED_CHUNKS = 4


def fit_tables(run: RunFolder, number: int, plan: Round) -> tuple[Weights, Fit]:
    """Tables for this round's games and the last one's, and their parameters."""
    boards, labels = _lessons(run, run.chunks(number) + (run.chunks(number - 1) if number else []))

    # From the end of the game backwards, each phase is pulled towards the one after it.
    size = run.size
    fitted = np.zeros((PHASES_OF[size], parameter_map(size).shape[1]))
    starts = run.table_fit(number - 1) if number else fitted
    for phase in range(len(fitted)):
        prior = fitted[phase - 1] if phase else np.zeros_like(fitted[0])
        data = _of_phase(phase, size, boards, labels)
        start = starts[phase] if number else prior
        fitted[phase] = fit_phase(*data, prior, start, plan.iterations, size)
    weights = Weights(np.stack([quantised(each, size) for each in fitted]), size=size)

    boards, labels = _held_out(run, number)
    samples, deepest = max(10, plan.games // 2000), 2 * max(plan.depth, 2)
    weights = calibrated(weights, boards[~np.isnan(labels)], samples, deepest)
    return weights, {"parameters": fitted.astype(np.float32)}


def fit_network(
    run: RunFolder, number: int, plan: NetworkRound, player: Weights, rng: np.random.Generator
) -> tuple[Weights, Fit]:
    """The player's tables with a network that has learned further, and its parameters."""
    learner = Learner.untrained(rng) if player.network is None else run.learner(number - 1)
    # The best games come last, as the rate falls.
    window = range(max(0, number + 1 - plan.window), number + 1)
    chunks = [chunk for each in window for chunk in run.chunks(each)]

    def blocks() -> Iterator[tuple[Boards, NDArray[np.float32]]]:
        for first in range(0, len(chunks), _SHUFFLED_CHUNKS):
            yield _lessons(run, chunks[first : first + _SHUFFLED_CHUNKS])

    learner.learn(blocks(), sum(len(games) for _, games in chunks), rng)
    weights = dataclasses.replace(player, network=learner.quantised(player.midgame_spreads))
    return weights, vars(learner)


def fit_scale(
    run: RunFolder, number: int, plan: TrialRound, player: Weights
) -> tuple[Weights, Fit]:
    """The player at the scale of this round's results, and its parameters as they were."""
    learner = run.learner(number - 1)
    factors = gains(player, *run.games(run.chunks(number)))
    scaled = dataclasses.replace(player, network=learner.quantised(player.midgame_spreads, factors))
    # ProbCut meets positions after blunders, which only the round before has.
    boards, labels = _held_out(run, number - 1)
    samples = max(10, plan.games // 12)
    spreads = midgame_spreads(scaled, boards[~np.isnan(labels)], samples, plan.deepest)
    return dataclasses.replace(player, network=learner.quantised(spreads, factors)), vars(learner)


def held_out_errors(run: RunFolder, number: int, weights: Weights) -> dict[str, float]:
    """For each phase's empties, the root mean square of the error in discs."""
    held_out, errors = _held_out(run, number), {}
    for phase in range(PHASES_OF[run.size]):
        boards, labels = _of_phase(phase, run.size, *held_out)
        misses = estimate_batch(boards, 0, weights=weights, size=run.size).scores - labels
        empties = plies_of(run.size) - np.flatnonzero(_plies_in(phase, run.size))
        errors[f"{empties.min()}-{empties.max()}"] = round(float(np.sqrt(np.mean(misses**2))), 2)
    return errors


def _is_held_out(chunks: list[Chunk]) -> NDArray[np.bool_]:
    games = np.concatenate([np.asarray(games) for _, games in chunks])
    return np.asarray((games % _HELD_OUT_EVERY == 0) & (games < _HELD_OUT_AMONG))


def _lessons(run: RunFolder, chunks: list[Chunk]) -> tuple[Boards, NDArray[np.float32]]:
    boards, labels = run.games(chunks)
    labels[:, _is_held_out(chunks)] = np.nan
    return boards, labels


def _held_out(run: RunFolder, number: int) -> tuple[Boards, NDArray[np.float32]]:
    chunks = [chunk for chunk in run.chunks(number) if chunk[1].start < _HELD_OUT_AMONG]
    boards, labels = run.games(chunks)
    chosen = _is_held_out(chunks)
    return boards[:, chosen], labels[:, chosen]


def _plies_in(phase: int, size: int) -> NDArray[np.bool_]:
    return np.asarray(PHASE_AT[size][plies_of(size) : 0 : -1] == phase)


def _of_phase(
    phase: int, size: int, boards: Boards, labels: NDArray[np.float32]
) -> tuple[Boards, NDArray[np.float32]]:
    wanted = _plies_in(phase, size)[:, None] & ~np.isnan(labels)
    return boards[wanted], labels[wanted]
