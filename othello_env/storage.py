"""Safe writing: atomic files, and output folders that resume and have one writer."""

import errno
import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from othello_env.errors import InputError, RunError, excerpt

MAX_JSON_BYTES = 256 * 2**20
_LOCK = ".lock"
_PARTIAL = ".partial"
# What a file manager, a file system or git leaves in a folder that its owner takes for empty.
_CLUTTER = {_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", ".gitkeep", ".gitignore"}
_REPLACE_PAUSES = (0.01, 0.1, 0.4, 1.5)


def is_full_disk(error: BaseException | None) -> bool:
    """Whether a write failed for lack of space, of quota, or of room under a limit on size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block completes."""
    # The leading dot hides the scratch file from tools that open a whole folder.
    scratch = path.with_name(f".{path.name[:48]}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        _replace(scratch, path)
    except OSError as error:
        # The user knows the file by its real name, and a failed write names none.
        if error.filename == str(scratch) or (is_full_disk(error) and not error.filename):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def _replace(scratch: Path, path: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either file open, so wait a little."""
    for pause in _REPLACE_PAUSES:
        with suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(pause)
    scratch.replace(path)


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    """Write a JSON object atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8", newline="\n")


def read_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read a JSON object whose `format` is `kind` and whose `version` is at most `version`."""
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"it is larger than {MAX_JSON_BYTES >> 20} MB")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not readable as JSON: {error}") from None
    require_format(path, document, kind, version)
    return dict(document)


def require_format(path: Path, document: object, kind: str, version: int) -> None:
    """Refuse a stored document of another kind, or from a later release."""
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"{path}: not an {kind} file")
    found = document.get("version")
    if type(found) is not int or not 1 <= found <= version:
        raise InputError(
            f"{path}: format version {excerpt(found)} is unknown to this release, which reads up "
            f"to version {version}; upgrade the package"
        )


def require_same_parameters(folder: Path, stored: object, wanted: Mapping[str, Any]) -> None:
    """Refuse to resume a folder that was begun with other parameters."""
    begun = stored if isinstance(stored, dict) else {}
    asked = json.loads(json.dumps(wanted))
    changes = [
        f"{name} was {excerpt(begun.get(name))} and is now {excerpt(asked.get(name))}"
        for name in sorted(begun.keys() | asked.keys())
        if begun.get(name) != asked.get(name)
    ]
    if changes:
        raise InputError(
            f"{folder} was begun with other parameters: {'; '.join(changes)}. "
            "Repeat the first command to resume it, or choose another folder."
        )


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
    import filelock

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    names = {entry.name for entry in folder.iterdir() if not entry.name.endswith(_PARTIAL)}
    if names - _CLUTTER and marker not in names:
        raise InputError(f"{folder} holds other files and no {marker}; name a new or empty folder")
    lock = filelock.FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"another process is writing to {folder}") from None
    try:
        for leftover in folder.rglob(f".*.????????{_PARTIAL}"):
            leftover.unlink()
        yield
    finally:
        lock.release()
