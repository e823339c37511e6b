"""Operators that scale each slice by a statistic of it. Slices are read as in reductions.py."""

from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, subroutine, working
from valfw.kernels.numba.reductions import slices, sum_of
from valfw.kernels.numba.tiles import TILE, load, reading, store, writing
from valfw.tensors.dtypes import Array


@subroutine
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
        count, n, (x, out) = slices(axes, x, out)
        launch(_l2_normalize, count, 2 * n, n, reading(x), writing(out), working(x.dtype)(epsilon))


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
        count, n, (x, out) = slices((axis,), x, out)
        launch(_softmax, count, 4 * n, n, reading(x), writing(out), working(x.dtype)(0))


@compiled
def _layer_norm(
    first: int, last: int, n: int, x: Array, weight: Array, bias: Array, out: Array, epsilon: Any
) -> None:
    tile = np.empty(TILE, type(epsilon))
    weights, biases = np.empty(TILE, type(epsilon)), np.empty(TILE, type(epsilon))
    length = tile.dtype.type(n)
    for begin in range(first * n, last * n, n):
        end = begin + n
        mean = sum_of(x, begin, end, tile) / length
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
        n, tensors = x.shape[-1], (reading(x), reading(weight), reading(bias), writing(out))
        launch(_layer_norm, x.size // n, 3 * n, n, *tensors, working(x.dtype)(epsilon))


@compiled
def _rms_norm(
    first: int, last: int, n: int, x: Array, weight: Array, out: Array, epsilon: Any, offset: Any
) -> None:
    tile, weights = np.empty(TILE, type(epsilon)), np.empty(TILE, type(epsilon))
    for begin in range(first * n, last * n, n):
        end = begin + n
        squares = _sum_of_squares(x, begin, end, tile, tile.dtype.type(0))
        root = np.sqrt(squares / tile.dtype.type(n) + epsilon)
        for start in range(begin, end, TILE):
            count = min(TILE, end - start)
            load(x, start, count, tile)
            load(weight, start - begin, count, weights)
            for i in range(count):
                tile[i] = tile[i] / root * (weights[i] + offset)
            store(out, start, count, tile)


def rms_norm(
    x: Array, weight: Array | None, out: Array, *, epsilon: float, weight_offset: float
) -> None:
    if weight is None:
        weight, weight_offset = np.ones(x.shape[-1], x.dtype), 0.0
    if x.size:
        n, work = x.shape[-1], working(x.dtype)
        tensors = reading(x), reading(weight), writing(out)
        launch(_rms_norm, x.size // n, 2 * n, n, *tensors, work(epsilon), work(weight_offset))
