"""Times a kernel by the profiling events of the OpenCL commands that it enqueues."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from valfw.backends.opencl_device import pyopencl
from valfw.model.case import Cache
from valfw.timing.cuda import FLUSHED_BYTES
from valfw.timing.host import evict_caches
from valfw.timing.stopwatch import Call, Lap, Stopwatch

# The functions through which all of pyopencl enqueues kernels, copies and fills.
_COMMANDS = (
    "enqueue_nd_range",
    "_enqueue_copy",
    "_enqueue_fill",
    "_enqueue_read",
    "_enqueue_write",
)


class OpenCLStopwatch(Stopwatch):
    """The time of a call is the sum of those of its commands, without the gaps between them."""

    name = "OpenCL events"

    def __init__(self, queue: Any, cache: Cache | None) -> None:
        cl = pyopencl()
        self.on_host = bool(queue.device.type & cl.device_type.CPU)
        super().__init__(cache or ("warm" if self.on_host else "cold"))
        self._queue, self._ballast = queue, None
        if self.cache == "cold" and not self.on_host:
            size = min(FLUSHED_BYTES, queue.device.max_mem_alloc_size // 4 * 4)
            self._ballast = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
        self._commands = [
            (module, name, function)
            for module in (cl, cl._cl)
            for name, function in vars(module).items()
            if name.startswith(_COMMANDS)
        ]

    def time(self, call: Call, count: int = 1) -> Lap:
        cl, queue = pyopencl(), self._queue
        if self._ballast:
            cl.enqueue_fill_buffer(queue, self._ballast, np.int32(0), 0, self._ballast.size)
        elif self.cache == "cold":
            evict_caches()
        with self._noted() as events:
            before = cl.enqueue_marker(queue)
            result = call()
            after = cl.enqueue_marker(queue)
        for event in [*events, after]:  # one by one, since they may be of several contexts
            event.wait()
        with suppress(cl.Error):  # a queue of the kernel's own may have no profiling
            if events:
                return Lap(sum(e.profile.end - e.profile.start for e in events) / 1e9, result)
        # A library in C enqueues unseen. This span includes the time that it takes to do so.
        self.name = "OpenCL markers"
        return Lap(max(0, after.profile.end - before.profile.end) / 1e9, result)

    @contextmanager
    def _noted(self) -> Iterator[list[Any]]:
        events: list[Any] = []

        def noting(function: Callable[..., Any]) -> Callable[..., Any]:
            def enqueue(*arguments: Any, **keywords: Any) -> Any:
                events.append(function(*arguments, **keywords))
                return events[-1]

            return enqueue

        for module, name, function in self._commands:
            setattr(module, name, noting(function))
        try:
            yield events
        finally:
            for module, name, function in self._commands:
                setattr(module, name, function)
