"""Working types, and slabs that keep temporaries inside the cache."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from valfw.tensors.dtypes import Array, DType

SLAB = 1 << 16

Index = tuple[Any, ...]


def working(dtype: DType) -> DType:
    """float32 for the 16-bit floats. NumPy gives bf16 the kind "V"."""
    return np.dtype(np.float32) if dtype.itemsize == 2 and dtype.kind in "fV" else dtype


def widen(x: Array) -> Array:
    """`x` in its working type: `x` itself, with its strides, unless it is a 16-bit float."""
    return x.astype(working(x.dtype), copy=False)


def slabs(shape: tuple[int, ...], whole: Iterable[int] = ()) -> Iterator[Index]:
    """Indices that cover `shape` in pieces of about SLAB elements, never cutting `whole` axes."""
    kept = {axis % len(shape) for axis in whole}

    def cut(prefix: Index, size: int) -> Iterator[Index]:
        axis = len(prefix)
        if size <= SLAB or axis == len(shape):
            yield (*prefix, ...)
            return
        step = shape[axis] if axis in kept else max(1, SLAB * shape[axis] // size)
        for start in range(0, shape[axis], step):
            yield from cut((*prefix, slice(start, start + step)), size // shape[axis] * step)

    if size := math.prod(shape):
        yield from cut((), size)
