"""What else the machine is doing, as far as it bears on a time."""

import os
import time
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np

from valfw.timing.stopwatch import Call, HostStopwatch

_LAPS = 7
# A core's own caches hold about this much, and other processes do not compete for them.
_PRIVATE_BYTES = 1 << 20
_MOST_COPIED = 16 << 20


def yardsticks(size: int) -> tuple[float, ...]:
    """Seconds for fixed work: arithmetic and, beside a kernel of that `size` in bytes, a copy.

    The copy moves about as many bytes as the kernel, and so depends on the same level of cache.
    """
    values, results = np.linspace(-1, 1, 2048, dtype=np.float32), np.empty(2048, np.float32)
    arithmetic = _time(partial(np.tanh, values, results), 16)
    if size <= _PRIVATE_BYTES:
        return (arithmetic,)
    source, target = np.ones((2, min(size // 2, _MOST_COPIED) // 64 * 64), np.uint8)
    return arithmetic, _time(partial(np.copyto, target, source), 1)


def _time(call: Call, count: int) -> float:
    stopwatch = HostStopwatch()
    return median(stopwatch.time(call, count).seconds for _ in range(_LAPS))


class Usage(NamedTuple):
    """Seconds so far: on the wall, and of the processor in this thread, process and machine."""

    wall: float
    thread: float
    process: float
    machine: float

    @classmethod
    def now(cls) -> "Usage":
        return cls(time.perf_counter(), time.thread_time(), time.process_time(), _machine_time())

    def crowding(self) -> float:
        """The share of all cores that other processes have had since, if this one used threads.

        The system counts in ticks, so only a mean of many such shares tells much.
        """
        wall, thread, process, machine = (b - a for a, b in zip(self, Usage.now(), strict=True))
        if not machine or process - thread < 0.05 * process:
            return 0.0
        return (machine - process) / wall / (os.cpu_count() or 1)


def _machine_time() -> float:
    """0 where there is no /proc."""
    try:
        with open("/proc/stat") as file:
            user, nice, system, _idle, _waiting, *others = map(int, file.readline().split()[1:9])
    except (OSError, ValueError):
        return 0.0
    return (user + nice + system + sum(others)) / os.sysconf("SC_CLK_TCK")
