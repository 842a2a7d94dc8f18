"""A dataset on disk: the manifest, and shards of one Parquet file for each split.

A shard exists once the manifest lists it, and both are written atomically, so a run may be cut
off at any moment.
"""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, Protocol, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Meta
from numpy.typing import NDArray

from othello_env._runtime.files import atomic_path, checked
from othello_env._runtime.runs import Fingerprints, FolderFormat
from othello_env.errors import InputError
from othello_env.game.squares import MAX_SOLVED_EMPTIES
from solvers.datasets.blocks import Block
from solvers.datasets.columns import column
from solvers.datasets.estimator import ESTIMATES, Estimator
from solvers.datasets.plan import LATER_PARAMETERS, MAX_DEPTH, MAX_SHARD_SIZE
from solvers.datasets.positions import PositionRows
from solvers.datasets.selection import Candidates
from solvers.datasets.sequences import GameRows
from solvers.datasets.vocabularies import OTHELLO_GPT, Vocabulary, vocabulary

_REMEDY = "Restore it from a copy, or build the dataset again in a new folder."
DATASET = FolderFormat("manifest.json", "othello-dataset", 3, _REMEDY, digests_key="source_sha256")
MANIFEST = DATASET.manifest
SPLITS = ("train", "validation", "test")
SCORING = "final disc margin with perfect play; empty squares go to the winner"

_SHARD_FILE = re.compile(r"part-(\d{5,})\.parquet")
_ROW_GROUP = 2**16
# Writing a long manifest after every small shard would take quadratic time. Past this many shards,
# the next write waits ten times as long as the last one took.
_SHARDS_LISTED_AT_ONCE, _PATIENCE = 256, 10


_Empties = Annotated[int, Meta(ge=1, le=60)]
_Solved = Annotated[int, Meta(ge=0, le=MAX_SOLVED_EMPTIES)]


class _Parameters(TypedDict, total=False):
    size: Literal[4, 6, 8]
    depth: Annotated[int, Meta(ge=1, le=MAX_DEPTH)]


class _PositionParameters(_Parameters):
    positions: int | str
    empties: tuple[_Empties, _Empties]
    exact_at: NotRequired[_Solved]


class _GameParameters(_Parameters):
    plies: bool
    solve_at: _Solved
    tokens: NotRequired[Literal["squares"]]


class _File(TypedDict):
    rows: Annotated[int, Meta(ge=0, le=2 * MAX_SHARD_SIZE)]
    sha256: str


class _Manifest(TypedDict):
    parameters: dict[str, Any]
    fingerprints: NotRequired[Fingerprints]
    source_names: list[str]
    complete: bool
    shards: list[dict[Literal["train", "validation", "test"], _File]]


class Rows(Protocol):
    """What differs between a dataset of positions and one of whole games."""

    schema: Any
    estimator: Estimator | None
    last_empties: int  # games need not be played beyond this

    def candidates(self, block: Block) -> Candidates:
        """Every row that the games could give."""
        ...

    def label(self, chosen: Candidates) -> Any:
        """The Arrow table of the chosen rows."""
        ...

    def recover(self, table: Any) -> Candidates:
        """The candidates that stored rows came from, without their families."""
        ...

    def is_estimated(self, stored: Candidates) -> NDArray[np.bool_]:
        """Which of them hold an estimate."""
        ...


