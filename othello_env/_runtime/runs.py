"""Folders that have one writer, and from which a stopped job resumes."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec

from othello_env._runtime.files import (
    PARTIAL,
    checked,
    is_full_disk,
    link_target,
    read_json,
    write_json,
)
from othello_env._runtime.progress import Note, ignore
from othello_env.errors import InputError, RunError, excerpt

# For each agent, the SHA-256 of each file that decides its moves, by what the file is.
Fingerprints: TypeAlias = dict[str, dict[str, str]]

_Shard = TypeVar("_Shard")

_LOCK = ".lock"
# What a file manager, a file system or git leaves in a folder that its owner takes for empty.
_CLUTTER = {_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", ".gitkeep", ".gitignore"}
_REPEAT = "Repeat the first command to resume it, or choose another folder."


@dataclasses.dataclass(frozen=True)
class FolderFormat:
    """A kind of folder, known by the JSON file that holds its parameters."""

    manifest: str
    name: str
    version: int
    remedy: str  # for a damaged manifest
    key: str = "parameters"
    # The parameter in which a manifest with no fingerprints listed some of their digests.
    digests_key: str | None = None

    def read(self, folder: Path) -> dict[str, Any]:
        """The manifest."""
        return read_json(folder / self.manifest, self.name, self.version, self.remedy)

    def write(self, folder: Path, content: Mapping[str, Any]) -> None:
        """Replace the manifest."""
        heading = {"format": self.name, "version": self.version}
        write_json(folder / self.manifest, {**heading, **content})

    def reopen(
        self,
        folder: Path,
        wanted: Mapping[str, Any],
        settings: Any,
        *,
        adjustable: Collection[str] = (),
    ) -> dict[str, Any] | None:
        """The manifest, or None in a new folder. One begun with other parameters is refused.

        A parameter that an older release lacked counts as its default in `settings`, which is a
        dataclass or a msgspec struct.
        """
        path = folder / self.manifest
        if not path.exists():
            return None
        manifest = self.read(folder)
        begun = dict(checked(path, manifest.get(self.key), dict[str, Any], self.remedy))
        if self.digests_key is not None and self.digests_key not in wanted:
            begun.pop(self.digests_key, None)
        for name, default in _defaults(settings).items():
            if name in wanted:
                begun.setdefault(name, default)
        begun, asked = json.loads(json.dumps([begun, wanted]))
        changes = [
            f"{name} was {excerpt(begun.get(name))} and is now {excerpt(asked.get(name))}"
            for name in sorted(begun.keys() | asked.keys())
            if name not in adjustable and begun.get(name) != asked.get(name)
        ]
        if changes:
            raise InputError(
                f"{folder} was begun with other parameters: {'; '.join(changes)}. {_REPEAT}"
            )
        return manifest


def _defaults(settings: Any) -> dict[str, Any]:
    fields = dataclasses.fields if dataclasses.is_dataclass(settings) else msgspec.structs.fields
    missing = (dataclasses.MISSING, msgspec.NODEFAULT)
    return {each.name: each.default for each in fields(settings) if each.default not in missing}


@dataclasses.dataclass
class Run:
    """An open folder, of which this process is the only writer."""

    folder: Path
    format: FolderFormat
    manifest: dict[str, Any]
    is_new: bool  # a new run's manifest is not on disk until it is saved
    note: Note = ignore
    changed: str = ""  # the agents' files that are not what they were, in words

    def require_unchanged(self) -> None:
        """Refuse to add to a run whose agents have changed."""
        if self.changed:
            raise InputError(
                f"{self.changed} changed after {self.folder} was begun, which would mix the games "
                "of two agents. Put the first version back to resume it, or choose another folder."
            )

    def save(self, **fields: Any) -> None:
        """Write the manifest, with these fields added or replaced."""
        self.manifest.update(fields)
        self.format.write(self.folder, self.manifest)

    def shard(
        self, name: str, make: Callable[[Path], object], load: Callable[[Path], _Shard]
    ) -> _Shard:
        """Load a file of the run, which `make` first writes, atomically, unless it is there.

        The manifest decides a shard's content, so one that `load` refuses is made again.
        """
        path = self.folder / name
        if path.exists():
            try:
                return load(path)
            except InputError:
                self.note(f"{path} is damaged, and is being made again.")
        self.require_unchanged()
        make(path)
        return load(path)


@contextmanager
def open_run(
    folder: Path,
    format: FolderFormat,
    parameters: Mapping[str, Any],
    settings: Any,
    *,
    adjustable: Collection[str] = (),
    fingerprints: Fingerprints | None = None,
    allow_changed: bool = False,
    note: Note = ignore,
) -> Iterator[Run]:
    """Begin a run in `folder`, or resume the one that was begun there with the same parameters.

    With `allow_changed`, one whose agents have changed opens for reading; see `Run.changed`.
    """
    with exclusive_folder(folder, format.manifest):
        stored = format.reopen(folder, parameters, settings, adjustable=adjustable)
        fresh: dict[str, Any] = {format.key: dict(parameters)}
        if fingerprints is not None:
            fresh["fingerprints"] = fingerprints
        run = Run(folder, format, stored or fresh, stored is None, note)
        if not run.is_new:
            run.changed = _changed_files(run, parameters, fingerprints or {})
        if not allow_changed:
            run.require_unchanged()
        yield run


def differences(expected: Fingerprints, found: Fingerprints) -> str:
    """Name the files that were not found as expected. Empty if there are none."""
    return " and ".join(
        f"the {role} of {agent}"
        for agent, files in expected.items()
        for role, digest in files.items()
        if found.get(agent, {}).get(role) != digest
    )


def _changed_files(run: Run, parameters: Mapping[str, Any], present: Fingerprints) -> str:
    """Name the agents' files that are not those with which a run was begun."""
    folder, format = run.folder, run.format
    path = folder / format.manifest
    stored = checked(path, run.manifest.get("fingerprints"), Fingerprints | None, format.remedy)
    if stored is not None and stored.keys() != present.keys():
        raise InputError(f"{folder} was begun with the agents {', '.join(stored)}. {_REPEAT}")
    listed = []
    if format.digests_key is not None and format.digests_key not in parameters:
        listed = run.manifest[format.key].get(format.digests_key, [])
        listed = checked(path, listed, list[str], format.remedy)
    digests = [digest for files in present.values() for digest in files.values()]
    if not all(any(digest.startswith(each) for digest in digests) for each in listed):
        return "an agent's file"
    if stored is None and len(digests) > len(listed):
        agents = ", ".join(agent for agent, files in present.items() if files)
        run.note(
            f"{folder} holds no fingerprint of {agents}, so a change of weights cannot be seen."
        )
    return differences(stored or {}, present)


