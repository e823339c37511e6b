"""How loops are compiled, and how they are spread over threads.

numba notices only an edit to a cached loop's own file. After changing something that loops
call, such as tiles.py, delete this folder's __pycache__.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np

from valfw.tensors.dtypes import DType

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
# Below this many element operations, waking threads costs more than it saves.
SERIAL = 1 << 17
# No fastmath: it assumes that there are no NaNs, and reorders sums.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A loop that Python calls."""
    loop: Callable[..., Any] = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    return loop


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only compiled code may call, and that allocates nothing.

    Without a wrapper and without reference counts it compiles sooner.
    """
    options = {**_OPTIONS, "no_cpython_wrapper": True, "_nrt": False}
    inner: Callable[..., Any] = numba.njit(**options)(function)
    return inner


@cache
def working(dtype: DType) -> Any:
    """The scalar type that tiles hold. Loops are compiled for these four, not for each dtype."""
    if dtype.kind in "iub":
        return np.uint64 if dtype == np.uint64 else np.int64
    return np.float64 if dtype == np.float64 else np.float32


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS)


def launch(loop: Callable[..., None], units: int, cost: int, *args: Any) -> None:
    """Call `loop(first, last, *args)` on ranges that cover `units` of about `cost` each.

    Plain threads do what `parallel=True` does, without a second, much slower compilation.
    """
    threads = min(THREADS, units, units * cost // SERIAL)
    if threads > 1:
        edges = [units * thread // threads for thread in range(threads + 1)]
        list(_pool().map(lambda first, last: loop(first, last, *args), edges[:-1], edges[1:]))
    elif units:
        loop(0, units, *args)
