"""Check a stored dataset against its manifest, its promises and the solver."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from othello_env._runtime.executors import Pool, open_pool
from othello_env._runtime.progress import Note, ignore
from othello_env.errors import InputError, require_int
from solvers.datasets.plan import ESTIMATES
from solvers.datasets.selection import Selector
from solvers.datasets.store import Store

_TASK_ROWS = 8


def verify_dataset(
    folder: Path | str,
    sample: int = 200,
    *,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    note: Note = ignore,
) -> dict[str, Any]:
    """Check every file, and label `sample` rows again. `problems` is empty if all is well."""
    store = Store.open(Path(folder))
    total = store.count()
    sample = min(require_int("sample", sample, 0), total)
    rng = np.random.default_rng(require_int("seed", seed, 0))
    picks = np.sort(rng.choice(total, sample, replace=False))
    problems = [f"{stray} is not in the manifest" for stray in store.strays()]
    if not store.complete:
        problems.append("the dataset is unfinished; the command that began it resumes it")

    rows, selector = store.rows, Selector(total)
    ours = store.plan.fingerprints().get(ESTIMATES)
    can_estimate = ours == store.manifest.get("fingerprints", {}).get(ESTIMATES)
    if not can_estimate:
        note("Other pattern weights or another release made the estimates, so none is checked.")
    first_row = relabelled = 0
    last_game = -1
    with open_pool(workers, cluster, store.plan.fingerprints) as pool:
        for number, shard in enumerate(store.shards):
            games = np.empty(0, np.int64)
            for split, entry in shard.items():
                path, end = store.path(number, split), first_row + entry["rows"]
                picked = picks[slice(*np.searchsorted(picks, [first_row, end]))] - first_row
                first_row = end
                try:
                    table = store.read(number, split)
                    stored = rows.recover(table)
                    if not can_estimate:
                        picked = picked[~rows.is_estimated(stored[picked])]
                    problems += _wrong_labels(store, table, picked, pool, path)
                except InputError as error:
                    problems.append(str(error) if str(path) in str(error) else f"{path}: {error}")
                    continue
                relabelled += len(picked)
                if repeats := len(stored) - len(selector.select(stored)):
                    problems.append(f"{path}: {repeats} rows repeat others, allowing for symmetry")
                own = stored["game"]
                if np.isin(own, games).any() or (own <= last_game).any():
                    problems.append(f"{path}: a game also has rows in another split or shard")
                games = np.union1d(games, own)
            last_game = int(games.max(initial=last_game))
    return {
        "folder": str(store.folder),
        "ok": not problems,
        "files": len(store.files()),
        "rows": total,
        "solved_again": relabelled,
        "problems": problems,
    }


def _wrong_labels(store: Store, table: Any, picked: Any, pool: Pool, path: Path) -> Iterator[str]:
    if not len(picked):
        return
    rows, stored = store.rows, table.take(picked)
    tasks = np.array_split(rows.recover(stored), math.ceil(len(picked) / _TASK_ROWS))
    fresh = pa.concat_tables(list(pool.map(rows.label, tasks)))
    if not fresh.equals(stored):
        for row, found, right in zip(picked, stored.to_pylist(), fresh.to_pylist(), strict=True):
            # As text, the NaN of an illegal move equals itself.
            if columns := [name for name in right if repr(found[name]) != repr(right[name])]:
                yield f"{path}, row {row}: wrong {', '.join(columns)}"
