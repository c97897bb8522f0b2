"""How the core is compiled.

There is no fast-math and no call into the platform's maths library, so every CPU gives the same bits.
"""

import gc
import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable

from streamdetect.core.compiling.linking import LinkOnly

# Kernels never allocate, so reference counts on their arrays would only cost time.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Inlined into compiled callers; plain Python when called from Python."""
    return cast(Function, register_jitable(forceinline=True, pipeline_class=LinkOnly, **_OPTIONS)(function))


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, but called rather than inlined: for large or rare work, which keeps compilation short."""
    return cast(Function, register_jitable(pipeline_class=LinkOnly, **_OPTIONS)(function))


@kernel
def indices(first: int, end: int) -> range:
    """A range that is known not to be negative, which lets a loop over it vectorise."""
    return range(np.uint64(first), np.uint64(end))


@cache
def _fingerprint() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def compile_for[Function: Callable[..., Any]](function: Function, *examples: Any) -> Function:
    """`function` as machine code that releases the GIL, for arguments of exactly the examples' types.

    The result checks no types, which is most of the cost of a call: callers normalise their arrays first.
    """
    # Numba's cache notices edits to the function's own file only, so its name has to speak for the others.
    function.__qualname__ = f"{function.__name__}_{_fingerprint()}"
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    collecting = gc.isenabled()
    gc.disable()  # the compiler makes many objects and little garbage
    try:
        with numba.core.event.install_listener("numba:compile", _Announcer(dispatcher)):
            return cast(Function, dispatcher.compile(tuple(map(numba.typeof, examples))))
    finally:
        if collecting:
            gc.enable()


@cache
def _announce(kept: str) -> None:
    """Once, however many entry points are compiled."""
    logging.getLogger("streamdetect").warning("Compiling for this machine (up to about a minute; %s).", kept)


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    """Says why nothing is happening when the cache is cold."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"] is self._dispatcher:
            _announce("this happens once" if self._dispatcher.stats.cache_path else "set NUMBA_CACHE_DIR to keep it")

    def on_end(self, event: Any) -> None:
        pass
