"""Operators that handle each tile of the output on its own."""

from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, working
from valfw.kernels.numba.tiles import TILE, describe, load, store
from valfw.tensors.dtypes import Array


@compiled
def _exp(first: int, last: int, x: Array, out: Array, zero: Any) -> None:
    tile = np.empty(TILE, type(zero))
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        load(x, start, count, tile)
        for i in range(count):
            tile[i] = np.exp(tile[i])
        store(out, start, count, tile)


def exp(x: Array, out: Array) -> None:
    launch(_exp, out.size, 2, describe(x), describe(out), working(x.dtype)(0))


@compiled
def _pow(first: int, last: int, x: Array, y: Array, out: Array, scale: Any, shift: Any) -> None:
    bases, exponents = np.empty(TILE, type(scale)), np.empty(TILE, type(scale))
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        load(x, start, count, bases)
        load(y, start, count, exponents)
        for i in range(count):
            bases[i] = (scale * bases[i] + shift) ** exponents[i]
        store(out, start, count, bases)


def pow(x: Array, y: Array, out: Array, *, scale: float, shift: float) -> None:
    if y.shape != x.shape:
        y = np.broadcast_to(y.reshape(()), x.shape)
    work = working(x.dtype)
    launch(_pow, out.size, 4, describe(x), describe(y), describe(out), work(scale), work(shift))


@compiled
def _add(first: int, last: int, a: Array, b: Array, out: Array, zero: Any) -> None:
    left, right = np.empty(TILE, type(zero)), np.empty(TILE, type(zero))
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        load(a, start, count, left)
        load(b, start, count, right)
        for i in range(count):
            left[i] += right[i]
        store(out, start, count, left)


def add(a: Array, b: Array, out: Array) -> None:
    a, b = np.broadcast_to(a, out.shape), np.broadcast_to(b, out.shape)
    launch(_add, out.size, 1, describe(a), describe(b), describe(out), working(a.dtype)(0))


@compiled
def _copy(first: int, last: int, x: Array, out: Array) -> None:
    tile = np.empty(TILE, np.int64)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        load(x, start, count, tile)
        store(out, start, count, tile)


def channel_shuffle(x: Array, out: Array, *, groups: int, layout: str) -> None:
    """With the channels split into (group, member), the shuffle is a transposing copy of bits."""
    axis = x.ndim - (1 if layout == "NHWC" else 3)
    split = (*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])
    bits = f"i{x.itemsize}"
    source = x.view(bits).reshape(split).swapaxes(axis, axis + 1)
    launch(_copy, out.size, 1, describe(source), describe(out.view(bits)))
