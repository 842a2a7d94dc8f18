"""Build or resume a dataset.

Workers play games and label rows. This process chooses the rows, in the order of the games, and
writes every file, so the result depends on neither the workers nor their disks.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from othello_env._runtime.executors import Pool, open_pool
from othello_env._runtime.progress import Note, ignore
from othello_env._runtime.runs import exclusive_folder
from othello_env.errors import InputError, excerpt
from othello_env.game.squares import require_same_size
from solvers.datasets.plan import LATER_PARAMETERS, Plan
from solvers.datasets.selection import Candidates, Selector, splits_of
from solvers.datasets.sources import PATIENCE, rows_from_files, rows_from_play
from solvers.datasets.store import DATASET, MANIFEST, SPLITS, Store
from solvers.datasets.summary import RowCounts
from solvers.datasets.vocabularies import OTHELLO_GPT

# Short tasks keep threads evenly busy, but each call of the solver sets up its tables afresh.
# A scheduler wants still fewer and longer ones.
_TASK_SECONDS, _CLUSTER_TASK_SECONDS = 0.4, 2.0
_MAX_TASK_ROWS = 8192


def make_dataset(
    folder: str | PathLike[str],
    *,
    positions: int | str | None = None,
    games: int | str | None = None,
    empties: tuple[int, int] = Plan.empties,
    agent: str | None = None,
    files: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    per_game: int | None = None,
    plies: bool = False,
    solve_at: int = 0,
    explore: float = Plan.explore,
    opening_plies: int = Plan.opening_plies,
    validation: float = Plan.validation,
    test: float = Plan.test,
    shard_size: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    skip_bad: bool = False,
    progress: Callable[[int, int | None], None] = ignore,
    note: Note = ignore,
    size: int = 8,
    depth: int | None = None,
    exact_at: int | None = None,
    tokens: str = OTHELLO_GPT,
) -> dict[str, Any]:
    """Write a dataset as `othello dataset` does, and return its summary. The same call resumes it.

    Args:
        positions: How many positions to label, each legal move with its score.
        games: In its place, how many whole games to store. With `files`, either may be "all".
        empties: The fewest and the most empty squares of a position; on 4x4, by default, any.
        agent: The spec of the agent that plays the games, in place of the built-in player.
        files: A file of games or positions, or several, to read in place of playing.
        progress: Hears the rows done and the rows wanted, which is None for "all".
        note: Hears what a user should know, such as a source that ran dry.
        depth: Of the search whose estimates label the positions that are not solved.
        exact_at: With `depth`, the most empties of one that is; by default `depth + 8`, in 12-30.

    The others are the command's options of the same names.
    """
    if not (isinstance(empties, tuple | list) and len(empties) == 2):
        raise InputError(f"empties must be a pair such as (10, 14), not {excerpt(empties)}")
    if not isinstance(agent, str | None):
        raise InputError(f"agent must be a spec such as 'search:depth=4', not {excerpt(agent)}")
    if empties is Plan.empties and size == 4:
        empties = (1, 12)
    if size == 4 and games is not None and depth is not None and solve_at == 0:
        solve_at = 12  # 4x4 has no evaluator
    plan = Plan(
        positions=_plain(positions),
        games=_plain(games),
        empties=(_plain(empties[0]), _plain(empties[1])),
        per_game=_plain(per_game),
        plies=bool(plies),
        solve_at=_plain(solve_at),
        source=agent,
        files=tuple(map(Path, [files] if isinstance(files, str | PathLike) else files)),
        explore=_plain(explore),
        opening_plies=_plain(opening_plies),
        validation=_plain(validation),
        test=_plain(test),
        seed=_plain(seed),
        shard_size=_plain(shard_size),
        size=_plain(size),
        depth=_plain(depth),
        exact_at=_plain(exact_at),
        tokens=tokens,
    )
    return build_dataset(
        Path(folder),
        plan,
        workers=workers,
        cluster=cluster,
        skip_bad=skip_bad,
        progress=progress,
        note=note,
    )


def _plain(value: Any) -> Any:
    """A NumPy scalar as Python's own, which the manifest can hold."""
    return value.item() if isinstance(value, np.generic) else value


def build_dataset(
    folder: Path,
    plan: Plan,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    skip_bad: bool = False,
    progress: Callable[[int, int | None], None] = ignore,
    note: Note = ignore,
) -> dict[str, Any]:
    """Fill `folder` according to `plan`, going on from any earlier run. See `make_dataset`."""
    began = time.perf_counter()
    with open_pool(workers, cluster) as pool, _writing(folder, plan, note) as store:
        selector, counts = Selector(plan.count), RowCounts()
        first_game = _take_stock(store, selector, counts, note)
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
                _label_and_store(
                    shards, plan, store, pool, counts, lambda done: progress(done, plan.count)
                )
            if not store.shards:
                low, high = plan.empties
                sought = "games" if plan.kind == "games" else f"positions with {low}-{high} empties"
                raise InputError(f"the source has no {sought} to store")
            store.complete = True
            store.save()
    if store.count() < (plan.count or 0):
        cause = "the files hold no more" if plan.files else f"{PATIENCE:,} games gave nothing new"
        note(
            f"The source supplied only {store.count():,} distinct {plan.kind} of the "
            f"{plan.count:,} asked for: {cause}."
        )
    return counts.summary(store) | {"resumed": resumed, "seconds": time.perf_counter() - began}


@contextmanager
def _writing(folder: Path, plan: Plan, note: Note) -> Iterator[Store]:
    parameters, prints = plan.parameters(), plan.fingerprints()
    with exclusive_folder(folder, MANIFEST):
        if (folder / MANIFEST).exists():
            store = Store.open(folder)
            require_same_size(str(folder), store.size, "this run", plan.size)
            if (estimator := store.row_kind().estimator) and not estimator.is_available(store.size):
                raise InputError(
                    f"the pattern weights or the search behind the estimates in {folder} have "
                    "changed. Put the first ones back to resume it, or choose another folder."
                )
            DATASET.reopen(
                folder, LATER_PARAMETERS | parameters, Plan, fingerprints=prints, note=note
            )
        else:
            store = Store(
                folder, parameters, [file.name for file in plan.files], fingerprints=prints
            )
            store.save()
        try:
            yield store
        except BaseException:
            # A failing or hung agent, or a bad file must not bind the folder to its parameters.
            if not store.shards:
                store.truncate(0)
                for split in (folder / name for name in SPLITS):
                    if split.is_dir() and not any(split.iterdir()):
                        split.rmdir()
                (folder / MANIFEST).unlink()
            raise
        finally:
            if store.unlisted:
                with suppress(OSError):  # the error that stopped the run is the one to report
                    store.save()


def _take_stock(store: Store, selector: Selector, counts: RowCounts, note: Note) -> int:
    """Bring the selector and the counts up to the sound shards. Returns the next game's number."""
    next_game = sound = 0
    for shard in store.shards:
        try:
            table = pa.concat_tables([store.read(sound, split) for split in shard])
        except InputError as error:
            note(f"{error}; making that shard and the later ones again.")
            break
        stored = store.row_kind().recover(table)
        selector.select(stored)
        counts.add(table)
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
    counts: RowCounts,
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
    labelled = stored = store.count()
    progress(labelled)
    with closing(pool.map(store.row_kind().label, tasks())) as results:
        for part in results:
            parts.append(part)
            labelled += len(part)
            if labelled - stored == len(awaited[0]):
                table = pa.concat_tables(parts)
                store.append(table, awaited.popleft())
                counts.add(table)
                parts, stored = [], labelled
            progress(labelled)
