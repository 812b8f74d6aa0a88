"""Compiles the inner loops with Numba, and keeps the result for later runs."""

import logging
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_kept = True


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached and free of the interpreter's lock."""

    def decorate(function: Function) -> Function:
        global _kept
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written
            _kept = False
            return numba.njit(nogil=True, **options)(function)

    return decorate


def start_without_blas() -> None:
    """Stop Numba's look for BLAS, which imports half of SciPy: a fifth of a short command's time.

    No loop here needs it. A host program's might, so only the command line calls this.
    """
    if (probed := "scipy.linalg.cython_blas") not in sys.modules:
        sys.modules[probed] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[probed]


class _Announcer(event.Listener):
    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("mmf."):
            _announce()

    def on_end(self, compilation: event.Event) -> None: ...


@cache
def _announce() -> None:
    when = "once" if _kept else "every time: set NUMBA_CACHE_DIR to a folder that can be written"
    logging.getLogger(__name__).info("compiling for this processor, which takes a few seconds, %s", when)


event.register("numba:compile", _Announcer())
