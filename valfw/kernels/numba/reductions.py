"""Operators that reduce slices.

The reduced axes are moved last, so slice r is the flat range from r * n to (r + 1) * n. A slice
is read once a pass, a tile at a time, and sums add up tile by tile.
"""

import math
from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, working
from valfw.kernels.numba.tiles import TILE, describe, load, store
from valfw.tensors.dtypes import Array


def _slices(axes: tuple[int, ...], *tensors: Array) -> tuple[int, int, list[Array]]:
    """The number of slices, their length, and the tensors with `axes` last."""
    shape = tensors[0].shape
    inner = sorted(axis % len(shape) for axis in axes)
    outer = [axis for axis in range(len(shape)) if axis not in inner]
    count, length = (math.prod(shape[axis] for axis in part) for part in (outer, inner))
    return count, length, [describe(tensor.transpose(outer + inner)) for tensor in tensors]


@compiled
def _sum(x: Array, begin: int, end: int, tile: Array) -> Any:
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
def _sum_of_squares(x: Array, begin: int, end: int, tile: Array, centre: Any) -> Any:
    total = zero = tile.dtype.type(0)
    for start in range(begin, end, TILE):
        count = min(TILE, end - start)
        load(x, start, count, tile)
        partial = zero
        for i in range(count):
            partial += (tile[i] - centre) * (tile[i] - centre)
        total += partial
    return total


@compiled
def _reduce_sum(first: int, last: int, n: int, x: Array, out: Array, zero: Any) -> None:
    tile, sums = np.empty(TILE, type(zero)), np.empty(TILE, type(zero))
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        for i in range(count):
            sums[i] = _sum(x, (start + i) * n, (start + i + 1) * n, tile)
        store(out, start, count, sums)


def reduce_sum(x: Array, out: Array, *, axes: tuple[int, ...], keepdims: bool) -> None:
    count, n, tensors = _slices(axes, x)
    launch(_reduce_sum, count, n, n, *tensors, describe(out), working(x.dtype)(0))


@compiled
def _l2_normalize(first: int, last: int, n: int, x: Array, out: Array, epsilon: Any) -> None:
    tile = np.empty(TILE, type(epsilon))
    for begin in range(first * n, last * n, n):
        end = begin + n
        total = _sum_of_squares(x, begin, end, tile, tile.dtype.type(0))
        # This way round, a NaN total stays NaN.
        norm = np.sqrt(epsilon if total < epsilon else total)
        for start in range(begin, end, TILE):
            count = min(TILE, end - start)
            load(x, start, count, tile)
            for i in range(count):
                tile[i] /= norm
            store(out, start, count, tile)


def l2_normalize(x: Array, out: Array, *, axes: tuple[int, ...], epsilon: float) -> None:
    if x.size:
        count, n, tensors = _slices(axes, x, out)
        launch(_l2_normalize, count, 2 * n, n, *tensors, working(x.dtype)(epsilon))


@compiled
def _softmax(first: int, last: int, n: int, x: Array, out: Array, zero: Any) -> None:
    tile = np.empty(TILE, type(zero))
    for begin in range(first * n, last * n, n):
        end = begin + n
        # A NaN may be passed over here: it spreads through the total.
        peak = tile.dtype.type(-np.inf)
        for start in range(begin, end, TILE):
            count = min(TILE, end - start)
            load(x, start, count, tile)
            for i in range(count):
                peak = tile[i] if tile[i] > peak else peak
        total = zero
        for start in range(begin, end, TILE):
            count = min(TILE, end - start)
            load(x, start, count, tile)
            partial = zero
            for i in range(count):
                partial += np.exp(tile[i] - peak)
            total += partial
        for start in range(begin, end, TILE):
            count = min(TILE, end - start)
            load(x, start, count, tile)
            for i in range(count):
                tile[i] = np.exp(tile[i] - peak) / total
            store(out, start, count, tile)


def softmax(x: Array, out: Array, *, axis: int) -> None:
    if x.size:
        count, n, tensors = _slices((axis,), x, out)
        launch(_softmax, count, 4 * n, n, *tensors, working(x.dtype)(0))


@compiled
def _layer_norm(
    first: int, last: int, n: int, x: Array, weight: Array, bias: Array, out: Array, epsilon: Any
) -> None:
    tile = np.empty(TILE, type(epsilon))
    weights, biases = np.empty(TILE, type(epsilon)), np.empty(TILE, type(epsilon))
    length = tile.dtype.type(n)
    for begin in range(first * n, last * n, n):
        end = begin + n
        mean = _sum(x, begin, end, tile) / length
        deviation = np.sqrt(_sum_of_squares(x, begin, end, tile, mean) / length + epsilon)
        for start in range(begin, end, TILE):
            count = min(TILE, end - start)
            load(x, start, count, tile)
            load(weight, start - begin, count, weights)
            load(bias, start - begin, count, biases)
            for i in range(count):
                tile[i] = (tile[i] - mean) / deviation * weights[i] + biases[i]
            store(out, start, count, tile)


def layer_norm(x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float) -> None:
    if x.size:
        n, tensors = x.shape[-1], map(describe, (x, weight, bias, out))
        launch(_layer_norm, x.size // n, 3 * n, n, *tensors, working(x.dtype)(epsilon))
