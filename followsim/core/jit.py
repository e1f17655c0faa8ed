"""The one way kernels are compiled: cached on disk, and announced the first time."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

F = TypeVar("F", bound=Callable[..., Any])

# Every fast-math licence except those that assume NaN and infinity away.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "nogil": True}
_NOT_KEPT = "compiling kernels at every start, as {}; set NUMBA_CACHE_DIR to a folder for them"


class _Cache(caching.FunctionCache):
    """What `cache=True` installs, except that a kernel which cannot be saved still runs."""

    warned = False

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:
            if not _Cache.warned:
                _Cache.warned = True
                reason = f"{self.cache_path} cannot be written ({error.strerror})"
                print(f"followsim: {_NOT_KEPT.format(reason)}", file=sys.stderr)


def kernel(function: F) -> F:
    """Compile `function` on first call.

    Numba's cache watches only the kernel's own file, not those of the helpers that it calls.
    """
    dispatcher = numba.njit(**_OPTIONS)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # Numba found no folder that it may write to.
        _Announcer.news = _NOT_KEPT.format("no cache folder is writable")
    return cast(F, dispatcher)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that allocates nothing, compiled into the kernels that call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return numba.njit(**options)(function)


def timing_kernel_loads(report: Callable[[float], None]) -> AbstractContextManager[Any]:
    """As the block ends, reports the seconds it spent compiling kernels or loading them, if any."""
    return event.install_timer("numba:compiler_lock", report)


class _Announcer(event.Listener):
    announced = False
    news = "compiling kernels; later starts reuse them"

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("followsim")
        if ours and not self.announced:
            self.announced = True
            print(f"followsim: {self.news}", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
