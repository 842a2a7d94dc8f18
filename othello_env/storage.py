"""Files that appear whole or not at all, and stored JSON."""

import errno
import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from othello_env.errors import InputError, excerpt

MAX_JSON_BYTES = 256 * 2**20
PARTIAL = ".partial"
_REPLACE_PAUSES = (0.01, 0.1, 0.4, 1.5)


def is_full_disk(error: BaseException | None) -> bool:
    """Whether a write failed for lack of space, of quota, or of room under a limit on size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` only if the block completes.

    Without `overwrite`, a file that has appeared there meanwhile is left as it is, with an error.
    """
    # The leading dot hides the scratch file from tools that open a whole folder.
    scratch = path.with_name(f".{path.name[:48]}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if not overwrite:
            _claim(path)
        _replace(scratch, path)
    except OSError as error:
        # The user knows the file by its real name, and a failed write names none.
        if error.filename == str(scratch) or (is_full_disk(error) and not error.filename):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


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
