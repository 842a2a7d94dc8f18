"""Stream a stored dataset as NumPy batches."""

from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.envs.symmetries import transform_boards, transform_masks
from othello_env.errors import InputError, require_choice, require_int
from othello_env.formats.records import Record
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, as_boards, observations_of
from othello_env.game.squares import ILLEGAL_SCORE
from othello_env.game.symmetry import SYMMETRIES
from othello_env.game.tokens import MAX_TOKENS, SQUARE_OF_TOKEN
from othello_env.work.passes import Pass
from solvers.datasets.columns import array_of
from solvers.datasets.positions import positions_of
from solvers.datasets.sequences import games_of, tokens_of
from solvers.datasets.store import SPLITS, Store

# Shuffling mixes the rows of randomly drawn files, about this many bytes of them at a time.
SHUFFLE_BYTES = 32 * 2**20


class Batch(NamedTuple):
    """N positions with their exact labels, all for the side to move."""

    observations: NDArray[np.int8]  # (N, 3, 8, 8), as the env gives them
    masks: NDArray[np.int8]  # (N, 65), 1 where an action is legal
    values: NDArray[np.float32]  # (N,), the score / 64
    targets: NDArray[np.float32]  # (N, 65), uniform over the optimal actions
    scores: NDArray[np.int8]  # (N,), in discs
    move_scores: NDArray[np.int8]  # (N, 65), -128 where illegal
    boards: Boards  # (N, 2), the mover's discs first
    black_to_move: NDArray[np.bool_]  # (N,)
    empties: NDArray[np.int8]  # (N,)

    @property
    def positions(self) -> PositionBatch:
        """The boards and their colours together."""
        return PositionBatch(self.boards, self.black_to_move)


class GameBatch(NamedTuple):
    """N whole games. Step t is the position after t tokens; steps beyond a game's end are padding.

    The last four fields are None unless the dataset was made with `plies` or `solve_at`.
    """

    tokens: NDArray[np.int8]  # (N, 60), Othello-GPT's: 1-60, then 0
    lengths: NDArray[np.int8]  # (N,)
    scores: NDArray[np.float32]  # (N,), Black's final margin; NaN if unfinished
    observations: NDArray[np.int8] | None = None  # (N, 61, 3, 8, 8), as the env gives them
    black_to_move: NDArray[np.bool_] | None = None  # (N, 61)
    legal_tokens: NDArray[np.int8] | None = None  # (N, 61, 61), 1 where a token may come next
    ply_scores: NDArray[np.float32] | None = None  # (N, 61), exact, for the mover; NaN if unsolved


def load_dataset(
    folder: str | PathLike[str],
    split: str = "train",
    batch_size: int = 1024,
    *,
    shuffle: bool = False,
    augment: bool = False,
    seed: int | None = None,
    drop_last: bool = False,
    unfinished: bool = False,
) -> Iterator[Batch]:
    """One pass over the positions of a split, or of "all", holding a few files at a time.

    `augment` shows each position under a random one of the eight symmetries. `unfinished` allows
    a dataset that is still being built. A file that fails its checksum raises `InputError`.
    """
    store, splits = _open(folder, "positions", split, unfinished)
    size = require_int("batch_size", batch_size, 1)
    return Pass(partial(_positions, store, splits, size, _seed(seed), shuffle, augment, drop_last))


def _positions(
    store: Store,
    splits: Sequence[str],
    size: int,
    seed: np.random.SeedSequence,
    shuffle: bool,
    augment: bool,
    drop_last: bool,
) -> Iterator[Batch]:
    rng = np.random.default_rng(seed)
    for table in _batches(store, splits, size, rng if shuffle else None, drop_last):
        yield _position_batch(table, rng if augment else None)


def load_games(
    folder: str | PathLike[str],
    split: str = "train",
    batch_size: int = 256,
    *,
    shuffle: bool = False,
    seed: int | None = None,
    drop_last: bool = False,
    unfinished: bool = False,
) -> Iterator[GameBatch]:
    """One pass over a dataset of whole games. The arguments are those of `load_dataset`."""
    store, splits = _open(folder, "games", split, unfinished)
    size = require_int("batch_size", batch_size, 1)
    rng = np.random.default_rng(_seed(seed)) if shuffle else None
    return map(_game_batch, _batches(store, splits, size, rng, drop_last))


