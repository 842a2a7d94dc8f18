"""Where compiled kernels are kept.

numba checks only a kernel's own file, so an edited callee or constant elsewhere would leave stale
machine code in use. Each module therefore gets a folder named by a hash of every source that it
imports, and of the compiler and processor.
"""

import ast
import functools
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
import platformdirs
from numba.core.registry import cpu_target


@functools.cache
def cache_folder(module: str, source: Path) -> Path | None:
    """A writable folder for the kernels of `module`, or None if there is none."""
    root = source.parents[module.count(".")]
    try:
        digest = _digest(source, root)
    except OSError:
        return None
    for base in _bases(source):
        folder = base / module / digest
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        _drop_outdated(folder)
        return folder
    return None


def _bases(source: Path) -> list[Path]:
    chosen = [Path(os.environ["NUMBA_CACHE_DIR"])] if os.environ.get("NUMBA_CACHE_DIR") else []
    usual = [source.parent / "__pycache__", platformdirs.user_cache_path("othello-env", False)]
    # Under site-packages, numba's file names can pass Windows' limit of 260 characters.
    return chosen + (usual[::-1] if sys.platform == "win32" else usual)


def _digest(source: Path, root: Path) -> str:
    sources, pending = set(), [source]
    while pending:
        path = pending.pop()
        if path not in sources:
            sources.add(path)
            pending.extend(_read(path, root)[1])
    processor = cpu_target.target_context.codegen().magic_tuple()
    toolchain = (sys.version, numba.__version__, np.__version__, processor)
    digest = hashlib.sha256(repr((toolchain, numba.config.BOUNDSCHECK)).encode())
    for path in sorted(sources):
        digest.update(_read(path, root)[0])
    return digest.hexdigest()[:16]


@functools.cache
def _read(source: Path, root: Path) -> tuple[bytes, list[Path]]:
    """A source's bytes, and the files of this project that it imports at the top level."""
    code = source.read_bytes()
    names = []
    for statement in ast.parse(code).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names.append(statement.module)
            names += [f"{statement.module}.{alias.name}" for alias in statement.names]
    files = (root.joinpath(*name.split(".")).with_suffix(".py") for name in names)
    return code, [file for file in files if file.is_file()]


def _drop_outdated(folder: Path, keep: int = 8) -> None:
    """Bound the disk that edits and upgrades leave behind, sparing other live installs."""
    try:
        others = sorted(set(folder.parent.iterdir()) - {folder}, key=os.path.getmtime)
    except OSError:
        return
    for outdated in others[:-keep]:
        shutil.rmtree(outdated, ignore_errors=True)
