"""Operators that reduce slices.

The reduced axes are moved last, so slice r is the flat range from r * n to (r + 1) * n. A slice
is read once a pass, a tile at a time, and sums add up tile by tile.
"""

import math
from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, subroutine, working
from valfw.kernels.numba.tiles import TILE, load, reading, store, writing
from valfw.tensors.dtypes import Array


def slices(axes: tuple[int, ...], *tensors: Array) -> tuple[int, int, list[Array]]:
    """The number of slices, their length, and the tensors with `axes` last."""
    shape = tensors[0].shape
    inner = sorted(axis % len(shape) for axis in axes)
    outer = [axis for axis in range(len(shape)) if axis not in inner]
    count, length = (math.prod(shape[axis] for axis in part) for part in (outer, inner))
    return count, length, [tensor.transpose(outer + inner) for tensor in tensors]


@subroutine
def sum_of(x: Array, begin: int, end: int, tile: Array) -> Any:
    total = zero = tile.dtype.type(0)
    for start in range(begin, end, TILE):
        count = min(TILE, end - start)
        load(x, start, count, tile)
        partial = zero
        for i in range(count):
            partial += tile[i]
        total += partial
    return total


@compiled
def _reduce_sum(first: int, last: int, n: int, x: Array, out: Array, zero: Any) -> None:
    tile, sums = np.empty(TILE, type(zero)), np.empty(TILE, type(zero))
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        for i in range(count):
            sums[i] = sum_of(x, (start + i) * n, (start + i + 1) * n, tile)
        store(out, start, count, sums)


def reduce_sum(x: Array, out: Array, *, axes: tuple[int, ...], keepdims: bool) -> None:
    count, n, (x,) = slices(axes, x)
    launch(_reduce_sum, count, n, n, reading(x), writing(out), working(x.dtype)(0))


@compiled
def _argmax(first: int, last: int, n: int, x: Array, out: Array, zero: Any) -> None:
    tile, place = np.empty(TILE, type(zero)), np.empty(1, np.int64)
    for index in range(first, last):
        peak = zero
        for start in range(0, n, TILE):
            count = min(TILE, n - start)
            load(x, index * n + start, count, tile)
            for i in range(count):
                # A NaN takes the lead, and nothing takes it from a NaN.
                if start + i == 0 or (peak == peak and not tile[i] <= peak):
                    peak, place[0] = tile[i], start + i
        store(out, index, len(place), place)


def argmax(x: Array, out: Array, *, axis: int) -> None:
    count, n, (x,) = slices((axis,), x)
    launch(_argmax, count, n, n, reading(x), writing(out), working(x.dtype)(0))
