"""How compiled kernels are kept.

numba checks only a kernel's own file, so an edited callee or constant elsewhere would leave stale
machine code in use. Each module therefore gets a folder named by a hash of every source that it
imports, and of the compiler, its settings and the processor. A kernel is one file in it, behind a
digest, since damaged machine code would still run.
"""

import contextlib
import functools
import hashlib
import inspect
import logging
import os
import pickle
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

_DIGEST_BYTES = 32
# Settings with these words leave the code as it is. Any other might change it.
_IDLE_SETTINGS = ("CACHE", "THREAD", "CUDA", "YAML", "PROFIL")
# Python's own parser would take half of a warm start, and on 3.11 it is not safe in two threads.
_IMPORT = re.compile(r"^from (\S+) import (\([^)]*\)|.*)|^import ([\w.]+)", re.MULTILINE)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """One function's entry. Damage, a full disk or no writable folder cost only a compilation."""

    def __init__(self, function: Any) -> None:
        self._py_func = function
        self._cache_path = _folder_for(function.__module__, Path(inspect.getfile(function)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first imports its whole compiler, which compiled code does not need.
        with contextlib.suppress(OSError):
            if path := self._entry(signature, context.codegen()):
                content = path.read_bytes()
                code = content[_DIGEST_BYTES:]
                if content[:_DIGEST_BYTES] == _seal(path, code):
                    if b"NRT_" in code:  # it calls numba's runtime, which is slow to set up
                        rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._entry(signature, compiled.codegen)
        if path and not compiled.library.has_dynamic_globals:
            code = serialize.dumps(compiled._reduce())
            scratch = path.with_suffix(f".{os.getpid()}")
            try:
                scratch.write_bytes(_seal(path, code) + code)
                scratch.replace(path)
            except OSError:
                with contextlib.suppress(OSError):
                    scratch.unlink()

    def _entry(self, signature: Any, codegen: Any) -> Path | None:
        function = self._py_func
        key = function.__code__.co_firstlineno, self._index_key(signature, codegen)
        name = f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.kernel"
        return self._cache_path and self._cache_path / name


@functools.cache
def _announce_compilation() -> None:
    """Say, once in a process, why it is slow."""
    logging.getLogger("othello.compile").warning(
        "Compiling what this machine has not run before. Later runs reuse it."
    )


def _seal(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


@functools.cache
def _folder_for(module: str, source: Path) -> Path | None:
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
    # Under site-packages, a file's name can pass Windows' limit of 260 characters.
    return chosen + (usual[::-1] if sys.platform == "win32" else usual)


def _digest(source: Path, root: Path) -> str:
    sources, pending = set(), [source]
    while pending:
        path = pending.pop()
        if path not in sources:
            sources.add(path)
            pending.extend(_read(path, root)[1])
    processor = cpu_target.target_context.codegen().magic_tuple()
    settings = {
        name: value
        for name, value in sorted(vars(numba.config).items())
        if name.isupper() and not any(word in name for word in _IDLE_SETTINGS)
    }
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    digest = hashlib.sha256(repr((versions, processor, settings)).encode())
    for path in sorted(sources):
        digest.update(_read(path, root)[0])
    return digest.hexdigest()[:16]


@functools.cache
def _read(source: Path, root: Path) -> tuple[bytes, list[Path]]:
    """A source's bytes, and the files of this project that it imports at the top level."""
    code = source.read_bytes()
    names = []
    for package, members, module in _IMPORT.findall(code.decode()):
        names += [module or package]
        names += [f"{package}.{member}" for member in re.findall(r"\w+", members)]
    files = (_source_of(name, root) for name in names)
    return code, [file for file in files if file]


@functools.cache
def _source_of(module: str, root: Path) -> Path | None:
    path = root / f"{module.replace('.', '/')}.py"
    return path if path.is_file() else None


def _drop_outdated(folder: Path, keep: int = 8) -> None:
    """Bound the disk that edits and upgrades leave behind, sparing other live installs."""
    try:
        others = sorted(set(folder.parent.iterdir()) - {folder}, key=os.path.getmtime)
    except OSError:
        return
    for outdated in others[:-keep]:
        shutil.rmtree(outdated, ignore_errors=True)
