"""What the worker is doing and by when it must be done, in memory that both processes see.

The worker sets the deadline, and the parent enforces it: a hung kernel may hold the GIL.
"""

import mmap
import struct
import sys
import threading
import time
from types import FrameType
from typing import NamedTuple, get_args

from valfw.model.failure import Fence, Phase

# The subject is apart, since it is seldom set and the rest several times in each case.
_STATE, _SUBJECT = struct.Struct("ddBB??"), struct.Struct("256p")
SIZE = _STATE.size + _SUBJECT.size
_PHASES, _FENCES = get_args(Phase), get_args(Fence)
_COMPILERS = (
    "numba/core/compiler",
    "numba/core/dispatcher",
    "numba_cuda/numba/cuda/compiler",
    "triton/compiler/",
    "triton/runtime/build",
    "triton/runtime/autotuner.py:_bench",
    "cupy/cuda/compiler",
    "pyopencl/__init__.py:build",
    "torch/utils/cpp_extension",
    "torch/_dynamo/convert_frame",
)


class Reading(NamedTuple):
    # 0 while it is idle.
    deadline: float
    limit: float
    phase: Phase
    # Where a protected page lies.
    fence: Fence
    first_call: bool
    compiling: bool
    # The file that is being imported, or the backend that is being started.
    subject: str


class Clock:
    def __init__(self, descriptor: int = -1) -> None:
        """Without a descriptor nobody else sees it, and so nothing is enforced."""
        self._shared = mmap.mmap(descriptor, SIZE)
        self._lock = threading.RLock()

    def read(self) -> Reading:
        shared = self._shared[:]
        deadline, limit, phase, fence, first_call, compiling = _STATE.unpack_from(shared)
        subject = _SUBJECT.unpack_from(shared, _STATE.size)[0].decode(errors="replace")
        return Reading(
            deadline, limit, _PHASES[phase], _FENCES[fence], first_call, compiling, subject
        )

    def start(
        self, phase: Phase, limit: float, grace: float = 0, fence: Fence = "", first: bool = False
    ) -> None:
        deadline = time.monotonic() + limit + grace
        self._write(Reading(deadline, limit, phase, fence, first, False, ""))

    def _write(self, now: Reading) -> None:
        phase, fence = _PHASES.index(now.phase), _FENCES.index(now.fence)
        state = _STATE.pack(now.deadline, now.limit, phase, fence, now.first_call, now.compiling)
        with self._lock:
            self._shared[: _STATE.size] = state

    def set_subject(self, subject: str) -> None:
        encoded = subject.encode(errors="backslashreplace")
        self._shared[_STATE.size :] = _SUBJECT.pack(encoded[1 - _SUBJECT.size :])

    def stop(self) -> None:
        with self._lock:
            self._shared[:] = bytes(SIZE)

    def spare_compilers(self) -> None:
        """Start a thread that holds the deadline off while a kernel is being compiled."""
        main = threading.get_ident()

        def watch() -> None:
            while True:
                time.sleep(0.1)
                with self._lock:
                    now = self.read()
                    compiling = _compiling(sys._current_frames().get(main))
                    if now.deadline and compiling:
                        now = now._replace(deadline=time.monotonic() + now.limit + 1.0)
                    self._write(now._replace(compiling=compiling))

        threading.Thread(target=watch, daemon=True).start()


def _compiling(frame: FrameType | None) -> bool:
    while frame:
        place = f"{frame.f_code.co_filename}:{frame.f_code.co_name}"
        if any(part in place for part in _COMPILERS):
            return True
        frame = frame.f_back
    return False
