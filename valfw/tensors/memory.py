"""Tensors between guard bands, in pages that can be made to fault."""

import ctypes
import mmap
from collections import OrderedDict
from functools import cache

import numpy as np

from valfw.tensors.dtypes import Array, bits
from valfw.tensors.forms import ALIGNMENT, Geometry
from valfw.tensors.info import TensorInfo

PAGE = mmap.PAGESIZE
BAND = max(16 << 10, PAGE)
_KEPT_BYTES = 64 << 20
_KEPT_ARENAS = 256
_SHARED_BYTES = 4 << 20

_mprotect = ctypes.CDLL(None, use_errno=True).mprotect
_mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


class _Arena:
    """A band, whole pages for a tensor, and a band, between two walls that always fault."""

    def __init__(self, size: int) -> None:
        self.map = mmap.mmap(-1, size + 2 * BAND, flags=mmap.MAP_PRIVATE)
        if size > 4 << 20 and hasattr(mmap, "MADV_HUGEPAGE"):
            self.map.madvise(mmap.MADV_HUGEPAGE)  # far fewer page faults
        # On a view of these bytes alone, so that `array.base` leads nowhere that faults.
        self.bytes = np.frombuffer(memoryview(self.map)[BAND:-BAND], np.uint8)
        self.address = self.bytes.ctypes.data
        self.protect(-BAND, BAND, True)
        self.protect(size, BAND, True)

    def protect(self, start: int, length: int, on: bool) -> None:
        if _mprotect(self.address + start, length, 0 if on else mmap.PROT_READ | mmap.PROT_WRITE):
            raise OSError(ctypes.get_errno(), "mprotect failed")


# A backend's name, and the place of a tensor among those of one call.
Slot = tuple[str, int]
_arenas: OrderedDict[tuple[Slot, int], _Arena] = OrderedDict()


def _arena(slot: Slot, size: int) -> _Arena:
    """Mapping memory costs more than a small case does, so recent arenas are kept.

    Each backend has its own, where a thread that it leaves running can harm no other.
    """
    if size > _SHARED_BYTES:  # too dear to map for each backend
        slot = "", slot[1]
    if (slot, size) not in _arenas:
        kept = size + sum(length for _, length in _arenas)
        # Those of the same size are likely to be this case's other tensors.
        for key in [key for key in _arenas if key[1] != size]:
            if kept > _KEPT_BYTES or len(_arenas) > _KEPT_ARENAS:
                del _arenas[key]
                kept -= key[1]
        _arenas[slot, size] = _Arena(size)
    _arenas.move_to_end((slot, size))
    return _arenas[slot, size]


class Guarded:
    """One tensor's allocation. Every byte of it that is not the tensor's holds a known pattern."""

    def __init__(
        self,
        slot: Slot,
        info: TensorInfo,
        layout: Geometry,
        aligned: bool,
        alignment: int = ALIGNMENT,
    ) -> None:
        """Tensors that are in use together need different slots."""
        self.info, self.layout, self._alignment = info, layout, alignment
        width = info.dtype.itemsize
        self.length = layout.span * width
        pages = -(-(self.length + alignment) // PAGE)
        self._arena = _arena(slot, pages * PAGE + 2 * BAND)
        self.bytes = self._arena.bytes
        self.strides = tuple(stride * width for stride in layout.strides)
        # It ends as near to the last band as its alignment allows.
        latest = self.bytes.size - BAND - self.length
        if aligned:
            latest -= latest % alignment
        elif latest % 16 == 0:
            latest -= width
        self.has_gaps = not layout.dense or info.padding > 0
        self._pattern = 0
        self.at_end = True
        self._place(latest)

    def move(self, to_wall: bool) -> None:
        """Lie against the band before, or in its place against the wall, which faults.

        The alignment stays the same, since a right kernel's rounding may depend on it.
        """
        self.at_end = False
        self._place((0 if to_wall else BAND) + self.start % self._alignment)

    def _place(self, start: int) -> None:
        self.start = start
        self.offset = start + self.layout.first * self.info.dtype.itemsize
        self.array = self.view(self.bytes)

    def view(self, allocation: Array, padded: bool = False) -> Array:
        shape = self.info.shape
        if padded and shape and self.info.size:
            shape = (*shape[:-1], shape[-1] + self.info.padding)
        return np.ndarray(shape, self.info.dtype, allocation, self.offset, self.strides)

    def reset(self, pattern: int, data: Array | None) -> None:
        """Write the pattern everywhere, and then the data, if any."""
        self._pattern = pattern
        if data is not None and not self.has_gaps and self.length > BAND:
            self.bytes[: self.start] = self.bytes[self.start + self.length :] = pattern
        else:
            self.bytes.fill(pattern)
        if data is not None:
            self.view(self.bytes)[...] = data

    def fence(self, on: bool) -> None:
        """Make the band after it fault on any access. Once it has moved, the wall does that."""
        if self.at_end:
            self._arena.protect(self.bytes.size - BAND, BAND, on)

    def strays(self, allocation: Array, writable: bool) -> Array | None:
        """The changed bytes outside the tensor, counted from its lowest address, if there are any.

        If it has gaps, this overwrites the tensor's own elements in `allocation`.
        """
        end = self.start + self.length
        if not self.has_gaps:
            parts = [(0, self.start), (end, allocation.size)]
        else:
            own = bits(self.view(allocation, padded=writable))
            own[...] = int.from_bytes(bytes([self._pattern]) * own.itemsize)
            parts = [(0, allocation.size)]
        if all(_holds_only(allocation[a:b], self._pattern) for a, b in parts):
            return None
        changed = [np.flatnonzero(allocation[a:b] != self._pattern) + a for a, b in parts]
        return np.concatenate(changed) - self.start


def _holds_only(data: Array, pattern: int) -> bool:
    if data.size > 4 * BAND:
        return bool(data.min() == pattern == data.max())
    return _run_of(pattern).startswith(data.data)  # one memcmp, which beats NumPy when short


@cache
def _run_of(pattern: int) -> bytes:
    return bytes([pattern]) * (4 * BAND)
