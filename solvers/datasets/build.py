"""Build or resume a dataset.

Workers play games and label rows. This process chooses the rows, in the order of the games, and
writes every file, so the result depends on neither the workers nor their disks.
"""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from othello_env._runtime.executors import Pool, open_pool
from othello_env._runtime.progress import Note, ignore
from othello_env._runtime.runs import Run, open_run
from othello_env.errors import InputError
from solvers.datasets.plan import Plan
from solvers.datasets.selection import Candidates, Selector, splits_of
from solvers.datasets.sources import PATIENCE, read_blocks, rows_from_files, rows_from_play
from solvers.datasets.store import DATASET, SPLITS, Store, row_kind

# Short tasks keep threads evenly busy, but each call of the solver sets up its tables afresh.
# A scheduler wants still fewer and longer ones.
_TASK_SECONDS, _CLUSTER_TASK_SECONDS = 0.4, 2.0
_MAX_TASK_ROWS = 8192
_SCORING = "final disc margin with perfect play; empty squares go to the winner"


def make_dataset(
    folder: str | PathLike[str],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    skip_bad: bool = False,
    encoding: str | None = None,
    progress: Callable[[int, int | None], None] = ignore,
    note: Note = ignore,
    **settings: Any,
) -> dict[str, Any]:
    """Write a dataset as `othello dataset` does, and return its summary. The same call resumes it.

    The settings are the command's options, such as `positions`, `games`, `size` and `depth`.
    `empties` is a pair, `--exact` is `exact_at`, and `--source` is either `agent`, a spec, or
    `files`, one path or several. `progress` is called with the rows done and the rows wanted,
    which is None for "all", and `note` with what a user should know.

    >>> make_dataset("data", positions=30, empties=(2, 4), size=6)["by_empties"]
    {2: 10, 3: 10, 4: 10}
    """
    began, plan = time.perf_counter(), Plan.checked(settings)
    with ExitStack() as stack:
        pool = stack.enter_context(open_pool(workers, cluster, plan.fingerprints))
        run = stack.enter_context(_open_run(Path(folder), plan, note))
        store = stack.enter_context(_writing(run, plan))
        selector, counts = Selector(plan.count), _Counts()
        last_row = _read_back(run, store, selector, counts)
        resumed = store.count()
        if store.complete and run.changed:
            stale = f"{run.changed} changed after {folder} was made; its rows are from before."
            logging.getLogger("othello").warning(stale)
        if not store.complete:
            run.require_unchanged()
            if resumed:
                note(f"Resuming after {resumed:,} {plan.kind}.")
            if plan.files:
                blocks = stack.enter_context(closing(read_blocks(plan, skip_bad, encoding, note)))
                chosen = rows_from_files(row_kind(plan), selector, last_row, blocks, note)
            else:
                first_game = 0 if last_row is None else int(last_row["game"]) + 1
                chosen = rows_from_play(row_kind(plan), selector, first_game, pool)
            with closing(chosen):
                _label_and_store(chosen, plan, store, pool, counts, progress)
    if store.count() < (plan.count or 0):
        cause = "the files hold no more" if plan.files else f"{PATIENCE:,} games gave nothing new"
        note(
            f"The source supplied only {store.count():,} distinct {plan.kind} of the "
            f"{plan.count:,} asked for: {cause}."
        )
    return counts.summary(store) | {"resumed": resumed, "seconds": time.perf_counter() - began}


