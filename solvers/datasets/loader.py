"""Stream a stored dataset as NumPy batches."""

from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from othello_env._runtime.passes import Pass
from othello_env.envs.symmetries import transform_boards, transform_masks
from othello_env.errors import InputError, require_choice, require_int
from othello_env.formats.records import Record
from othello_env.game.boards import as_boards, observations_of
from othello_env.game.squares import ILLEGAL_SCORE, require_same_size, require_size
from othello_env.game.symmetry import SYMMETRIES
from solvers.datasets.batches import Batch as Batch
from solvers.datasets.batches import EstimatedBatch, EstimatedGameBatch
from solvers.datasets.batches import GameBatch as GameBatch
from solvers.datasets.columns import array_of
from solvers.datasets.positions import labels_of, positions_of
from solvers.datasets.sequences import games_of, tokens_of
from solvers.datasets.store import SPLITS, Store
from solvers.datasets.vocabularies import Vocabulary

# Shuffling mixes the rows of randomly drawn files, about this many bytes of them at a time.
SHUFFLE_BYTES = 32 * 2**20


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
    size: int | None = None,
) -> Iterator[Batch]:
    """One pass over the positions of a split, or of "all", holding a few files at a time.

    `augment` shows each position under a random one of the eight symmetries. `unfinished` allows
    a dataset that is still being built. A file that fails its checksum raises `InputError`, and
    so does a dataset for another board than `size`, if that is given.
    """
    store, splits = _open(folder, "positions", split, unfinished, size)
    rows = require_int("batch_size", batch_size, 1)
    return Pass(partial(_positions, store, splits, rows, _seed(seed), shuffle, augment, drop_last))


def _positions(
    store: Store,
    splits: Sequence[str],
    rows: int,
    seed: np.random.SeedSequence,
    shuffle: bool,
    augment: bool,
    drop_last: bool,
) -> Iterator[Batch]:
    rng = np.random.default_rng(seed)
    for table in _batches(store, splits, rows, rng if shuffle else None, drop_last):
        yield _position_batch(table, store.size, rng if augment else None)


def load_games(
    folder: str | PathLike[str],
    split: str = "train",
    batch_size: int = 256,
    *,
    shuffle: bool = False,
    seed: int | None = None,
    drop_last: bool = False,
    unfinished: bool = False,
    size: int | None = None,
) -> Iterator[GameBatch]:
    """One pass over a dataset of whole games. The arguments are those of `load_dataset`."""
    store, splits = _open(folder, "games", split, unfinished, size)
    rows = require_int("batch_size", batch_size, 1)
    rng = np.random.default_rng(_seed(seed)) if shuffle else None
    return map(
        partial(_game_batch, store.vocabulary), _batches(store, splits, rows, rng, drop_last)
    )


def records_of(folder: Path, split: str) -> Iterator[Record]:
    """A dataset's rows as a file's records: games, or positions with any exact scores."""
    store = Store.open(folder)
    if store.kind == "games":
        batches = (games_of(batch.tokens, store.vocabulary) for batch in load_games(folder, split))
        for number, game in enumerate((b.game(i) for b in batches for i in range(len(b))), 1):
            yield Record(game.final, game, place=f"{folder}, game {number}")
        return
    for batch in load_dataset(folder, split):
        for position, row in zip(batch.positions, batch.move_scores.tolist(), strict=True):
            scores = {action: score for action, score in enumerate(row) if score != ILLEGAL_SCORE}
            yield Record(
                position, None, max(scores.values(), default=None), scores, place=str(folder)
            )


def _open(
    folder: str | PathLike[str], kind: str, split: str, unfinished: bool, size: int | None
) -> tuple[Store, Sequence[str]]:
    require_choice("split", split, [*SPLITS, "all"])
    store = Store.open(Path(folder))
    if store.kind != kind:
        loader = "load_games" if store.kind == "games" else "load_dataset"
        raise InputError(f"{folder} holds {store.kind}, not {kind}; {loader} reads it")
    if size is not None:
        require_same_size(f"the dataset {folder}", store.size, "this run", require_size(size))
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


def _position_batch(table: Any, size: int, rng: np.random.Generator | None) -> Batch:
    boards = as_boards(positions_of(table, size), size)
    scores, move_scores, estimates = labels_of(table, size)
    if rng is not None:
        symmetries = rng.integers(SYMMETRIES, size=len(boards))
        boards = transform_boards(boards, symmetries, size)
        move_scores = transform_masks(move_scores, symmetries)
        estimates = None if estimates is None else transform_masks(estimates, symmetries)
    legal, best = move_scores != ILLEGAL_SCORE, scores.astype(np.float32)
    is_best = legal & (move_scores == scores[:, None])
    if estimates is not None:
        best = np.where(scores == ILLEGAL_SCORE, np.fmax.reduce(estimates, axis=1), best)
        legal, is_best = legal | ~np.isnan(estimates), is_best | (estimates == best[:, None])
    optimal = is_best.astype(np.float32)
    ties = optimal.sum(axis=1, keepdims=True)
    if not ties.all():
        raise InputError("a row of the dataset has a score that none of its moves has")
    batch = Batch(
        observations=observations_of(boards, size),
        masks=legal.view(np.int8),
        values=best / np.float32(size * size),
        targets=optimal / ties,
        scores=scores,
        move_scores=move_scores,
        boards=boards,
        black_to_move=array_of(table, "black_to_move"),
        empties=array_of(table, "empties"),
    )
    fields: list[Any] = [*batch, estimates]
    return batch if estimates is None else EstimatedBatch(*fields)


def _game_batch(words: Vocabulary, table: Any) -> GameBatch:
    lengths, size = array_of(table, "length"), words.size
    scores = array_of(table, "score", nullable=True).astype(np.float32)
    games = GameBatch(tokens_of(table, words), lengths, scores)
    if "player" not in table.column_names:
        return games
    played = np.arange(words.longest + 1) <= lengths[:, None]

    def padded(name: str, dtype: Any, padding: float = 0) -> Any:
        values = array_of(table, name, nullable=dtype is np.float32)
        counts = np.diff(table[name].combine_chunks().offsets)
        if not np.array_equal(counts, played.sum(axis=1)):
            raise InputError(f"a game of the dataset has a list, {name}, of the wrong length")
        steps = np.full(played.shape, padding, dtype)
        steps[played] = values
        return steps

    sides = [padded(name, np.uint64).reshape(-1) for name in ("player", "opponent")]
    observations = observations_of(as_boards(np.column_stack(sides), size), size)
    observations = observations.reshape(*played.shape, 3, size, size)
    legal_tokens = observations[:, :, 2].reshape(*played.shape, -1)[:, :, words.square_of]
    legal_tokens[:, :, 0] = 0
    games = games._replace(
        observations=observations,
        black_to_move=padded("black_to_move", np.bool_),
        legal_tokens=legal_tokens,
        ply_scores=padded("value", np.float32, np.nan),
    )
    if "estimate" not in table.column_names:
        return games
    fields: list[Any] = [*games, padded("estimate", np.float32, np.nan)]
    return EstimatedGameBatch(*fields)
