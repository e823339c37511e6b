"""A backend whose tensors live in OpenCL buffers."""

import math
import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from valfw.backends.base import Backend, View
from valfw.backends.opencl_device import flushed_dtypes, label, open_queue, pyopencl
from valfw.backends.opencl_program import Program
from valfw.backends.opencl_timing import OpenCLStopwatch
from valfw.errors import RegistrationError, Unsupported
from valfw.model.case import Cache
from valfw.tensors.dtypes import Array, same_bits
from valfw.tensors.regions import Region, host_room, require_room
from valfw.timing.host import processor
from valfw.timing.stopwatch import Stopwatch


class _DeviceRegion:
    def __init__(self, queue: Any, size: int) -> None:
        cl = pyopencl()
        self._queue, self.buffer = queue, cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)

    def write(self, offset: int, data: Array) -> None:
        pyopencl().enqueue_copy(self._queue, self.buffer, data, dst_offset=offset)

    def read(self, offset: int, count: int) -> Array:
        data = np.empty(count, np.uint8)
        pyopencl().enqueue_copy(self._queue, data, self.buffer, src_offset=offset)
        return data

    def copy(self, target: int, source: int, count: int) -> None:
        places = {"byte_count": count, "src_offset": source, "dst_offset": target}
        pyopencl().enqueue_copy(self._queue, self.buffer, self.buffer, **places).wait()

    def same(self, one: int, other: int, count: int) -> bool:
        return same_bits(self.read(one, count), self.read(other, count))


class OpenCLBackend(Backend):
    """A backend for OpenCL kernels, which `program` builds.

    Its kernels get a `View` for each tensor, whose `buffer` is a `pyopencl.Buffer`.

    `device`, or else the variable VALFW_OPENCL_DEVICE, is a part of a device's or a platform's
    name. With neither, it takes the first GPU that works, or else the first device that does.
    """

    def __init__(
        self, name: str, *, device: str | None = None, known: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__(name, known=known)
        self._wanted = device

    @cached_property
    def queue(self) -> Any:
        return open_queue(self._wanted or os.environ.get("VALFW_OPENCL_DEVICE", ""))

    @cached_property
    def context(self) -> Any:
        return self.queue.context

    @cached_property
    def device(self) -> Any:
        return self.queue.device

    def program(
        self,
        path: str | os.PathLike[str],
        *more: str | os.PathLike[str],
        options: str | Sequence[str] = (),
    ) -> Program:
        """One program from these files, joined in order. Paths start at the calling file.

        `options` go to the compiler, as in "-cl-std=CL2.0 -cl-mad-enable".
        """
        folder = Path(sys._getframe(1).f_globals.get("__file__", "")).parent
        paths = [(folder / each).absolute() for each in (path, *more)]
        for each in paths:
            if not each.is_file():
                raise RegistrationError(f"backend {self.name!r}: there is no file {each}")
        words = [options] if isinstance(options, str) else options
        if not isinstance(words, Sequence) or not all(isinstance(word, str) for word in words):
            raise RegistrationError(
                f"backend {self.name!r}: options is text or a list of texts, not {options!r:.60}"
            )
        return Program(paths, lambda: self.queue, words)

    def start(self) -> str:
        if flushed := self._flushed_dtypes():
            return f"{label(self.device)}, may flush subnormals of {', '.join(flushed)}"
        return label(self.device)

    def _flushed_dtypes(self) -> tuple[str, ...]:
        return flushed_dtypes(self.device)

    def _alignment(self) -> int:
        """A sub-buffer may start only at a multiple of this. The device gives it in bits."""
        return max(super()._alignment(), int(self.device.mem_base_addr_align) // 8)

    def upload(self, data: Array) -> Any:
        cl = pyopencl()
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self.context, flags, hostbuf=data)

    def download(self, buffer: Any) -> Array:
        data = np.empty(buffer.size, np.uint8)
        self._copy([(data, buffer)])
        return data

    def overwrite(self, buffer: Any, data: Array) -> Any:
        self._copy([(buffer, data)])
        return buffer

    def _overwrite_all(self, pairs: Sequence[tuple[Any, Array]]) -> list[Any]:
        if type(self).overwrite is not OpenCLBackend.overwrite:
            return super()._overwrite_all(pairs)
        self._copy(pairs)
        return [buffer for buffer, _ in pairs]

    def _download_all(self, buffers: Sequence[Any]) -> list[Any]:
        if type(self).download is not OpenCLBackend.download:
            return super()._download_all(buffers)
        pairs = [(np.empty(buffer.size, np.uint8), buffer) for buffer in buffers]
        self._copy(pairs)
        return [data for data, _ in pairs]

    def _stopwatch(self, cache: Cache | None) -> Stopwatch:
        return OpenCLStopwatch(self.queue, cache)

    def _hardware(self, started: str) -> str:
        if self.device.type & pyopencl().device_type.CPU:
            return f"{self.device.platform.name.strip()}; {processor()}"
        return label(self.device)

    def _room(self, dense: bool = False) -> float:
        if type(self).upload is not OpenCLBackend.upload:
            return 0
        on_host = host_room(dense) if self.device.type & pyopencl().device_type.CPU else math.inf
        return min(float(self.device.max_mem_alloc_size), on_host)

    def _reserve(self, size: int, dense: bool = False) -> Region:
        require_room(size, self._room())
        return _DeviceRegion(self.queue, size)

    def _copy(self, pairs: Sequence[tuple[Any, Any]]) -> None:
        """Each pair is a target and its source. Waiting costs more than a small copy does."""
        cl = pyopencl()
        cl.wait_for_events(
            [cl.enqueue_copy(self.queue, *pair, is_blocking=False) for pair in pairs]
        )

    def synchronize(self) -> None:
        self.queue.finish()

    def wrap(self, view: View) -> View:
        if view.dtype == np.float64 and "cl_khr_fp64" not in self.device.extensions:
            raise Unsupported(f"{label(self.device)} has no f64 (cl_khr_fp64)")
        return view

    def to_numpy(self, result: Any) -> Array:
        """A `function` returns a `View`, a `pyopencl.array.Array` or a NumPy array."""
        if isinstance(result, View):
            data = self.download(result.buffer)
            return np.ndarray(result.shape, result.dtype, data, result.offset, result.strides)
        return np.asarray(result.get() if hasattr(result, "get") else result)
