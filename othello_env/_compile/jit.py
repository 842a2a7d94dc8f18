"""The one decorator through which all compiled code is made."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba import types
from numba.core import codegen, compiler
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
        options = {
            "nopython": True,
            "nogil": True,
            "error_model": "numpy",
            "_nrt": allocates,
            "forceinline": inline,
            "inline": "always" if pasted else "never",
            "no_cfunc_wrapper": True,
        }
        return cast(_Function, _Kernel(function, signature, options))

    return decorate


def prepare(function: Callable[..., Any]) -> None:
    """Compile or load a kernel now: before a clock starts, and where Ctrl-C can reach it."""
    cast(_Kernel, function).build()


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it. It is compiled, or loaded from the cache, on its first call."""

    def __init__(self, function: Any, signature: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._signature = signature

    @functools.cached_property
    def _inner(self) -> "_InnerKernel":
        return _InnerKernel(self.py_func, self._signature, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        """What numba takes this for, where a kernel calls it. A self-call must stay one."""
        return types.Dispatcher(self if self.is_compiling else self._inner)

    def build(self) -> None:
        if not self._can_compile:
            return
        if numba.config.DISABLE_JIT:
            raise RunError("the rules exist only as compiled code; unset NUMBA_DISABLE_JIT")
        with global_compiler_lock:
            if self._can_compile:
                self._cache = KernelCache(self.py_func)
                self.compile(self._signature)
                self.disable_compile()

    def _compile_for_args(self, *args: Any, **kwargs: Any) -> Any:
        self.build()
        return self

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)


class _InnerKernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it: LLVM IR that is neither optimised nor emitted.

    numba would do both for each kernel alone, and again for every caller that links it in. Here
    the kernel that Python calls does them once, for all that it reaches.
    """

    def __init__(self, function: Any, signature: Any, options: dict[str, Any]) -> None:
        options = {**options, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_InnerCompiler)
        self._signature = signature

    def get_call_template(self, args: Any, kwargs: Any) -> Any:
        if self._can_compile:
            self.compile(self._signature)
            self.disable_compile()
        return super().get_call_template(args, kwargs)

    def add_overload(self, compiled: Any) -> None:
        self.overloads[tuple(compiled.signature.args)] = compiled


class _InnerCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _InnerLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # Callers find a kernel's IR by its entry point. There is none, so the function stands in.
        context.insert_user_function(function, result.fndesc, [result.library])
        return result._replace(entry_point=function)


class _InnerLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


if hasattr(os, "register_at_fork"):
    # A child would inherit the lock of a thread that is loading a kernel, but not the thread.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