def records_of(folder: Path, split: str) -> Iterator[Record]:
    """A dataset's rows as a file's records: games, or positions with every move's score."""
    if Store.open(folder).kind == "games":
        batches = (games_of(batch.tokens) for batch in load_games(folder, split))
        for number, game in enumerate((b.game(i) for b in batches for i in range(len(b))), 1):
            yield Record(game.final, game, place=f"{folder}, game {number}")
        return
    for batch in load_dataset(folder, split):
        for position, row in zip(batch.positions, batch.move_scores.tolist(), strict=True):
            scores = {action: score for action, score in enumerate(row) if score != ILLEGAL_SCORE}
            yield Record(position, None, max(scores.values()), scores, place=str(folder))


def _open(
    folder: str | PathLike[str], kind: str, split: str, unfinished: bool
) -> tuple[Store, Sequence[str]]:
    require_choice("split", split, [*SPLITS, "all"])
    store = Store.open(Path(folder))
    if store.kind != kind:
        loader = "load_games" if store.kind == "games" else "load_dataset"
        raise InputError(f"{folder} holds {store.kind}, not {kind}; {loader} reads it")
    if not (store.complete or unfinished):
        raise InputError(f"{folder} is unfinished; the command that began it resumes it")
    return store, SPLITS if split == "all" else [split]


def _seed(seed: int | None) -> np.random.SeedSequence:
    return np.random.SeedSequence(None if seed is None else require_int("seed", seed, 0))


def _batches(
    store: Store, splits: Sequence[str], size: int, rng: np.random.Generator | None, drop_last: bool
) -> Iterator[Any]:
    files = store.files(splits)
    if rng is not None:
        files = [files[index] for index in rng.permutation(len(files))]
    parts, rows, unmixed_bytes = [], 0, 0
    for count, file in enumerate(files, 1):
        parts.append(store.read(*file))
        rows, unmixed_bytes = rows + len(parts[-1]), unmixed_bytes + parts[-1].nbytes
        is_enough = rows >= size and (rng is None or unmixed_bytes >= SHUFFLE_BYTES)
        if not is_enough and count < len(files):
            continue
        held = pa.concat_tables(parts)
        if rng is not None:
            held = held.take(rng.permutation(rows))
        whole = rows - rows % size
        for start in range(0, whole, size):
            yield held.slice(start, size)
        parts, rows, unmixed_bytes = [held.slice(whole)], rows - whole, 0
    if rows and not drop_last:
        yield parts[0]


def _position_batch(table: Any, rng: np.random.Generator | None) -> Batch:
    positions = positions_of(table)
    boards, scores = as_boards(positions), array_of(table, "score")
    move_scores = array_of(table, "move_scores")
    if rng is not None:
        symmetries = rng.integers(SYMMETRIES, size=len(boards))
        boards = transform_boards(boards, symmetries)
        move_scores = transform_masks(move_scores, symmetries)
    optimal = (move_scores == scores[:, None]).astype(np.float32)
    ties = optimal.sum(axis=1, keepdims=True)
    if not ties.all():
        raise InputError("a row of the dataset has a score that none of its moves has")
    return Batch(
        observations=observations_of(boards, 8),
        masks=(move_scores != ILLEGAL_SCORE).view(np.int8),
        values=scores.astype(np.float32) / np.float32(64),
        targets=optimal / ties,
        scores=scores,
        move_scores=move_scores,
        boards=boards,
        black_to_move=array_of(table, "black_to_move"),
        empties=array_of(table, "empties"),
    )


def _game_batch(table: Any) -> GameBatch:
    lengths = array_of(table, "length")
    scores = array_of(table, "score", nullable=True).astype(np.float32)
    games = GameBatch(tokens_of(table), lengths, scores)
    if "player" not in table.column_names:
        return games
    played = np.arange(MAX_TOKENS + 1) <= lengths[:, None]

    def padded(name: str, dtype: Any, padding: float = 0) -> Any:
        values = array_of(table, name, nullable=name == "value")
        counts = np.diff(table[name].combine_chunks().offsets)
        if not np.array_equal(counts, played.sum(axis=1)):
            raise InputError(f"a game of the dataset has a list, {name}, of the wrong length")
        steps = np.full(played.shape, padding, dtype)
        steps[played] = values
        return steps

    sides = [padded(name, np.uint64).reshape(-1) for name in ("player", "opponent")]
    observations = observations_of(as_boards(np.column_stack(sides)), 8)
    observations = observations.reshape(*played.shape, 3, 8, 8)
    legal_tokens = observations[:, :, 2].reshape(*played.shape, 64)[:, :, SQUARE_OF_TOKEN]
    legal_tokens[:, :, 0] = 0
    return games._replace(
        observations=observations,
        black_to_move=padded("black_to_move", np.bool_),
        legal_tokens=legal_tokens,
        ply_scores=padded("value", np.float32, np.nan),
    )
