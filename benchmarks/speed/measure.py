"""Wall time and peak memory of a command, its child processes included. Linux only."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    # The sum of each process's own peak.
    mebibytes: float
    # Processor time over wall time.
    cores: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB, {self.cores:.2f} cores busy"


def pytest_cost(folder: Path, *arguments: str, repeats: int = 3) -> Cost:
    """The best of a few runs."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return min(_cost(command, folder) for _ in range(repeats))


def _cost(command: list[str], folder: Path) -> Cost:
    peaks: dict[int, int] = {}
    with tempfile.TemporaryFile() as log:
        start, before = time.perf_counter(), sum(os.times()[2:4])
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, OSError, TypeError):  # one has just ended
                for member in (process, *process.children(recursive=True)):
                    status = Path(f"/proc/{member.pid}/status").read_text()
                    peaks[member.pid] = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode()[-3000:])
    return Cost(seconds, sum(peaks.values()) / 1024, (sum(os.times()[2:4]) - before) / seconds)
