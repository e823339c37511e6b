"""Fresh workers in milliseconds, where importing torch would cost each of them seconds."""

import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from valfw.worker.forks import NUMBER


class Forked:
    """As much of `subprocess.Popen` as a worker's handle needs."""

    def __init__(self, answers: socket.socket, pid: int) -> None:
        self._answers, self.pid = answers, pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            if not select.select([self._answers], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("the worker", timeout or 0)
            code = _number(self._answers)
            self._answers.close()
            # A worker is killed when its server dies.
            self.returncode = -signal.SIGKILL if code is None else code
        return self.returncode


class ForkServer:
    """It starts to import at once. A fork is safe there, because torch has not run."""

    def __init__(self, modules: Sequence[str], environment: Mapping[str, str]) -> None:
        self._modules = modules
        # Otherwise asking whether there is a GPU starts CUDA, which no fork could then use.
        self._environment = {**environment, "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
        self._server: subprocess.Popen[bytes] | None = None
        if sys.platform == "linux":  # macOS's own libraries do not survive a fork
            self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        return self._server is not None

    def fork(self, descriptors: Sequence[int]) -> Forked | None:
        """None if the worker must be started anew."""
        if not self._server:
            return None
        if forked := self._request(descriptors):
            return forked
        self.close()
        self._start()
        if not (forked := self._request(descriptors)):
            self.close()
        return forked

    def close(self) -> None:
        if self._server:
            self._server.kill()
            self._server.wait()
            self._control.close()
            self._server = None

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        command = [sys.executable, "-P", "-u", "-m", "valfw.worker.forks", str(theirs.fileno())]
        with theirs:
            self._server = subprocess.Popen(
                [*command, *self._modules],
                stdin=subprocess.DEVNULL,
                # An import that fails here fails again in a new worker, which reports it.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=self._environment,
                start_new_session=True,
            )

    def _request(self, descriptors: Sequence[int]) -> Forked | None:
        answers, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            socket.send_fds(self._control, [b"\0"], [theirs.fileno(), *descriptors])
        if (pid := _number(answers)) is not None:
            return Forked(answers, pid)
        answers.close()
        return None


def _number(answers: socket.socket) -> int | None:
    """None if the server has died."""
    with suppress(OSError):
        if data := answers.recv(NUMBER.size, socket.MSG_WAITALL):
            return int(NUMBER.unpack(data)[0])
    return None
