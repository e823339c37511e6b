"""The host's processor: its name, its caches, and its scheduler."""

import math
import os
import platform
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

_LEAST_SWEPT, _MOST_SWEPT = 64 << 20, 1 << 30
# In /proc/cpuinfo. Arm has no model name, and a virtual machine's may be only the brand.
_MODEL_FIELDS = {"cpu family": "family", "model": "model", "CPU part": "part"}


@cache
def processor() -> str:
    """Such as "AMD EPYC, family 25, model 1, 2 cores". The cores are those that may be used."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return ", ".join([*_model(), f"{cores} core{'' if cores == 1 else 's'}"])


def _model() -> list[str]:
    fields: dict[str, str] = {}
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "darwin":
            command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return [subprocess.check_output(command, text=True).strip()]
        for line in Path("/proc/cpuinfo").read_text(errors="replace").splitlines():
            key, _, value = line.partition(":")
            fields.setdefault(key.strip(), " ".join(value.split()))
    numbers = [f"{word} {fields[key]}" for key, word in _MODEL_FIELDS.items() if key in fields]
    return [fields.get("model name") or platform.machine(), *numbers]


class Interruptions:
    """Linux counts the time for which a thread could have run, and was made to wait."""

    def __init__(self) -> None:
        self._began = time.perf_counter()
        self._waited, self._elsewhere = _waited(), _in_other_threads()

    def seconds_without(self) -> float:
        """Since it was made. Infinite if other threads have worked, perhaps during those waits."""
        waited, elsewhere = _waited() - self._waited, _in_other_threads() - self._elsewhere
        rest = time.perf_counter() - self._began - waited
        return rest if waited > 0 and elsewhere < 0.02 * rest else math.inf


def _waited() -> float:
    try:
        statistics = _scheduler_statistics(threading.get_native_id())
        return int(os.pread(statistics.fileno(), 128, 0).split()[1]) / 1e9
    except OSError:
        return 0.0


@lru_cache(maxsize=1)
def _scheduler_statistics(thread: int) -> BinaryIO:
    """It stays open, since opening it would disturb the caches before each short call."""
    return open(f"/proc/self/task/{thread}/schedstat", "rb", buffering=0)


def _in_other_threads() -> float:
    return time.process_time() - time.thread_time()


def evict_caches() -> None:
    """Read enough other memory to push out what this core's caches hold."""
    _ballast().max()


@cache
def _ballast() -> Any:
    sizes = [0]
    for path in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size"):
        with suppress(OSError, ValueError):
            sizes.append(int(path.read_text().strip().removesuffix("K")) << 10)
    # Not zeros, whose pages could all be one. A cache keeps some old lines through a short sweep.
    return np.ones(min(max(4 * max(sizes), _LEAST_SWEPT), _MOST_SWEPT), np.uint8)
