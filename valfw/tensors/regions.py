"""Stretches of memory that are too large to copy whole, on the host or on a device."""

import mmap
import sys
from typing import Any, Protocol

import numpy as np

from valfw.errors import Unsupported
from valfw.tensors.dtypes import Array

# Python names it from 3.13 on. Without it, Linux refuses more address space than it has memory.
_NO_RESERVE = 0x4000 if sys.platform == "linux" else 0


class Region(Protocol):
    """Its contents are arbitrary until they are written. Offsets and counts are in bytes."""

    @property
    def buffer(self) -> Any:
        """What a `View` of it holds."""

    def write(self, offset: int, data: Array) -> None: ...

    def read(self, offset: int, count: int) -> Array: ...


class HostRegion:
    """It costs address space alone, but for the pages that are touched."""

    def __init__(self, size: int) -> None:
        try:
            mapped = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
        except OSError as error:
            raise Unsupported(f"it needs {gibibytes(size)} of address space: {error}") from None
        if hasattr(mmap, "MADV_NOHUGEPAGE"):
            mapped.madvise(mmap.MADV_NOHUGEPAGE)  # or each row would cost 2 MiB
        self.bytes = np.frombuffer(mapped, np.uint8)
        self.buffer: Any = self.bytes

    def write(self, offset: int, data: Array) -> None:
        self.bytes[offset : offset + data.size] = data

    def read(self, offset: int, count: int) -> Array:
        return self.bytes[offset : offset + count]


def gibibytes(size: float) -> str:
    return f"{size / 2**30:.1f} GiB"


def require_room(size: int, room: float) -> None:
    if size > room:
        raise Unsupported(f"it needs {gibibytes(size)} of memory, and {gibibytes(room)} are free")
