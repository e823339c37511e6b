"""Wall time and peak memory of a pytest run, its child processes included. Linux only."""

import contextlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from subprocess import SubprocessError
from typing import NamedTuple

import psutil

TURN_SECONDS = 1.0


class Cost(NamedTuple):
    seconds: float
    # The sum of each process's own peak.
    mebibytes: float
    # Processor time over wall time.
    cores: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB, {self.cores:.2f} cores busy"


class Run:
    """A run of pytest that can be paused. Its clock stops while it is."""

    def __init__(self, folder: Path, *arguments: str, variables: Mapping[str, str] = {}) -> None:
        self._command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
        self._folder = folder
        self._variables = {**os.environ, **variables}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process: psutil.Popen | None = None
        self._peaks: dict[int, int] = {}
        self._seconds = self._processor_seconds = 0.0

    def take_turn(self, seconds: float) -> bool:
        """Goes on for that long, and says whether it has ended."""
        start, before = time.perf_counter(), _children_seconds()
        if self._process is None:
            self._process = psutil.Popen(
                self._command,
                cwd=self._folder,
                env=self._variables,
                stdout=self._log,
                stderr=self._log,
            )
        self._for_each_process(psutil.Process.resume)
        while self._process.poll() is None and time.perf_counter() - start < seconds:
            self._for_each_process(self._note_peak)
            with contextlib.suppress(psutil.TimeoutExpired):
                self._process.wait(0.1)
        self._for_each_process(psutil.Process.suspend)
        exit_code = self._process.poll()  # only then does its processor time count as a child's
        self._seconds += time.perf_counter() - start
        self._processor_seconds += _children_seconds() - before
        if exit_code:
            self._log.seek(0)
            raise SubprocessError(self._log.read().decode()[-3000:])
        return exit_code is not None

    def cost(self) -> Cost:
        mebibytes = sum(self._peaks.values()) / 1024
        return Cost(self._seconds, mebibytes, self._processor_seconds / self._seconds)

    def close(self) -> None:
        self._for_each_process(psutil.Process.kill)
        self._log.close()

    def _note_peak(self, process: psutil.Process) -> None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        if peak := re.search(r"VmHWM:\s*(\d+)", status):
            self._peaks[process.pid] = int(peak[1])

    def _for_each_process(self, act: Callable[[psutil.Process], None]) -> None:
        if self._process is None:
            return
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in (self._process, *self._process.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess, OSError):
                    act(process)


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def in_turns(*runs: Run) -> list[Cost]:
    """Only one runs at a time, and they alternate, so the machine's drift falls on all alike."""
    with contextlib.ExitStack() as stack:
        going = [stack.enter_context(contextlib.closing(run)) for run in runs]
        while going:
            going = [run for run in going if not run.take_turn(TURN_SECONDS)]
    return [run.cost() for run in runs]


def pytest_cost(folder: Path, *arguments: str, repeats: int = 3) -> Cost:
    """The best of a few runs."""
    return min(in_turns(Run(folder, *arguments))[0] for _ in range(repeats))
