"""The host's processor: its name, its caches, and how fast it runs just now."""

import os
import platform
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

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
