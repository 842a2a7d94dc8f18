"""Files that appear whole or not at all: JSON, CSV, and arrays as safetensors with a checksum."""

import csv
import errno
import json
import os
import re
import stat
import sys
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from othello_env.errors import InputError, excerpt

MAX_JSON_BYTES = 256 * 2**20
PARTIAL = ".partial"
_REPLACE_PAUSES = (0.01, 0.1, 0.4, 1.5)
_SCRATCH_NAME = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial")
_ABANDONED_SECONDS = 3600


def is_full_disk(error: BaseException | None) -> bool:
    """Whether a write failed for lack of space, of quota, or of room under a limit on size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def link_target(path: Path) -> Path:
    """The file that a symbolic link stands for, which is the one to replace; or else `path`."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


@contextmanager
def atomic_path(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` only if the block completes.

    A file that is replaced keeps its mode and its owner. Without `overwrite`, a file that has
    appeared there meanwhile is left as it is, with an error.
    """
    path = link_target(path)
    # The leading dot hides the scratch file from tools that open a whole folder.
    stem = path.name[:48]
    scratch = path.with_name(f".{stem}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        _remove_leftovers(path.parent, stem)
        # The new content of a private file is private from its first byte.
        scratch.touch(0o600 if path.exists() else 0o666, exist_ok=False)
        with scratch.open("rb+") as held:
            with suppress(OSError):  # Some file systems have no locks.
                _lock(held)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            _copy_permissions(path, scratch)
            if not overwrite:
                _claim(path)
            if sys.platform == "win32":  # It cannot rename an open file.
                held.close()
            _replace(scratch, path)
    except OSError as error:
        # The user knows the file by its real name, and a failed write names none.
        if error.filename == str(scratch) or (is_full_disk(error) and not error.filename):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def _lock(file: BinaryIO) -> None:
    """Mark a scratch file as in use. On Windows, being open already keeps it from removal."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_leftovers(folder: Path, stem: str) -> None:
    """Remove the scratch files of writers that were killed, which nobody holds locked."""
    try:
        names = [name for name in os.listdir(folder) if name.endswith(PARTIAL)]  # noqa: PTH208
    except OSError:
        return
    for match in filter(None, map(_SCRATCH_NAME.fullmatch, names)):
        leftover = folder / match[0]
        with suppress(OSError):
            status = leftover.lstat()
            # An empty file may be about to be locked, and another machine's lock may not show.
            is_old = time.time() - status.st_mtime > _ABANDONED_SECONDS
            if stat.S_ISREG(status.st_mode) and (is_old or (match[1] == stem and status.st_size)):
                with leftover.open("rb+") as file:
                    _lock(file)
                leftover.unlink()


def _copy_permissions(path: Path, scratch: Path) -> None:
    try:
        old = path.stat()
    except FileNotFoundError:
        return
    mode = stat.S_IMODE(old.st_mode)
    if sys.platform != "win32":
        with suppress(OSError):  # Only root can give a file away.
            os.chown(scratch, old.st_uid, -1)
        with suppress(OSError):
            os.chown(scratch, -1, old.st_gid)
        if scratch.stat().st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG  # These rights were another group's.
    with suppress(OSError):  # Some file systems have no modes.
        scratch.chmod(mode)


def _claim(path: Path) -> None:
    """Of two writers, only one can create the file."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        raise InputError(
            f"{path} was made by another writer meanwhile; name another file"
        ) from None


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


@contextmanager
def open_csv(path: Path, line_end: str = "\r\n") -> Iterator[Any]:
    """Yield a CSV writer, whose file appears once the block completes."""
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield csv.writer(file, lineterminator=line_end)


def as_cell(value: object) -> object:
    """A spreadsheet would run a name such as `=1+1`, unless an apostrophe leads it."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def read_json(path: Path, kind: str, version: int, remedy: str = "") -> dict[str, Any]:
    """Read a JSON object whose `format` is `kind` and whose `version` is at most `version`."""
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"it is larger than {MAX_JSON_BYTES >> 20} MB")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not readable as JSON: {error}. {remedy}".strip()) from None
    require_format(path, document, kind, version, remedy)
    return dict(document)


def require_format(path: Path, document: object, kind: str, version: int, remedy: str) -> None:
    """Refuse a stored document of another kind, or from a later release."""
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"{path}: not an {kind} file. {remedy}".strip())
    found = document.get("version")
    if type(found) is not int or found < 1:
        raise InputError(f"{path} is damaged: its version is {excerpt(found)}. {remedy}".strip())
    if found > version:
        raise InputError(
            f"{path}: format version {excerpt(found)} is unknown to this release, which reads up "
            f"to version {version}; upgrade the package"
        )


def checked(path: Path, document: object, shape: Any, remedy: str) -> Any:
    """Part of a stored document as the type `shape`, or an error that names what does not fit."""
    try:
        return msgspec.convert(document, shape)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}. {remedy}") from None


Tensors: TypeAlias = Mapping[str, NDArray[Any]]

# A type of number that NumPy lacks gives TypeError or AttributeError.
_DAMAGE = (
    safetensors.SafetensorError,
    OSError,
    ValueError,
    TypeError,
    AttributeError,
    RecursionError,
)


def write_tensors(path: Path, tensors: Tensors, header: Mapping[str, Any]) -> None:
    """Write tensors and a JSON header as one atomic file, with a checksum over both."""
    arrays = {name: np.require(array, requirements="C") for name, array in tensors.items()}
    text = json.dumps(header)
    content = safetensors.numpy.save(arrays, {"header": text, "crc32": _checksum(arrays, text)})
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def read_tensors(
    path: Path, kind: str, version: int, remedy: str
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Read what `write_tensors` wrote. `remedy` tells the user what to do about damage."""
    try:
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "no such file")
        with safetensors.safe_open(path, "numpy") as file:
            notes = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if notes.get("crc32") != _checksum(tensors, notes.get("header", "")):
            raise ValueError("its checksum is wrong or missing")
        header = json.loads(notes.get("header", ""))
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or unreadable ({error}). {remedy}") from None
    require_format(path, header, kind, version, remedy)
    return tensors, header


def require_arrays(
    path: Path, tensors: Tensors, remedy: str, **forms: tuple[Any, tuple[int, ...]]
) -> None:
    """Refuse a file whose arrays are not just these, each given as its dtype and shape."""
    if {name: (array.dtype, array.shape) for name, array in tensors.items()} != forms:
        raise InputError(f"{path} holds other arrays than it should. {remedy}")


def _checksum(tensors: Tensors, header: str) -> str:
    checksum = zlib.crc32(header.encode())
    for name, array in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"
