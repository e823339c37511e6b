"""What a clock must offer to time calls, and the host's own."""

import gc
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple

from valfw.model.case import Cache
from valfw.timing.host import evict_caches

Call = Callable[[], Any]


class Lap(NamedTuple):
    # For one call, as a mean.
    seconds: float
    # What the last call returned.
    result: Any


class Stopwatch(ABC):
    # For the reader of a time.
    name: str
    # Whether short calls should be timed many at once.
    batches = False
    # Whether the host's processor does the work, so that its load bears on the time.
    on_host = False

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    @abstractmethod
    def time(self, call: Call, count: int = 1) -> Lap:
        """Make so many calls, and wait for them. `count` is 1 unless it `batches`."""


class HostStopwatch(Stopwatch):
    """Times as `timeit` does: calls back to back, with the garbage collector off."""

    name = "the host's clock"
    on_host = True

    def __init__(self, cache: Cache = "warm", synchronize: Call | None = None) -> None:
        """`synchronize` waits for what a call leaves running, and is part of the time."""
        super().__init__(cache)
        self.batches = cache == "warm"
        self._synchronize = synchronize

    def time(self, call: Call, count: int = 1) -> Lap:
        if self._synchronize:
            self._synchronize()
        if self.cache == "cold":
            evict_caches()
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._time(call, count)
        finally:
            if collecting:
                gc.enable()

    def _time(self, call: Call, count: int) -> Lap:
        now, others, synchronize = _now, repeat(None, count - 1), self._synchronize
        now()  # so that reading the clock is not itself cold
        start = now()
        # A result is dropped at once, so that the next call can have its memory.
        for _ in others:
            call()
        result = call()
        if synchronize:
            synchronize()
        return Lap((now() - start) / count / 1e9, result)


# Taken at import, before a kernel's file could replace it.
_now = time.perf_counter_ns