@dataclass
class Store:
    """A dataset's folder and what its manifest says."""

    folder: Path
    parameters: dict[str, Any]
    source_names: list[str] = field(default_factory=list)
    # For each shard, split -> {"rows": ..., "sha256": ...}
    shards: list[dict[str, dict[str, Any]]] = field(default_factory=list)
    complete: bool = False
    fingerprints: Fingerprints | None = None  # a folder of version 1 has none, and stays so
    unlisted: int = field(default=0, init=False)  # shards that the manifest on disk lacks
    _save_due: float = field(default=0.0, init=False)

    @classmethod
    def open(cls, folder: Path) -> "Store":
        """Read and check a manifest."""
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a dataset: {_why_not(folder)}")
        document = DATASET.read(folder)
        store = cls(folder, **checked(path, document, _Manifest, _REMEDY))
        shape = _GameParameters if store.kind == "games" else _PositionParameters
        checked(path, store.parameters, shape, _REMEDY)
        if not store._is_coherent():
            raise InputError(f"{path} is damaged: its parameters do not fit together. {_REMEDY}")
        rows = [sum(file["rows"] for file in shard.values()) for shard in store.shards]
        if not all(rows) or sum(rows) != document.get("rows"):
            raise InputError(f"{path} is damaged: its shards do not add up to its rows. {_REMEDY}")
        return store

    def _is_coherent(self) -> bool:
        has = self.parameters.keys()
        if ("depth" in has) != (ESTIMATES in (self.fingerprints or {})):
            return False
        if self.kind == "games":
            return self.size == 8 or "tokens" in has
        if "depth" in has:
            return "exact_at" in has
        return bool(self.parameters["empties"][1] <= MAX_SOLVED_EMPTIES)

    @property
    def size(self) -> int:
        """The squares along a side of the board."""
        return int(self.parameters.get("size", 8))

    @property
    def vocabulary(self) -> Vocabulary:
        """The tokens of a dataset of games."""
        return vocabulary(self.parameters.get("tokens", OTHELLO_GPT), self.size)

    @property
    def kind(self) -> str:
        """What a row is: "positions" or "games"."""
        return "games" if "games" in self.parameters else "positions"

    def row_kind(self) -> Rows:
        """How this dataset's rows are found and labelled."""
        given, estimator = self.parameters, None
        if "depth" in given and self.fingerprints is not None:
            exact_at = given["solve_at" if self.kind == "games" else "exact_at"]
            estimator = Estimator(given["depth"], exact_at, self.fingerprints[ESTIMATES])
        if self.kind == "games":
            return GameRows(self.vocabulary, given["plies"], given["solve_at"], estimator)
        return PositionRows(self.size, given["empties"], estimator)

    def count(self, splits: Sequence[str] = SPLITS) -> int:
        """The rows stored in these splits."""
        return sum(self.shards[shard][split]["rows"] for shard, split in self.files(splits))

    def files(self, splits: Sequence[str] = SPLITS) -> list[tuple[int, str]]:
        """The shard and split of each file, in order."""
        return [
            (number, split)
            for number, shard in enumerate(self.shards)
            for split in splits
            if split in shard
        ]

    def path(self, shard: int, split: str) -> Path:
        """Where a file lies. The manifest holds no path, so it cannot point outside the folder."""
        return self.folder / split / f"part-{shard:05}.parquet"

    def save(self) -> None:
        """Write the manifest, in the oldest version that can hold it."""
        began = time.monotonic()
        stored = {name: getattr(self, name) for name in _Manifest.__annotations__}
        if self.fingerprints is None:
            stored = {"version": 1} | {k: v for k, v in stored.items() if v is not None}
        elif not self.parameters.keys() & LATER_PARAMETERS.keys():
            stored = {"version": 2} | stored
        DATASET.write(self.folder, {"scoring": SCORING, "rows": self.count(), **stored})
        ended = time.monotonic()
        self.unlisted, self._save_due = 0, ended + _PATIENCE * (ended - began)

    def append(self, table: Any, splits: NDArray[np.intp]) -> None:
        """Store one more shard, given each row's split."""
        number, entry = len(self.shards), {}
        for index, split in enumerate(SPLITS):
            rows = table.filter(column(splits == index))
            # The first shard has a file in every split, so that an empty one still opens.
            if len(rows) or number == 0:
                content = _encode(rows)
                path = self.path(number, split)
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
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise InputError(f"{path} is missing") from None
        if hashlib.sha256(content).hexdigest() != entry["sha256"]:
            raise InputError(f"{path} is damaged: its checksum is not the manifest's")
        try:
            file = pq.ParquetFile(pa.BufferReader(content))
            expected = (entry["rows"], self.row_kind().schema)
            if (file.metadata.num_rows, file.schema_arrow) != expected:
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


def _why_not(folder: Path) -> str:
    if folder.name in SPLITS and (folder.parent / MANIFEST).is_file():
        return f"it is the {folder.name} split of one; name {folder.parent}, and choose the split"
    return f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"


def _encode(table: Any) -> Any:
    sink = pa.BufferOutputStream()
    # Dictionaries pay for the small integers, and only cost time on bitboards.
    small = ["empties", "score", "length", "move_scores.list.element", "tokens.list.element"]
    pq.write_table(
        table.combine_chunks(), sink, _ROW_GROUP, compression="zstd", use_dictionary=small
    )
    return sink.getvalue()
