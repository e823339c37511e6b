"""The memory form `far`: a small tensor whose slices lie gigabytes apart.

The harness fills and inspects an ordinary allocation with gaps. Around each call, its slices are
copied to their far places and back.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from valfw.backends.base import Backend, View
from valfw.errors import Unsupported, text_of
from valfw.tensors.forms import FAR_GAP, FAR_LEAD
from valfw.tensors.memory import Guarded


class Far:
    def __init__(self, tensor: Guarded, backend: Backend) -> None:
        """Raises Unsupported if the backend has no room."""
        info, width = tensor.info, tensor.info.dtype.itemsize
        self._tensor = tensor
        self._leaps = [leap * width for leap in tensor.layout.leaps]
        self._counts = info.shape[: len(self._leaps)]
        reach = sum(leap * (n - 1) for leap, n in zip(self._leaps, self._counts, strict=True))
        self._lead = FAR_LEAD * width
        self._region = backend._reserve(self._lead + reach + tensor.length + FAR_GAP * width)
        leaps = [*self._leaps, *[0] * (info.ndim - len(self._leaps))]
        strides = tuple(stride + leap for stride, leap in zip(tensor.strides, leaps, strict=True))
        self.view = View(self._region.buffer, self._lead, info.shape, strides, info.dtype)

    def send(self) -> None:
        for near, offset in self._slices():
            self._region.write(offset, self._tensor.bytes[near])

    def fetch(self) -> None:
        for near, offset in self._slices():
            self._tensor.bytes[near] = self._region.read(offset, near.stop - near.start)

    def _slices(self) -> Iterator[tuple[slice, int]]:
        """Each with half a gap on both sides: its bytes in the allocation, and its far offset."""
        tensor = self._tensor
        margin = FAR_GAP // 2 * tensor.info.dtype.itemsize
        pitch = tensor.strides[len(self._leaps) - 1]
        for i, index in enumerate(np.ndindex(self._counts)):
            near = i * pitch - margin
            leap = sum(place * leap for place, leap in zip(index, self._leaps, strict=True))
            yield slice(tensor.start + near, tensor.start + near + pitch), self._lead + near + leap


@contextmanager
def skipped_if_short() -> Iterator[None]:
    """A right kernel may make a tensor as far or as huge, for which there is no memory."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        text = text_of(error).partition("\n")[0]
        # torch's words, on a GPU and on the CPU.
        if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
            raise Unsupported(f"the kernel ran out of memory: {text}") from None
        raise
