"""A dataset on disk: the manifest, and shards of one Parquet file for each split.

A shard exists once the manifest lists it, and both are written atomically, so a run may be cut
off at any moment.
"""

import hashlib
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypeAlias, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Meta
from numpy.typing import NDArray

from othello_env._runtime.files import atomic_path, checked
from othello_env._runtime.runs import Fingerprints, FolderFormat
from othello_env.errors import InputError
from solvers.datasets.columns import column
from solvers.datasets.plan import MAX_SHARD_SIZE, Plan
from solvers.datasets.positions import PositionRows
from solvers.datasets.sequences import GameRows

_REMEDY = "Restore it from a copy, or build the dataset again in a new folder."
DATASET = FolderFormat("manifest.json", "othello-dataset", 3, _REMEDY, digests_key="source_sha256")
SPLITS = ("train", "validation", "test")

# The parameters that decide what a row holds.
_LAYOUT = {"positions", "games", "size", "empties", "depth", "exact_at", "plies", "solve_at"}
_SHARD_FILE = re.compile(r"part-(\d{5,})\.parquet")
_ROW_GROUP = 2**16
# Writing a long manifest after every small shard would take quadratic time. Past this many shards,
# the next write waits ten times as long as the last one took.
_SHARDS_LISTED_AT_ONCE, _SAVE_RATIO = 256, 10

RowKind: TypeAlias = PositionRows | GameRows


class _File(TypedDict):
    rows: Annotated[int, Meta(ge=0, le=2 * MAX_SHARD_SIZE)]
    sha256: str


class _Manifest(TypedDict):
    scoring: NotRequired[str]
    parameters: dict[str, Any]
    fingerprints: NotRequired[Fingerprints]  # a dataset begun in version 1 has none
    source_names: list[str]
    rows: int
    complete: bool
    shards: list[dict[Literal["train", "validation", "test"], _File]]


class Store:
    """A dataset's folder and its checked manifest. `plan` says only what its rows hold."""

    def __init__(self, folder: Path, manifest: Mapping[str, Any]) -> None:
        path = folder / DATASET.manifest
        self.folder = folder
        self.manifest = checked(path, manifest, _Manifest, _REMEDY)
        self.shards: list[dict[str, _File]] = self.manifest["shards"]
        self.complete: bool = self.manifest["complete"]
        self.unlisted = 0  # shards that the manifest on disk lacks
        self._save_due = 0.0
        parameters = self.manifest["parameters"]
        layout = {name: parameters[name] for name in _LAYOUT & parameters.keys()}
        if "games" in layout:
            layout["tokens"] = parameters.get("tokens")
        try:
            self.plan = Plan.checked(layout | {"files": self.manifest["source_names"]})
            counts = [sum(file["rows"] for file in shard.values()) for shard in self.shards]
            if not all(counts) or sum(counts) != self.manifest["rows"]:
                raise InputError("its shards do not add up to its rows")
        except InputError as error:
            raise InputError(f"{path} is damaged: {error}. {_REMEDY}") from None
        self.kind, self.rows = self.plan.kind, row_kind(self.plan)

    @classmethod
    def open(cls, folder: Path) -> "Store":
        """Read and check a manifest."""
        if (folder / DATASET.manifest).is_file():
            return cls(folder, DATASET.read(folder))
        if folder.name in SPLITS and (folder.parent / DATASET.manifest).is_file():
            why = f"it is one split of {folder.parent}; name that, and choose the split"
        else:
            why = f"it has no {DATASET.manifest}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a dataset: {why}")

    def count(self, splits: Sequence[str] = SPLITS) -> int:
        """The rows stored in these splits."""
        return sum(self.shards[shard][split]["rows"] for shard, split in self.files(splits))

    def files(self, splits: Sequence[str] = SPLITS) -> list[tuple[int, str]]:
        """The shard and split of each file, in order."""
        shards = enumerate(self.shards)
        return [(number, split) for number, shard in shards for split in splits if split in shard]

    def path(self, shard: int, split: str) -> Path:
        """Where a file lies. The manifest holds no path, so it cannot point outside the folder."""
        return self.folder / split / f"part-{shard:05}.parquet"

    def save(self) -> None:
        """Write the manifest."""
        began = time.monotonic()
        self.manifest.update(rows=self.count(), complete=self.complete, shards=self.shards)
        DATASET.write(self.folder, self.manifest)
        ended = time.monotonic()
        self.unlisted, self._save_due = 0, ended + _SAVE_RATIO * (ended - began)

    def append(self, table: Any, splits: NDArray[np.intp]) -> None:
        """Store one more shard, given each row's split."""
        number = len(self.shards)
        entry: dict[str, _File] = {}
        for index, split in enumerate(SPLITS):
            rows = table.filter(column(splits == index))
            # The first shard has a file in every split, so that an empty one still opens.
            if len(rows) or number == 0:
                content, path = _encode(rows), self.path(number, split)
                path.parent.mkdir(exist_ok=True)
                with atomic_path(path) as scratch:
                    scratch.write_bytes(content)
                entry[split] = {"rows": len(rows), "sha256": hashlib.sha256(content).hexdigest()}
        self.shards.append(entry)
        self.unlisted += 1
        if number < _SHARDS_LISTED_AT_ONCE or time.monotonic() >= self._save_due:
            self.save()

    def read(self, shard: int, split: str) -> Any:
        """One file as an Arrow table, if it is what the manifest describes."""
        path, entry = self.path(shard, split), self.shards[shard][split]
        if not path.exists():
            raise InputError(f"{path} is missing")
        content = path.read_bytes()
        try:
            if hashlib.sha256(content).hexdigest() != entry["sha256"]:
                raise ValueError("its checksum is not the manifest's")
            file = pq.ParquetFile(pa.BufferReader(content))
            if (file.metadata.num_rows, file.schema_arrow) != (entry["rows"], self.rows.schema):
                raise ValueError("its rows or columns are not the manifest's")
            return file.read(use_threads=False)
        except (ValueError, OSError, pa.ArrowException) as error:
            raise InputError(f"{path} is damaged: {error}") from None

    def strays(self) -> Iterator[Path]:
        """Parquet files that pandas would read with a split, but the manifest does not list."""
        listed = {self.path(*file) for file in self.files()}
        for split in SPLITS:
            yield from sorted(set((self.folder / split).glob("[!.]*.parquet")) - listed)

    def truncate(self, shards: int) -> None:
        """Keep the first shards, and delete the files of any later ones."""
        if shards < len(self.shards):
            self.shards, self.complete = self.shards[:shards], False
            self.save()
        for stray in self.strays():
            if _SHARD_FILE.fullmatch(stray.name):
                stray.unlink()


def row_kind(plan: Plan) -> RowKind:
    """How a plan's rows are found, labelled and decoded."""
    return GameRows(plan) if plan.kind == "games" else PositionRows(plan)


def _encode(table: Any) -> Any:
    sink = pa.BufferOutputStream()
    # Dictionaries pay for the small integers, and only cost time on bitboards.
    small = ["empties", "score", "length", "move_scores.list.element", "tokens.list.element"]
    pq.write_table(
        table.combine_chunks(), sink, _ROW_GROUP, compression="zstd", use_dictionary=small
    )
    return sink.getvalue()
