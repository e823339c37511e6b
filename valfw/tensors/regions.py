"""Stretches of memory that are too large to copy whole, on the host or on a device."""

import math
import mmap
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from valfw.errors import Unsupported
from valfw.tensors.dtypes import Array, same_bits

# Python names it from 3.13 on. Without it, Linux refuses more address space than it has memory.
_NO_RESERVE = 0x4000 if sys.platform == "linux" else 0


class Region(Protocol):
    """Its contents are arbitrary until they are written. Offsets and counts are in bytes."""

    @property
    def buffer(self) -> Any:
        """What a `View` of it holds."""

    def write(self, offset: int, data: Array) -> None: ...

    def read(self, offset: int, count: int) -> Array: ...

    def copy(self, target: int, source: int, count: int) -> None: ...

    def same(self, one: int, other: int, count: int) -> bool: ...


class HostRegion:
    def __init__(self, memory: Array) -> None:
        self.bytes = memory
        self.buffer: Any = memory

    @classmethod
    def of_size(cls, size: int, dense: bool) -> "HostRegion":
        """It costs address space alone, but for the pages that are touched."""
        try:
            mapped = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
        except OSError as error:
            raise Unsupported(f"it needs {gibibytes(size)} of address space: {error}") from None
        if sys.platform == "linux":
            with suppress(OSError):  # a kernel without huge pages
                mapped.madvise(mmap.MADV_HUGEPAGE if dense else mmap.MADV_NOHUGEPAGE)
        return cls(np.frombuffer(mapped, np.uint8))

    def write(self, offset: int, data: Array) -> None:
        self.bytes[offset : offset + data.size] = data

    def read(self, offset: int, count: int) -> Array:
        return self.bytes[offset : offset + count]

    def copy(self, target: int, source: int, count: int) -> None:
        self.write(target, self.read(source, count))

    def same(self, one: int, other: int, count: int) -> bool:
        return same_bits(self.read(one, count), self.read(other, count))


def host_room(dense: bool) -> float:
    if not dense:
        return math.inf
    import psutil  # only huge cases need it

    free: float = psutil.virtual_memory().available
    # A container's own limit.
    with suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def gibibytes(size: float) -> str:
    return f"{size / 2**30:.1f} GiB"


def require_room(size: int, room: float) -> None:
    if size > room:
        raise Unsupported(f"it needs {gibibytes(size)} of memory, and {gibibytes(room)} are free")
