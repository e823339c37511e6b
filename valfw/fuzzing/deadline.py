"""Ends a search on time, even where a kernel takes minutes over a large case."""

import math
import time

from valfw.worker.clock import Reading

# A call that hangs has met its own limit by then, unless the case is large.
_GRACE = 30.0


class Deadline:
    """A supervisor calls it while it waits. Raises TimeoutError, which ends the worker."""

    def __init__(self) -> None:
        self._end, self._grace = math.inf, _GRACE

    def set(self, end: float, timeout: float | None = None) -> None:
        """`timeout` is the limit on each call, if the user gave one."""
        self._end, self._grace = end, _GRACE + (timeout or 0)

    def __call__(self, _reading: Reading, waited: float) -> None:
        if waited > self._grace and time.monotonic() > self._end:
            raise TimeoutError