@contextmanager
def exclusive_folder(folder: Path, marker: str) -> Iterator[None]:
    """Hold `folder` as its only writer, creating it if need be.

    A folder with content must hold the file `marker`, which shows that this kind of run made it.
    A full disk inside the block becomes a `RunError`, which says how to go on.
    """
    try:
        with _locked(folder, marker):
            yield
    except OSError as error:
        if not is_full_disk(error):
            raise
        raise RunError(
            f"cannot write to {folder}: {error.strerror}. "
            "What was saved is safe: make room, and the same command resumes."
        ) from None


@contextmanager
def _locked(folder: Path, marker: str) -> Iterator[None]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    names = {entry.name for entry in folder.iterdir() if not entry.name.endswith(PARTIAL)}
    if names - _CLUTTER and marker not in names:
        raise InputError(f"{folder} holds other files and no {marker}; name a new or empty folder")
    with _only_writer(folder, folder / _LOCK):
        for leftover in folder.rglob(f".*.????????{PARTIAL}"):
            leftover.unlink()
        yield


@contextmanager
def exclusive_file(path: Path) -> Iterator[None]:
    """Be the only writer of a file that is replaced again and again."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    real = link_target(path)
    with _only_writer(path, real.with_name(f".{real.name}{_LOCK}")):
        yield


@contextmanager
def _only_writer(target: Path, lock_file: Path) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"another process is writing to {target}") from None
    try:
        yield
    finally:
        lock.release()


def file_digest(path: Path) -> str:
    """The SHA-256 by which a job that resumes knows a file again, wherever it has moved."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file, which a run needs in order to resume")
    try:
        with path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
