"""A huge dense tensor that is one block over and over, and never leaves its device whole."""

from collections.abc import Iterator

import numpy as np

from valfw.backends.base import Backend, View
from valfw.model.failure import StrayWrites
from valfw.tensors.dtypes import Array, bits
from valfw.tensors.forms import FAR_LEAD, geometry
from valfw.tensors.info import TensorInfo
from valfw.tensors.memory import BAND
from valfw.tensors.regions import Region

_CHUNK_BYTES = 32 << 20


class Repeated:
    def __init__(self, region: Region, start: int, block: TensorInfo, repeats: int) -> None:
        self._region, self._start, self._block, self._repeats = region, start, block, repeats
        self._block_bytes = block.size * block.dtype.itemsize
        self._length = repeats * self._block_bytes

    @classmethod
    def filled(cls, backend: Backend, block: Array, repeats: int, pattern: int) -> "Repeated":
        """Between guard bands of the `pattern`. Raises Unsupported if there is no room."""
        # Where address space is free, a negative 32-bit offset gets some to land in.
        start = FAR_LEAD * block.itemsize if backend._room() == np.inf else BAND
        length = repeats * block.nbytes
        region = backend._reserve(start + length + BAND, dense=True)
        for place in (start - BAND, start + length):
            region.write(place, np.full(BAND, pattern, np.uint8))
        if block.size:
            region.write(start, np.ascontiguousarray(block).reshape(-1).view(np.uint8))
        done = block.nbytes
        while done < length:
            region.copy(start + done, start, min(done, length - done))
            done *= 2
        return cls(region, start, TensorInfo(block.shape, block.dtype), repeats)

    def view(self, whole: TensorInfo) -> View:
        steps = geometry("contiguous", whole.shape, 0, "").strides
        strides = tuple(step * whole.dtype.itemsize for step in steps)
        return View(self._region.buffer, self._start, whole.shape, strides, whole.dtype)

    def strays(self, name: str, pattern: int) -> StrayWrites | None:
        before = self._region.read(self._start - BAND, BAND)[::-1]
        after = self._region.read(self._start + self._length, BAND)
        width = self._block.dtype.itemsize
        low, high = (
            np.unique(np.flatnonzero(band != pattern) // width) for band in (before, after)
        )
        if not low.size and not high.size:
            return None
        reach_before, reach_after = (int(places.max(initial=-1)) + 1 for places in (low, high))
        return StrayWrites(name, low.size, reach_before, 0, high.size, reach_after)

    def telling_blocks(self) -> Iterator[tuple[int, Array]]:
        """Each with its number: the first, and some of those that are not the same as that.

        A right kernel may round by position. So of each chunk, the first block that differs is
        given, and the one that differs most.
        """
        first = self._blocks(0, 1)[0].copy()
        yield 0, first
        count = max(1, _CHUNK_BYTES // max(1, self._block_bytes))
        for number in range(0, self._repeats, count):
            some = min(count, self._repeats - number)
            offset, size = self._start + number * self._block_bytes, some * self._block_bytes
            if number and self._region.same(self._start, offset, size):
                continue
            blocks = self._blocks(number, some)
            differing = np.flatnonzero((bits(blocks) != bits(first)).reshape(some, -1).any(1))
            for i in dict.fromkeys([*differing[:1], *_furthest(blocks, differing, first)]):
                yield number + int(i), blocks[i]

    def _blocks(self, first: int, count: int) -> Array:
        data = self._region.read(self._start + first * self._block_bytes, count * self._block_bytes)
        return data.view(self._block.dtype).reshape(count, *self._block.shape)


def _furthest(blocks: Array, differing: Array, first: Array) -> list[int]:
    """A NaN in place of a number, or the reverse, is further than anything."""
    if not differing.size:
        return []
    others = blocks[differing]
    distance = np.abs(others.astype(np.float64) - first.astype(np.float64))
    distance = np.where(bits(others) == bits(first), 0, np.nan_to_num(distance, nan=np.inf))
    return [int(differing[distance.reshape(differing.size, -1).max(1).argmax()])]
