"""The one decorator through which all compiled code is made."""

import contextlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba import types
from numba.core import caching, sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from othello_env.game.cache import cache_folder

# What a value is inside a kernel is fixed by the numba signature; these names tell the reader.
# A Bitboard is a uint64 there and an int in Python. Mixing it with a signed integer makes it
# signed or a float, so every bitboard constant is an np.uint64.
Bitboard: TypeAlias = Any
Int: TypeAlias = Any
Pointer: TypeAlias = Any

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(
    signature: Any, *, inline: bool = False, pasted: bool = False, allocates: bool = False
) -> Callable[[_Function], _Function]:
    """Compile a function for exactly `signature`, on first use, through the cache.

    Kernels release the GIL and check neither bounds nor division by zero. They count no
    references, and so can create no array, unless `allocates` is set.

    `inline` is for small leaves. `pasted` is for a thin layer over a large kernel: its source goes
    into its callers, because compiling it alone would compile all that it calls once more.

    A kernel may call itself but not a kernel that calls it. Give a self-call exactly the
    signature's types (`np.int64(0)`, not `0`), or it crashes when loaded from the cache.
    """

    def decorate(function: _Function) -> _Function:
        return cast(_Function, _Kernel(function, signature, inline, pasted, allocates))

    return decorate


def prepare(function: Callable[..., Any]) -> None:
    """Compile or load a kernel now: before a clock starts, and where Ctrl-C can reach it."""
    cast(_Kernel, function)._build()


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """numba compiles a given signature at import; this waits for the first call or caller."""

    def __init__(
        self, function: Any, signature: Any, inline: bool, pasted: bool, allocates: bool
    ) -> None:
        arguments, _ = sigutils.normalize_signature(signature)
        options = {
            "nopython": True,
            "nogil": True,
            "error_model": "numpy",
            "_nrt": allocates,
            "forceinline": inline,
            "inline": "always" if pasted else "never",
            "no_cfunc_wrapper": True,
            # Only other kernels pass pointers and records, so those need no entry from Python.
            "no_cpython_wrapper": any(
                isinstance(kind, types.CPointer | types.Record) for kind in arguments
            ),
        }
        super().__init__(function, targetoptions=options)
        self._signature = signature

    def _build(self) -> None:
        with global_compiler_lock:
            if self._can_compile:
                self._attach_cache()
                self.compile(self._signature)
                self.disable_compile()

    def _attach_cache(self) -> None:
        folder = cache_folder(self.py_func.__module__, Path(inspect.getfile(self.py_func)))
        if folder is None:
            return
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            self._cache = _ForgivingCache(self.py_func)
        finally:
            numba.config.CACHE_DIR = before

    def _compile_for_args(self, *args: Any, **kwargs: Any) -> Any:
        self._build()
        return self

    def get_call_template(self, args: Any, kwargs: Any) -> Any:
        self._build()
        return super().get_call_template(args, kwargs)

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """A damaged entry or a full disk costs a compilation, never the run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first imports its whole compiler, which compiled code does not need.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
