"""What a clock must offer to time calls, and the host's own."""

import gc
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from statistics import median
from typing import Any, NamedTuple

from valfw.model.case import Cache
from valfw.timing.host import Interruptions, evict_caches

Call = Callable[[], Any]

# Preparing may take far longer than the call.
_MOST_PREPARED = 15
# Taken at import, before a kernel's file could replace it.
_now = time.perf_counter_ns


class Lap(NamedTuple):
    # For one call.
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
        """Make at most so many calls, and wait for them. `count` is 1 unless it `batches`."""

    def time_prepared(self, call: Call, count: int, prepare: Call) -> Lap:
        """At most so many calls, each after `prepare`, which is not timed."""
        prepare()
        return self.time(call)


class HostStopwatch(Stopwatch):
    """Times as `timeit` does: calls back to back, with the garbage collector off.

    Unlike `timeit`, it leaves out time for which other processes kept a lone thread off its core.
    """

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
        with _without_collection():
            interruptions = Interruptions()
            seconds, result = self._time(call, count)
            return Lap(min(seconds, interruptions.seconds_without() / count), result)

    def time_prepared(self, call: Call, count: int, prepare: Call) -> Lap:
        """Short calls are timed in a tight loop, or their code would not stay in the caches."""
        if count == 1:
            return super().time_prepared(call, count, prepare)
        times = []
        with _without_collection():
            for _ in range(min(count, _MOST_PREPARED)):
                result = None
                prepare()
                if self._synchronize:
                    self._synchronize()
                seconds, result = self._time(call, 1)
                times.append(seconds)
        return Lap(median(times), result)

    def _time(self, call: Call, count: int) -> Lap:
        now, others, synchronize = _now, repeat(None, count - 1), self._synchronize
        start = now()
        # A result is dropped at once, so that the next call can have its memory.
        for _ in others:
            call()
        result = call()
        if synchronize:
            synchronize()
        return Lap((now() - start) / count / 1e9, result)


@contextmanager
def _without_collection() -> Iterator[None]:
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
