"""Build or resume a dataset.

Workers play games and label rows. This process chooses the rows, in the order of the games, and
writes every file, so the result depends on neither the workers nor their disks.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from othello_env.errors import InputError, RunError
from othello_env.storage import exclusive_folder, require_same_parameters
from solvers.datasets.executors import Pool, open_pool
from solvers.datasets.plan import Plan
from solvers.datasets.selection import Candidates, Selector, splits_of
from solvers.datasets.sources import PATIENCE, rows_from_files, rows_from_play
from solvers.datasets.store import MANIFEST, Store
from solvers.datasets.summary import Tally

# Short tasks keep threads evenly busy, but each call of the solver sets up its tables afresh.
# A scheduler wants still fewer and longer ones.
_TASK_SECONDS, _CLUSTER_TASK_SECONDS = 0.4, 2.0
_MAX_TASK_ROWS = 8192


def build_dataset(
    folder: Path | str,
    plan: Plan,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    skip_bad: bool = False,
    progress: Callable[[int, int], None] = lambda stored_before, labelled: None,
    note: Callable[[str], None] = lambda message: None,
) -> dict[str, Any]:
    """Fill `folder` according to `plan`, going on from any earlier run, and return a summary.

    `progress` hears how many rows earlier runs left and how many this one has labelled; `note`
    hears what a user should know, such as a source that ran dry.
    """
    began = time.perf_counter()
    parameters = plan.parameters()
    with open_pool(workers, cluster) as pool, _writing(Path(folder), plan, parameters) as store:
        selector, tally = Selector(plan.count), Tally()
        first_game = _take_stock(store, selector, tally, note)
        resumed = store.count()
        if not store.complete:
            if resumed:
                note(f"Resuming after {resumed:,} {plan.kind}.")
            if plan.files:
                chosen = rows_from_files(
                    plan, store.row_kind(), selector, first_game, skip_bad, note
                )
            else:
                chosen = rows_from_play(plan, store.row_kind(), selector, first_game, pool)
            with closing(chosen):
                shards = _in_shards(chosen, plan.rows_a_shard)
                _label_and_store(shards, plan, store, pool, tally, lambda n: progress(resumed, n))
            if not store.shards:
                low, high = plan.empties
                sought = "games" if plan.kind == "games" else f"positions with {low}-{high} empties"
                raise InputError(f"the source has no {sought} to store")
            store.complete = True
            with _explaining_a_full_disk(store):
                store.save()
    if store.count() < (plan.count or 0):
        cause = "the files hold no more" if plan.files else f"{PATIENCE:,} games gave nothing new"
        note(
            f"The source supplied only {store.count():,} distinct {plan.kind} of the "
            f"{plan.count:,} asked for: {cause}."
        )
    return tally.summary(store) | {"resumed": resumed, "seconds": time.perf_counter() - began}


@contextmanager
def _writing(folder: Path, plan: Plan, parameters: dict[str, Any]) -> Iterator[Store]:
    with exclusive_folder(folder, MANIFEST):
        if (folder / MANIFEST).exists():
            store = Store.open(folder)
            require_same_parameters(folder, store.parameters, parameters)
        else:
            store = Store(folder, parameters, [file.name for file in plan.files])
            with _explaining_a_full_disk(store):
                store.save()
        try:
            yield store
        except Exception:
            # A misspelt agent or a bad file must not bind the folder to its parameters.
            if not store.shards:
                store.truncate(0)
                for split in folder.iterdir():
                    if split.is_dir() and not any(split.iterdir()):
                        split.rmdir()
                (folder / MANIFEST).unlink()
            raise


@contextmanager
def _explaining_a_full_disk(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot write to {store.folder}: {error.strerror or error}. "
            "Finished shards are safe, and the same command resumes after them."
        ) from None


def _take_stock(store: Store, selector: Selector, tally: Tally, note: Callable[[str], None]) -> int:
    """Bring the selector and the tally up to the sound shards. Returns the next game's number."""
    next_game = sound = 0
    for shard in store.shards:
        try:
            table = pa.concat_tables([store.read(sound, split) for split in shard])
        except InputError as error:
            note(f"{error}; making that shard and the later ones again.")
            break
        stored = store.row_kind().recover(table)
        selector.select(stored)
        tally.add(table)
        next_game, sound = int(stored["game"].max()) + 1, sound + 1
    store.truncate(sound)
    return next_game


def _in_shards(chosen: Iterable[Candidates], size: int) -> Iterator[Candidates]:
    """Regroup rows into shards of `size`, each run on to the end of its last game."""
    held: list[Candidates] = []
    count = 0
    for rows in chosen:
        while count + len(rows) >= size:
            end = int(np.searchsorted(rows["game"], rows["game"][size - count - 1], "right"))
            yield np.concatenate([*held, rows[:end]])
            held, count, rows = [], 0, rows[end:]
        if len(rows):
            held.append(rows)
            count += len(rows)
    if held:
        yield np.concatenate(held)


def _label_and_store(
    shards: Iterable[Candidates],
    plan: Plan,
    store: Store,
    pool: Pool,
    tally: Tally,
    progress: Callable[[int], None],
) -> None:
    seconds = _CLUSTER_TASK_SECONDS if pool.remote else _TASK_SECONDS
    step = min(_MAX_TASK_ROWS, math.ceil(seconds / plan.seconds_a_row))
    awaited: deque[Any] = deque()  # for each shard in flight, its rows' splits

    def tasks() -> Iterator[Candidates]:
        for shard in shards:
            awaited.append(splits_of(shard["family"], plan.seed, plan.validation, plan.test))
            yield from np.array_split(shard, math.ceil(len(shard) / step))

    parts: list[Any] = []
    labelled = stored = 0
    progress(0)
    with closing(pool.map(store.row_kind().label, tasks())) as results:
        for part in results:
            parts.append(part)
            labelled += len(part)
            if labelled - stored == len(awaited[0]):
                table = pa.concat_tables(parts)
                with _explaining_a_full_disk(store):
                    store.append(table, awaited.popleft())
                tally.add(table)
                parts, stored = [], labelled
            progress(labelled)
