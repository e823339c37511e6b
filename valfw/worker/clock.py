"""The deadline of the kernel call in progress, in memory that both processes see.

The runner's process sets it, and the parent enforces it: a hung kernel may hold the GIL.
"""

import mmap
import struct
import sys
import threading
import time
from types import FrameType
from typing import NamedTuple

_LAYOUT = struct.Struct("dd8s")
SIZE = _LAYOUT.size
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
    # 0 while no kernel runs.
    deadline: float
    limit: float
    # Where a protected page lies: "before", "after" or "".
    fence: str


class Clock:
    def __init__(self, descriptor: int) -> None:
        self._shared = mmap.mmap(descriptor, SIZE)
        self._lock = threading.Lock()

    def read(self) -> Reading:
        deadline, limit, fence = _LAYOUT.unpack(self._shared[:])
        return Reading(deadline, limit, fence.rstrip(b"\0").decode())

    def start(self, limit: float, grace: float, fence: str) -> None:
        self._shared[:] = _LAYOUT.pack(time.monotonic() + limit + grace, limit, fence.encode())

    def stop(self) -> None:
        with self._lock:
            self._shared[:] = bytes(SIZE)

    def spare_compilers(self) -> None:
        """Start a thread that holds the deadline off while the kernel is being compiled."""
        main = threading.get_ident()

        def watch() -> None:
            while True:
                time.sleep(0.1)
                with self._lock:
                    deadline, limit, fence = self.read()
                    if deadline and _compiling(sys._current_frames().get(main)):
                        self.start(limit, 1.0, fence)

        threading.Thread(target=watch, daemon=True).start()


def _compiling(frame: FrameType | None) -> bool:
    while frame:
        place = f"{frame.f_code.co_filename}:{frame.f_code.co_name}"
        if any(part in place for part in _COMPILERS):
            return True
        frame = frame.f_back
    return False
