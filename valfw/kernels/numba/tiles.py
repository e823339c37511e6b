"""Moves runs of elements between a strided tensor and a small tile of the compute dtype.

A loop sees a tensor as an int64 array: its address, the size of an element, the address of its
converter, and then the size and the stride of each axis, innermost first. So neither rank,
strides nor dtype cause another compilation.
"""

from typing import Any

import numpy as np

from valfw.kernels.numba.converters import call, converter
from valfw.kernels.numba.launch import subroutine, working
from valfw.tensors.dtypes import Array, DType

TILE = 1024

ADDRESS, ITEMSIZE, CONVERTER, SIZE, STRIDE = range(5)


def reading(tensor: Array, work: Any = None) -> Array:
    """`tensor` for `load`, into tiles of the scalar type `work`. The caller keeps it alive."""
    return _describe(tensor, converter(_stored(tensor), np.dtype(work or working(tensor.dtype))))


def writing(tensor: Array, work: Any = None) -> Array:
    """`tensor` for `store`, from tiles of the scalar type `work`. The caller keeps it alive."""
    return _describe(tensor, converter(np.dtype(work or working(tensor.dtype)), _stored(tensor)))


def _stored(tensor: Array) -> DType:
    return np.dtype(np.uint8) if tensor.dtype == bool else tensor.dtype


def _describe(tensor: Array, convert: Any) -> Array:
    """Axes that continue each other merge into longer runs."""
    axes: list[int] = []
    for size, stride in zip(tensor.shape[::-1], tensor.strides[::-1], strict=True):
        step = stride // tensor.itemsize
        if axes and step == axes[-2] * axes[-1]:
            axes[-2] *= size
        elif size != 1:
            axes += size, step
    head = tensor.ctypes.data, tensor.itemsize, convert.address
    return np.array([*head, *(axes or (1, 0))], np.int64)


@subroutine
def _locate(tensor: Array, index: int) -> tuple[int, int]:
    """The address of the element with a flat index, and how many are left in its run."""
    offset, left = 0, tensor[SIZE] - index % tensor[SIZE]
    for axis in range(SIZE, len(tensor) - 2, 2):
        offset += index % tensor[axis] * tensor[axis + 1]
        index //= tensor[axis]
    return tensor[ADDRESS] + (offset + index * tensor[-1]) * tensor[ITEMSIZE], left


@subroutine
def load(tensor: Array, start: int, count: int, tile: Array) -> None:
    """Fill `tile` with `count` elements, from the flat index `start` on."""
    done = 0
    while done < count:
        address, run = _locate(tensor, start + done)
        run = min(run, count - done)
        place = np.int64(tile.ctypes.data) + done * tile.itemsize
        call(tensor[CONVERTER], (address, tensor[STRIDE], place, 1, run))
        done += run


@subroutine
def store(tensor: Array, start: int, count: int, tile: Array) -> None:
    """The reverse of `load`."""
    done = 0
    while done < count:
        address, run = _locate(tensor, start + done)
        run = min(run, count - done)
        place = np.int64(tile.ctypes.data) + done * tile.itemsize
        call(tensor[CONVERTER], (place, 1, address, tensor[STRIDE], run))
        done += run
