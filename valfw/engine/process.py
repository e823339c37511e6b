"""The parent's handle on one worker process."""

import os
import pickle
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from valfw.caches import cache_variables
from valfw.engine.forks import Forked, ForkServer
from valfw.errors import is_own
from valfw.model.failure import Death, Frame
from valfw.settings import Settings
from valfw.worker import clock
from valfw.worker.channel import Channel, Message

# Of what one call prints, so many bytes are kept from each end.
_OUTPUT_KEPT = 32 << 10
_SOCKET_BYTES = 192 << 10
_POLL_MILLISECONDS = 50
_SECONDS_TO_EXIT = 2
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_CPU_MAX_CU_COUNT",
)
# What faulthandler prints.
_DUMP = re.compile(r"Fatal Python error: |Stack \(most recent call first\)")
_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_DUMP_LINES = (
    "  File ",
    "  ...",
    "Stack (most",
    "Extension modules",
    "  <no Python",
    "Current thread",
)

# Is told what the worker is doing, and for how many seconds it has been waited for.
Waiting = Callable[[clock.Reading, float], None]


class Answer(NamedTuple):
    # The id of the request that it answers.
    request: str
    result: Any
    printed: str
    left_thread: bool = False


class Process:
    """It is never a fork of this process: a fork hangs once torch has run."""

    def __init__(self, settings: Settings, forks: ForkServer | None = None) -> None:
        pickled = _pickled(settings)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed in close)
        self._read_to = 0
        self.alive = True
        ours, theirs = socket.socketpair()
        # So many bytes of requests may wait for an answer. With more, each side could block on
        # the other. Systems count their own overhead in the buffer, and so it is not filled.
        self.capacity = min(_enlarged_buffer(ours), _enlarged_buffer(theirs)) // 4
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(clock.SIZE)
            self._clock = clock.Clock(shared.fileno())
            descriptors = theirs.fileno(), shared.fileno()
            forked = forks.fork([*descriptors, self._log.fileno()]) if forks else None
            self._process: Forked | subprocess.Popen[bytes] = forked or subprocess.Popen(
                # Unbuffered, C's stdio too, so that what is printed before a crash is not lost.
                [sys.executable, "-P", "-u", "-m", "valfw.worker.main", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=descriptors,
                env=environment_for(settings),
                cwd=settings.start,
                start_new_session=True,  # Ctrl-C is for the parent, which ends the whole group
            )
        self._channel = Channel(ours)
        self._poll = select.poll()
        self._poll.register(ours, select.POLLIN)
        self.send(Message(pickled))

    @property
    def loading(self) -> str:
        """The file that it was last importing, or the backend that it was starting."""
        return self._clock.read().subject or "a backend"

    def send(self, message: Message) -> None:
        with suppress(OSError):  # it has died, and `receive` will say how
            self._channel.send(message)

    def receive(self, waiting: Waiting) -> Answer | Death:
        """`waiting` is called a few times a second until the answer comes."""
        start = time.monotonic()
        while not self._poll.poll(_POLL_MILLISECONDS) and self._process.poll() is None:
            now = self._clock.read()
            if now.deadline and time.monotonic() > now.deadline and not self._poll.poll(0):
                self._interrupt()
                return self._death(now, timed_out=True)
            waiting(now, time.monotonic() - start)
        try:
            if not self._poll.poll(0):
                raise EOFError
            request, result, position, broken, left_thread = self._channel.receive()
        except (EOFError, OSError):
            self._wait(5)
            return self._death(self._clock.read(), timed_out=False)
        answer = Answer(request, result, self._output(position), left_thread)
        if broken:
            self.close()
        return answer

    def close(self, busy: bool = False) -> None:
        """Its exit handlers get time to run, such as a profiler's or a sanitizer's."""
        if not self.alive:
            return
        self.alive = False
        try:
            self._channel.close()
            if busy:
                self._interrupt()
            else:
                self._wait(_SECONDS_TO_EXIT)
        finally:
            self._signal(signal.SIGKILL)
            self._process.wait()
            self._log.close()

    def _interrupt(self) -> None:
        """Let `finally` blocks run before it is killed: torch's build lock is freed in one."""
        self._signal(signal.SIGINT)
        self._wait(_SECONDS_TO_EXIT)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def _wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def _death(self, last: clock.Reading, timed_out: bool) -> Death:
        output = self._output(os.fstat(self._log.fileno()).st_size)
        code = None if timed_out else self._process.returncode
        self._signal(signal.SIGKILL)
        self.close()
        printed, stack, dumped = _without_dump(output)
        users = [frame for frame in stack if not is_own(frame.file) and "runpy" not in frame.file]
        return Death(
            last.phase,
            code,
            limit=last.limit if timed_out else None,
            first_call=last.first_call,
            fence=last.fence,
            printed=printed,
            frames=users,
            in_other_thread=dumped and not any(is_own(frame.file) for frame in stack),
        )

    def _output(self, position: int) -> str:
        start, self._read_to = self._read_to, position
        length = max(0, position - start)
        if length <= 2 * _OUTPUT_KEPT:
            return self._read(start, length) if length else ""
        head = self._read(start, _OUTPUT_KEPT)
        tail = self._read(position - _OUTPUT_KEPT, _OUTPUT_KEPT)
        return f"{head}\n... {length - 2 * _OUTPUT_KEPT:,} bytes left out ...\n{tail}"

    def _read(self, start: int, length: int) -> str:
        return os.pread(self._log.fileno(), length, start).decode(errors="backslashreplace")


def _enlarged_buffer(end: socket.socket) -> int:
    """macOS starts with 8 KiB."""
    options = socket.SO_SNDBUF, socket.SO_RCVBUF
    for option in options:
        with suppress(OSError):
            end.setsockopt(socket.SOL_SOCKET, option, _SOCKET_BYTES)
    return min(end.getsockopt(socket.SOL_SOCKET, option) for option in options)


def _without_dump(output: str) -> tuple[str, list[Frame], bool]:
    """What a dying process printed itself, its Python stack, and whether that was dumped."""
    dump = _DUMP.search(output)
    if not dump:
        return output, [], False
    before, after = output[: dump.start()], output[dump.start() :]
    frames = [Frame(file, int(line), function) for file, line, function in _FRAME.findall(after)]
    # A sanitizer's handler runs after Python's, and so reports below the dump.
    lines = after.splitlines()[1:]
    rest = [line for line in lines if line and not line.startswith(_DUMP_LINES)]
    return "\n".join([before.rstrip("\n"), *rest]).strip("\n"), frames, True


def _pickled(settings: Settings) -> bytes:
    if not settings.make_backend:
        return pickle.dumps(settings)
    import cloudpickle  # for lambdas and closures; imported late, since few runs have any

    return bytes(cloudpickle.dumps(settings))


def environment_for(settings: Settings) -> dict[str, str]:
    environment = {**os.environ, **cache_variables()}
    paths = dict.fromkeys([*filter(None, sys.path), str(settings.start), str(settings.root)])
    environment["PYTHONPATH"] = os.pathsep.join(paths)
    # Idle BLAS threads otherwise spin for a long time after each product, and starve pytest.
    environment.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Under xdist the workers share the cores, so their thread pools must not each take all.
    if workers := int(environment.get("PYTEST_XDIST_WORKER_COUNT", 0)):
        for limit in _THREAD_LIMITS:
            environment.setdefault(limit, str(max(1, _cores() // workers)))
    return environment


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
