"""The positions that distillation learns from: the teacher's games, and datasets."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.players.tables import TablePlayer, built_in
from agents.training.settings import DistillSettings, Purpose
from othello_env._runtime.executors import open_pool
from othello_env._runtime.files import Tensors, read_tensors, require_arrays, write_tensors
from othello_env._runtime.progress import Progress
from othello_env._runtime.runs import Run
from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import legal_squares
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_games
from othello_env.play.players import Actions, Rows, Turns
from solvers.datasets.loader import load_dataset
from solvers.estimates import score_moves
from solvers.limits import Limit
from solvers.results import ScoredPositions

FORMAT, VERSION = "othello-examples", 2
MAX_DATASET_POSITIONS = 20_000_000  # they are held in memory, at up to 152 bytes each
_GAMES_PER_SHARD = 500
# Each side of a game draws its moves from softmax(score / t) with one of these t, in discs, so that
# the learner sees close games and also the lopsided ones that weak opponents bring.
_TEMPERATURES = (0.5, 1.0, 2.0, 4.0, 8.0, 64.0)


def teacher_positions(settings: DistillSettings, run: Run, progress: Progress) -> ScoredPositions:
    """Play and label the teacher's games. Each shard is kept, for when the run resumes."""
    limit = Limit(settings.teacher_depth, exact_at=settings.exact_at)

    def make_shard(games: range, path: Path) -> None:
        seed = settings.seed_for(Purpose.TEACHER, games[0])
        scored = labelled_games(len(games), settings.size, limit, seed, settings.greedy_share)
        arrays: Tensors = {
            "boards": scored.positions.boards,
            "move_scores": scored.move_scores,
            "exact": scored.exact,
        }
        write_tensors(path, arrays, {"format": FORMAT, "version": VERSION, "size": settings.size})

    def shard(first: int) -> ScoredPositions:
        games = range(first, min(first + _GAMES_PER_SHARD, settings.teacher_games))
        name = f"examples/games-{games[0]}-{games[-1]}.safetensors"
        load = functools.partial(read_shard, size=settings.size)
        return run.shard(name, functools.partial(make_shard, games), load)

    (run.folder / "examples").mkdir(exist_ok=True)
    firsts, shards = range(0, settings.teacher_games, _GAMES_PER_SHARD), []
    with open_pool(settings.threads) as pool:
        for scored in pool.map(shard, firsts):
            shards.append(scored)
            progress(len(shards) / len(firsts), "labelling")
    return ScoredPositions.joined(shards)


def read_shard(path: Path, size: int) -> ScoredPositions:
    """A stored shard of the teacher's games."""
    remedy = "Delete it, and it will be made again."
    arrays, _ = read_tensors(path, FORMAT, VERSION, remedy)
    count = max(1, np.size(arrays.get("exact", ())))
    require_arrays(
        path,
        arrays,
        remedy,
        boards=(np.uint64, (count, 2)),
        move_scores=(np.float16, (count, size**2 + 1)),
        exact=(np.bool_, (count,)),
    )
    positions = PositionBatch(arrays["boards"], size=size)
    return _in_half_precision(positions, arrays["move_scores"], arrays["exact"])


def labelled_games(
    count: int, size: int, limit: Limit, seed: int, greedy_share: float = 0.0
) -> ScoredPositions:
    """The positions of `count` games, in which a side plays by the labels or else greedily.

    Good play keeps few discs early on. Without greedy opponents, a network would never learn that
    it can be wiped out.
    """
    rng = np.random.default_rng(seed)
    temperatures = rng.choice(_TEMPERATURES, size=(count, 2))
    is_greedy = rng.spawn(1)[0].random((count, 2)) < greedy_share
    greedy, streams = TablePlayer(built_in("greedy", size)), game_streams(seed, range(count))
    plies: list[ScoredPositions] = []

    def choose(turns: Turns, rows: Rows) -> Actions:
        scored = score_moves(turns.positions, limit)
        plies.append(_in_half_precision(scored.positions, scored.move_scores, scored.exact))
        side, is_past_opening = len(plies) % 2, len(plies) > size // 2
        temperature = temperatures[rows, side, None] if is_past_opening else np.inf
        scores = plies[-1].move_scores.astype(np.float32)
        actions = np.nanargmax(scores / temperature + rng.gumbel(size=scores.shape), axis=1)
        greedy_actions = greedy.choose(Turns(turns.positions, streams[: len(rows)]))
        return np.where(is_greedy[rows, side] & is_past_opening, greedy_actions, actions)

    play_games(Games.initial(count, size), choose)
    scored = ScoredPositions.joined(plies)
    return scored[legal_squares(scored.positions.boards.copy(), size) != 0]  # no forced passes


def dataset_positions(settings: DistillSettings) -> ScoredPositions:
    """The train splits of the datasets."""
    parts, count = [], 0
    for folder in settings.datasets:
        for batch in load_dataset(folder, "train", batch_size=65_536, size=settings.size):
            parts.append(_in_half_precision(batch.positions, batch.move_labels, batch.exact))
            count += len(parts[-1])
            if count > MAX_DATASET_POSITIONS:
                raise InputError(f"the datasets hold over {MAX_DATASET_POSITIONS:,} positions")
    if not parts:
        raise InputError(f"{', '.join(settings.datasets)}: the train split is empty")
    return ScoredPositions.joined(parts)


def _in_half_precision(
    positions: PositionBatch, move_scores: NDArray[Any], exact: NDArray[np.bool_]
) -> ScoredPositions:
    """The moves' scores are most of a run's memory, and float16 holds every exact one."""
    halved: NDArray[Any] = move_scores.astype(np.float16, copy=False)
    return ScoredPositions(
        positions, np.fmax.reduce(halved, axis=1).astype(np.float32), halved, exact
    )
