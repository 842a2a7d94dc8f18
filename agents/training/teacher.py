"""Labelled positions from every stage of the game: exact near its end, and estimates before."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.players.tables import TablePlayer, built_in
from agents.training.config import DistillConfig
from agents.training.learner import derived_seed
from othello_env._runtime.executors import open_pool
from othello_env._runtime.files import read_tensors, require_arrays, write_tensors
from othello_env._runtime.progress import Progress
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, as_boards, legal_squares
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_in_step
from othello_env.play.players import Actions, Rows, Turns
from solvers.estimates import score_moves
from solvers.limits import Limit

FORMAT, VERSION = "othello-examples", 2
_GAMES_A_SHARD = 500
_TEACHER = 3  # the purpose of its seeds
# Each side of a game draws its moves from softmax(score / t) with one of these t, in discs, so that
# the learner sees close games and also the lopsided ones that weak opponents bring.
_TEMPERATURES = (0.5, 1.0, 2.0, 4.0, 8.0, 64.0)


class Examples(NamedTuple):
    """N positions with a score for every legal action."""

    boards: Boards  # (N, 2)
    move_scores: NDArray[np.float16]  # (N, actions), in discs for the mover; NaN where illegal
    exact: NDArray[np.bool_]  # (N,), False where the scores are a search's estimates

    @classmethod
    def joined(cls, parts: Iterable["Examples"]) -> "Examples":
        """Several sets as one."""
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def rows(self, chosen: NDArray[np.int64] | NDArray[np.bool_]) -> "Examples":
        """A copy of some rows."""
        return Examples(self.boards[chosen], self.move_scores[chosen], self.exact[chosen])


def teacher_examples(config: DistillConfig, folder: Path, progress: Progress) -> Examples:
    """Play and label the teacher's games, keeping each shard in `folder` for a resumed run."""
    folder.mkdir(exist_ok=True)
    games = range(config.teacher_games or 0)
    parts = [games[first : first + _GAMES_A_SHARD] for first in games[::_GAMES_A_SHARD]]
    shards = []
    with open_pool(config.threads, None) as pool:
        for shard in pool.map(functools.partial(_shard, config, folder), parts):
            shards.append(shard)
            progress(len(shards) / len(parts), "labelling")
    return Examples.joined(shards)


def _shard(config: DistillConfig, folder: Path, games: range) -> Examples:
    path = folder / f"games-{games[0]}-{games[-1]}.safetensors"
    if not path.exists():
        seed = derived_seed(config.seed, _TEACHER, games[0])
        examples = labelled_games(
            len(games),
            config.teacher_depth,
            config.exact_at,
            seed,
            config.greedy_share,
            config.size,
        )
        version = 1 if config.size == 8 else VERSION
        header = {"format": FORMAT, "version": version, "size": config.size}
        write_tensors(path, examples._asdict(), header)
    remedy = "Delete it, and it will be made again."
    tensors, _ = read_tensors(path, FORMAT, VERSION, remedy)
    count = max(1, np.size(tensors.get("exact", ())))
    require_arrays(
        path,
        tensors,
        remedy,
        boards=(np.uint64, (count, 2)),
        move_scores=(np.float16, (count, config.size**2 + 1)),
        exact=(np.bool_, (count,)),
    )
    boards = as_boards(tensors["boards"], config.size)
    return Examples(boards, tensors["move_scores"], tensors["exact"])


def labelled_games(
    count: int, depth: int, exact_at: int, seed: int, greedy_share: float = 0.0, size: int = 8
) -> Examples:
    """Every position of `count` games, in which a side plays by the labels or else greedily."""
    rng = np.random.default_rng(seed)
    temperatures = rng.choice(_TEMPERATURES, size=(count, 2))
    is_greedy = rng.spawn(1)[0].random((count, 2)) < greedy_share
    greedy, streams = TablePlayer(built_in("greedy", size)), game_streams(seed, range(count))
    plies: list[Examples] = []

    def choose(turns: Turns, rows: Rows) -> Actions:
        values = score_moves(turns.positions, Limit(depth, exact_at=exact_at))
        plies.append(Examples(turns.boards, values.move_scores.astype(np.float16), values.exact))
        side, opened = len(plies) % 2, len(plies) > size // 2
        heat = temperatures[rows, side, None] if opened else np.inf
        scores = plies[-1].move_scores.astype(np.float32)
        actions = np.nanargmax(scores / heat + rng.gumbel(size=scores.shape), axis=1)
        grabs = greedy.choose(Turns(turns.positions, streams[: len(rows)]))
        return np.where(is_greedy[rows, side] & opened, grabs, actions)

    play_in_step(Games.at(PositionBatch.initial(count, size)), choose, choose, streams.copy())
    examples = Examples.joined(plies)
    return examples.rows(legal_squares(examples.boards, size) != 0)
