"""The one decorator through which all compiled code is made."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba import types
from numba.core import sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from othello_env._compile.cache import KernelCache
from othello_env.errors import RunError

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
        if numba.config.DISABLE_JIT:
            raise RunError("the rules exist only as compiled code; unset NUMBA_DISABLE_JIT")
        with global_compiler_lock:
            if self._can_compile:
                self._cache = KernelCache(self.py_func)
                self.compile(self._signature)
                self.disable_compile()

    def _compile_for_args(self, *args: Any, **kwargs: Any) -> Any:
        self._build()
        return self

    def get_call_template(self, args: Any, kwargs: Any) -> Any:
        self._build()
        return super().get_call_template(args, kwargs)

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)


if hasattr(os, "register_at_fork"):
    # A child would inherit the lock of a thread that is loading a kernel, but not the thread.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
