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

_SUBJECT_BYTES = 255
_LAYOUT = struct.Struct(f"ddBB?{_SUBJECT_BYTES + 1}p")
SIZE = _LAYOUT.size
_PHASES, _FENCES = get_args(Phase), get_args(Fence)
_COMPILERS = (
    "numba/core/compiler",
    "numba/core/dispatcher",
    "numba_cuda/numba/cuda/compiler",
    "triton/compiler/",
    "triton/runtime/build",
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
    # The file that is being imported, or the backend that is being started.
    subject: str


class Clock:
    def __init__(self, descriptor: int = -1) -> None:
        """Without a descriptor nobody else sees it, and so nothing is enforced."""
        self._shared = mmap.mmap(descriptor, SIZE)
        self._lock = threading.RLock()

    def read(self) -> Reading:
        deadline, limit, phase, fence, first_call, encoded = _LAYOUT.unpack(self._shared[:])
        subject = encoded.decode(errors="replace")
        return Reading(deadline, limit, _PHASES[phase], _FENCES[fence], first_call, subject)

    def start(
        self,
        phase: Phase,
        limit: float,
        grace: float = 0,
        fence: Fence = "",
        first: bool = False,
        subject: str = "",
    ) -> None:
        deadline = time.monotonic() + limit + grace
        encoded = subject.encode(errors="backslashreplace")[-_SUBJECT_BYTES:]
        places = _PHASES.index(phase), _FENCES.index(fence)
        state = _LAYOUT.pack(deadline, limit, *places, first, encoded)
        with self._lock:
            self._shared[:] = state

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
                    if now.deadline and _compiling(sys._current_frames().get(main)):
                        self._restart(now, grace=1.0)

        threading.Thread(target=watch, daemon=True).start()

    def _restart(self, now: Reading, grace: float) -> None:
        self.start(now.phase, now.limit, grace, now.fence, now.first_call, now.subject)


def _compiling(frame: FrameType | None) -> bool:
    while frame:
        place = f"{frame.f_code.co_filename}:{frame.f_code.co_name}"
        if any(part in place for part in _COMPILERS):
            return True
        frame = frame.f_back
    return False