class _Counts:
    """What the stored rows hold."""

    def __init__(self) -> None:
        self._scores: Counter[int] = Counter()
        self._levels: Counter[int] = Counter()  # empties of positions, or lengths of games
        self._estimated = 0

    def add(self, table: Any) -> None:
        level = "empties" if "empties" in table.column_names else "length"
        for counts, name in ((self._scores, "score"), (self._levels, level)):
            found = pc.value_counts(table[name].drop_null())
            counts.update({pair["values"]: pair["counts"] for pair in found.to_pylist()})
        if "estimate" in table.column_names:
            self._estimated += len(table) - table["estimate"].null_count

    def summary(self, store: Store) -> dict[str, Any]:
        scores, counts = np.array(list(self._scores)), np.array(list(self._scores.values()))
        mean = deviation = None
        if scores.size:
            mean = float(np.average(scores, weights=counts))
            deviation = math.sqrt(np.average((scores - mean) ** 2, weights=counts))
        by_level = "by_length" if store.kind == "games" else "by_empties"
        return {
            "folder": str(store.folder),
            store.kind: store.count(),
            "size": store.plan.size,
            "estimated": self._estimated,
            "requested": store.plan.count or "all",
            "splits": {split: store.count([split]) for split in SPLITS},
            "shards": len(store.shards),
            by_level: dict(sorted(self._levels.items())),
            "scores": {
                "mean": mean,
                "deviation": deviation,
                "wins": int(counts[scores > 0].sum()),
                "draws": self._scores[0],
                "losses": int(counts[scores < 0].sum()),
                "counts": dict(sorted(self._scores.items())),
            },
        }


def _open_run(folder: Path, plan: Plan, note: Note) -> AbstractContextManager[Run]:
    for file in plan.files:
        if folder.resolve().is_relative_to(Path(file).resolve()):
            raise InputError(f"{folder} lies within its source, {file}; name a folder outside it")
    parameters, fingerprints = plan.parameters(), plan.fingerprints()
    return open_run(
        folder, DATASET, parameters, Plan, fingerprints=fingerprints, allow_changed=True, note=note
    )


@contextmanager
def _writing(run: Run, plan: Plan) -> Iterator[Store]:
    if run.is_new:
        names = [Path(file).name for file in plan.files]
        run.save(scoring=_SCORING, source_names=names, rows=0, complete=False, shards=[])
    store = Store(run.folder, run.manifest)
    try:
        yield store
    except BaseException:
        # A failing or hung agent, or a bad file must not bind the folder to its parameters.
        if not store.shards:
            store.truncate(0)
            for split in SPLITS:
                with suppress(OSError):
                    (run.folder / split).rmdir()
            (run.folder / DATASET.manifest).unlink()
        raise
    finally:
        if store.unlisted:
            with suppress(OSError):  # the error that stopped the run is the one to report
                store.save()


def _read_back(run: Run, store: Store, selector: Selector, counts: _Counts) -> Any:
    """Add the intact shards to the selector and the counts. Returns their last row, or None."""
    last_row, intact = None, 0
    for shard in store.shards:
        try:
            table = pa.concat_tables([store.read(intact, split) for split in shard])
        except InputError as error:
            run.require_unchanged()
            run.note(f"{error}; making that shard and the later ones again.")
            break
        stored = store.rows.recover(table)
        selector.select(stored)
        counts.add(table)
        last_row = stored[stored["game"].argmax()]
        intact += 1
    store.truncate(intact)
    return last_row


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
    chosen: Iterable[Candidates],
    plan: Plan,
    store: Store,
    pool: Pool,
    counts: _Counts,
    progress: Callable[[int, int | None], None],
) -> None:
    seconds = _CLUSTER_TASK_SECONDS if pool.remote else _TASK_SECONDS
    step = min(_MAX_TASK_ROWS, math.ceil(seconds / plan.seconds_per_row))
    awaited: deque[Any] = deque()  # for each shard in flight, its rows' splits

    def tasks() -> Iterator[Candidates]:
        for shard in _in_shards(chosen, plan.rows_per_shard):
            awaited.append(splits_of(shard["family"], plan.seed, plan.validation, plan.test))
            yield from np.array_split(shard, math.ceil(len(shard) / step))

    parts: list[Any] = []
    labelled = stored = store.count()
    progress(labelled, plan.count)
    with closing(pool.map(store.rows.label, tasks())) as results:
        for part in results:
            parts.append(part)
            labelled += len(part)
            if labelled - stored == len(awaited[0]):
                table = pa.concat_tables(parts)
                store.append(table, awaited.popleft())
                counts.add(table)
                parts, stored = [], labelled
            progress(labelled, plan.count)
    if not store.shards:
        within = " with {}-{} empties".format(*plan.empties_range) if plan.positions else ""
        raise InputError(f"the source has no {plan.kind}{within} to store")
    store.complete = True
    store.save()
