"""One run of the command, and the frames on its standard input and output."""

import fcntl
import os
import select
import subprocess
import sys
import tempfile
import time
import weakref
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from valfw.backends.remote.protocol import HEADER_BYTES, MAGIC, Kind, frame, read_header
from valfw.errors import LinkError

_CHUNK = 64 << 10
# Large tensors then need fewer turns between the processes.
_PIPE_BYTES = 1 << 20
# A banner is skipped, but a program that prints for ever is no runner.
_MOST_NOISE = 1 << 20
_SHOWN_BYTES, _SHOWN_LINES = 2000, 12
_SECONDS_TO_EXIT = 0.5
_THROUGH_A_TERMINAL = MAGIC.replace(b"\n", b"\r\n")


class Link:
    """Every method raises LinkError, after which the link must be closed."""

    def __init__(self, command: Sequence[str], folder: Path, patience: float) -> None:
        """`patience` is for how many seconds the other side may be silent for no reason."""
        self._patience, self._serial = patience, 0
        # Of the protocol. It is the runner's, once that has said hello.
        self.version = 0
        self._received = bytearray()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (closed in close)
        try:
            # It stays in this process's group, so that whatever ends the worker ends it too.
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                cwd=folder,
            )
        except OSError as error:
            self._errors.close()
            raise LinkError(f"cannot be run in {folder}: {error.strerror}") from None
        self._end = weakref.finalize(self, _end, self._process)
        assert self._process.stdin
        assert self._process.stdout
        self._to, self._from = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._to, False)
        if sys.platform == "linux":
            with suppress(OSError):  # a user's pipes have a quota
                fcntl.fcntl(self._to, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
                fcntl.fcntl(self._from, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._from, select.POLLIN)
        self._writable.register(self._to, select.POLLOUT)

    def hello(self) -> memoryview:
        """The runner's first message. What comes before it, such as a login banner, is skipped."""
        deadline = time.monotonic() + self._patience
        while (start := self._received.find(MAGIC)) < 0:
            if _THROUGH_A_TERMINAL in self._received:
                self._received.clear()
                raise LinkError(
                    "runs in a terminal, which alters bytes: use ssh -T or adb shell -T"
                )
            if len(self._received) > _MOST_NOISE or time.monotonic() > deadline:
                raise LinkError("prints much, but not the hello of a runner")
            self._read(deadline - time.monotonic(), f"said no hello in {self._patience:g} s")
        del self._received[:start]
        return self._receive(Kind.HELLO, self._patience)

    def exchange(self, kind: Kind, body: bytes, seconds: float) -> memoryview:
        """The reply to a request, for which the runner may take so many `seconds`."""
        self._serial = (self._serial + 1) % 2**32
        self._send(frame(self.version, kind, self._serial, body))
        return self._receive(Kind.REPLY, seconds + self._patience)

    def close(self) -> str:
        """Ends the command, and returns what it printed beside the protocol."""
        self._end()
        with self._errors:
            size = os.fstat(self._errors.fileno()).st_size
            errors = os.pread(self._errors.fileno(), _SHOWN_BYTES, max(0, size - _SHOWN_BYTES))
        noise = self._received.partition(MAGIC)[0][:_SHOWN_BYTES]
        lines = _lines(noise)[:_SHOWN_LINES] + _lines(errors)[-_SHOWN_LINES:]
        return "\n".join(lines)

    def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self._to, rest) :]
            except BlockingIOError:
                if not self._writable.poll(1000 * self._patience):
                    raise LinkError(f"took no input for {self._patience:g} s") from None
            except OSError:
                raise self._disconnected() from None

    def _receive(self, kind: Kind, seconds: float) -> memoryview:
        received = self._received
        while MAGIC.startswith(received[: len(MAGIC)]) and len(received) < HEADER_BYTES:
            self._read(seconds, "")
        if not received.startswith(MAGIC):
            raise LinkError("printed something else where an answer was due")
        header = read_header(received)
        if (header.kind, header.serial) != (kind, self._serial):
            raise LinkError("answered out of turn")
        self.version = header.version
        end = HEADER_BYTES + header.length
        while len(received) < end:
            self._read(self._patience, "")
        body = memoryview(received)[HEADER_BYTES:end]
        if zlib.adler32(body) != header.body_sum:
            raise LinkError("sent an answer with a wrong checksum: something else wrote into it")
        self._received = received[end:]
        return body

    def _read(self, seconds: float, silence: str) -> None:
        # poll takes a C int.
        if not self._readable.poll(min(max(0, 1000 * seconds), 2**31 - 1)):
            raise LinkError(silence or f"was silent for {seconds:g} s")
        chunk = os.read(self._from, _CHUNK)
        if not chunk:
            raise self._disconnected()
        self._received += chunk

    def _disconnected(self) -> LinkError:
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(_SECONDS_TO_EXIT)
            how = f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"
            return LinkError(f"disconnected: it {how}")
        return LinkError("disconnected")


def _end(process: "subprocess.Popen[bytes]") -> None:
    """A runner exits at the end of its input, even while a kernel hangs."""
    assert process.stdin
    assert process.stdout
    process.stdin.close()
    process.stdout.close()
    for harsher in (process.terminate, process.kill):
        try:
            process.wait(_SECONDS_TO_EXIT)
            return
        except subprocess.TimeoutExpired:
            harsher()
    process.wait()


def _lines(data: bytes | bytearray) -> list[str]:
    """Without control characters, since nonsense must not drive the user's terminal."""
    lines = data.decode(errors="replace").splitlines()
    return ["".join(c if c.isprintable() else "?" for c in line) for line in lines if line.strip()]
