"""The parent's handle on one runner process."""

import contextlib
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from itertools import takewhile
from multiprocessing.connection import Connection
from typing import Any

from valfw.model.case import Outcome
from valfw.settings import Settings
from valfw.worker import clock

_OUTPUT_SHOWN = 4000
_POLL_MILLISECONDS = 50
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_CPU_MAX_CU_COUNT",
)


class Process:
    """It is started with exec, never forked: a fork hangs once torch has run."""

    def __init__(self, settings: Settings) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed in close)
        self._read_to = 0
        self.alive = True
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(clock.SIZE)
            self._clock = clock.Clock(shared.fileno())
            descriptors = theirs.fileno(), shared.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "valfw.worker.main", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=descriptors,
                env=_environment(settings),
                cwd=settings.start,
                start_new_session=True,  # Ctrl-C is for the parent, which kills the whole group
            )
        self._connection = Connection(ours.detach())
        self._poll = select.poll()
        self._poll.register(self._connection, select.POLLIN)
        self.send(pickle.dumps(settings))

    def send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):  # it has died, and `receive` will say how
            self._connection.send_bytes(message)

    def receive(self) -> tuple[Any, str]:
        """The next answer, and what was printed on the way. A death is a failed Outcome."""
        while not self._poll.poll(_POLL_MILLISECONDS):
            deadline, limit, _ = self._clock.read()
            if self._process.poll() is not None:
                break
            if deadline and time.monotonic() > deadline and not self._poll.poll(0):
                message = f"the kernel did not return within the limit of {limit:g} s"
                return self._dead(Outcome("failed", "timeout", message))
        try:
            if not self._poll.poll(0):
                raise EOFError
            result, position, broken = self._connection.recv()
        except (EOFError, OSError):
            return self._dead(self._crash())
        output = self._output(position)
        if broken:
            self.close()
        return result, output

    def close(self, politely: bool = False) -> None:
        """`politely` lets exit handlers run first, such as a profiler's or a sanitizer's."""
        if self.alive:
            self.alive = False
            self._connection.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(2 if politely else 0)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._log.close()

    def _crash(self) -> Outcome:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        code, reading = self._process.returncode, self._clock.read()
        how = f"exited with status {code}"
        if code and code < 0:
            name = next((s.name for s in signal.Signals if s == -code), f"signal {-code}")
            how = f"was killed by {name} ({signal.strsignal(-code)})"
        lines = [f"the process {how} {'in' if reading.deadline else 'between calls of'} the kernel"]
        if reading.fence and code in (-signal.SIGSEGV, -signal.SIGBUS):
            lines.append(
                f"why    a protected page lay right {reading.fence} each tensor, and the call "
                "without one survived: look for a stray read"
            )
        lines += _last_words(self._unread())
        return Outcome("failed", "crash", "\n  ".join(lines), cause=how)

    def _dead(self, outcome: Outcome) -> tuple[Outcome, str]:
        self.close()
        return outcome, ""

    def _unread(self) -> str:
        return self._output(os.fstat(self._log.fileno()).st_size)

    def _output(self, position: int) -> str:
        start, self._read_to = max(self._read_to, position - _OUTPUT_SHOWN), position
        if start >= position:
            return ""
        return os.pread(self._log.fileno(), position - start, start).decode(errors="replace")


def _last_words(output: str) -> list[str]:
    """What a dying process printed, and the innermost frames of its Python stack."""
    printed, _, stack = output.partition("Fatal Python error")
    frames = [line.strip() for line in stack.splitlines() if line.strip().startswith("File ")]
    theirs = takewhile(lambda line: "/valfw/harness/" not in line, frames)
    return [*printed.strip().splitlines()[-3:], *list(theirs)[:3]]


def _environment(settings: Settings) -> dict[str, str]:
    environment = dict(os.environ)
    paths = dict.fromkeys([*filter(None, sys.path), str(settings.start), str(settings.root)])
    environment["PYTHONPATH"] = os.pathsep.join(paths)
    # Idle BLAS threads otherwise spin for a long time after each product, and starve pytest.
    environment.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Under xdist the workers share the cores, so their thread pools must not each take all.
    if workers := int(environment.get("PYTEST_XDIST_WORKER_COUNT", 0)):
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        environment = dict.fromkeys(_THREAD_LIMITS, str(max(1, cores // workers))) | environment
    return environment
