"""Reading a stored dataset: as a stream of batches, or by index."""

import ctypes
import multiprocessing.context
from collections.abc import Iterator, Sequence
from functools import partial
from multiprocessing.sharedctypes import RawArray
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env._runtime.passes import Pass
from othello_env.errors import InputError, require_choice, require_int
from othello_env.formats.records import Record
from othello_env.game.squares import ILLEGAL_SCORE, require_same_size, require_size
from solvers.datasets.positions import Batch, PositionRows
from solvers.datasets.sequences import GameBatch, GameRows
from solvers.datasets.store import SPLITS, Store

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

    >>> from solvers import make_dataset
    >>> _ = make_dataset("positions", positions=20, empties=(2, 4))
    >>> [batch.targets.shape for batch in load_dataset("positions", "all", batch_size=16)]
    [(16, 65), (4, 65)]
    """
    store, splits = _open(folder, split, unfinished, size, "positions")
    return _stream(store, splits, batch_size, shuffle, augment, seed, drop_last)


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
    """One pass over a dataset of whole games. The arguments are those of `load_dataset`.

    >>> from solvers import make_dataset
    >>> _ = make_dataset("games", games=5, plies=True)
    >>> next(load_games("games", "all")).flips.shape
    (5, 61, 8, 8)
    """
    store, splits = _open(folder, split, unfinished, size, "games")
    return _stream(store, splits, batch_size, shuffle, False, seed, drop_last)


def open_dataset(
    folder: str | PathLike[str],
    split: str = "train",
    *,
    unfinished: bool = False,
    size: int | None = None,
) -> "Dataset":
    """The positions or games of a split, or of "all", with a length and indexing.

    Any `DataLoader` takes the result. The other arguments are those of `load_dataset`.

    >>> from solvers import make_dataset
    >>> _ = make_dataset("tokens", games=5)
    >>> data = open_dataset("tokens", "all")
    >>> len(data), data[-1]["tokens"].shape, data[:2]["tokens"].dtype.name
    (5, (60,), 'int64')
    """
    return Dataset(*_open(folder, split, unfinished, size))


class Dataset:
    """What `open_dataset` gives. An index gives a dict of one row's arrays; a slice, of several.

    The keys are the fields of `Batch` or `GameBatch`, without `boards`. `actions` is added: a
    position's first best action, or a game's squares padded with -1. Positions also have `exact`.
    Rows are held compactly, in memory that a `DataLoader`'s workers share, and decoded on demand.
    """

    def __init__(self, store: Store, splits: Sequence[str]) -> None:
        self._store, self._splits, self._count = store, splits, store.count(splits)
        self._dtype = np.dtype(np.uint8)
        self._memory: Any = b""
        filled = 0
        for file in store.files(splits):
            rows = store.rows.unpack(store.read(*file))
            if not filled:
                self._dtype = rows.dtype
                self._memory = RawArray(ctypes.c_uint8, self._count * rows.itemsize)
            self._rows[filled : filled + len(rows)] = rows
            filled += len(rows)

    @property
    def _rows(self) -> NDArray[Any]:
        return np.frombuffer(self._memory, self._dtype)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> dict[str, Any]:
        if isinstance(index, slice):
            return self._store.rows.items(self._rows[index])
        if np.ndim(index) == 0:
            return self.__getitems__([index])[0]
        return self._store.rows.items(self._rows[np.asarray(index)])

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        """A `DataLoader` asks for a batch's rows here, so that they are decoded together."""
        fields = self[indices]
        return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]

    def __reduce__(self) -> Any:
        # Shared memory can be handed only to a process that is starting. Other copies read again.
        if multiprocessing.context.get_spawning_popen() is None:
            return Dataset, (self._store, self._splits)
        return object.__new__, (Dataset,), vars(self)


def records_of(folder: Path, split: str) -> Iterator[Record]:
    """A dataset's rows as a file's records: games, or positions with any exact scores."""
    kind = Store.open(folder).rows
    if isinstance(kind, GameRows):
        blocks = (kind.games_of(batch.tokens) for batch in load_games(folder, split))
        games = (block.game(row) for block in blocks for row in range(len(block)))
        for number, game in enumerate(games, 1):
            yield Record(game.final, game, place=f"{folder}, game {number}")
        return
    for batch in load_dataset(folder, split):
        for position, row in zip(batch.positions, batch.move_scores.tolist(), strict=True):
            scores = {action: score for action, score in enumerate(row) if score != ILLEGAL_SCORE}
            best = max(scores.values(), default=None)
            yield Record(position, None, best, scores, place=str(folder))


def _open(
    folder: str | PathLike[str], split: str, unfinished: bool, size: int | None, kind: str = ""
) -> tuple[Store, Sequence[str]]:
    require_choice("split", split, [*SPLITS, "all"])
    store = Store.open(Path(folder))
    if kind and store.kind != kind:
        loader = "load_games" if store.kind == "games" else "load_dataset"
        raise InputError(f"{folder} holds {store.kind}, not {kind}; {loader} reads it")
    if size is not None:
        require_same_size(f"the dataset {folder}", store.plan.size, "this run", require_size(size))
    if not (store.complete or unfinished):
        raise InputError(f"{folder} is unfinished; the command that began it resumes it")
    return store, SPLITS if split == "all" else [split]


def _stream(
    store: Store,
    splits: Sequence[str],
    batch_size: int,
    shuffle: bool,
    augment: bool,
    seed: int | None,
    drop_last: bool,
) -> Iterator[Any]:
    require_int("batch_size", batch_size, 1)
    # The seed is drawn now, so that a copy of the pass gives the same batches.
    entropy = np.random.SeedSequence(None if seed is None else require_int("seed", seed, 0))
    return Pass(partial(_batches, store, splits, batch_size, shuffle, augment, entropy, drop_last))


def _batches(
    store: Store,
    splits: Sequence[str],
    batch_size: int,
    shuffle: bool,
    augment: bool,
    seed: np.random.SeedSequence,
    drop_last: bool,
) -> Iterator[Batch | GameBatch]:
    rng, kind, files = np.random.default_rng(seed), store.rows, store.files(splits)
    if shuffle:
        files = [files[index] for index in rng.permutation(len(files))]
    parts, count, unmixed_bytes = [], 0, 0
    for number, file in enumerate(files, 1):
        parts.append(store.read(*file))
        count += len(parts[-1])
        unmixed_bytes += parts[-1].nbytes
        is_last = number == len(files)
        if not is_last and (count < batch_size or (shuffle and unmixed_bytes < SHUFFLE_BYTES)):
            continue
        held = pa.concat_tables(parts)
        if shuffle:
            held = held.take(rng.permutation(count))
        end = count if is_last and not drop_last else count - count % batch_size
        for start in range(0, end, batch_size):
            rows = kind.unpack(held.slice(start, batch_size))
            if isinstance(kind, PositionRows) and augment:
                yield kind.batch(rows, rng)
            else:
                yield kind.batch(rows)
        parts, count, unmixed_bytes = [held.slice(end)], count - end, 0
