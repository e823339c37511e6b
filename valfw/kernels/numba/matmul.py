"""A blocked product of matrices: panels of a and b are packed, then multiplied in the cache."""

import math
from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, working
from valfw.kernels.numba.tiles import load, reading, store, writing
from valfw.tensors.dtypes import Array

ROWS, COLUMNS, DEPTH = 32, 128, 64


@compiled
def _matmul(
    first: int, last: int, m: int, n: int, k: int, a: Array, b: Array, out: Array, zero: Any
) -> None:
    left, right = np.empty(DEPTH, type(zero)), np.empty((DEPTH, COLUMNS), type(zero))
    sums = np.empty((ROWS, COLUMNS), type(zero))
    down, across = (m + ROWS - 1) // ROWS, (n + COLUMNS - 1) // COLUMNS
    for block in range(first, last):
        batch = block // across // down
        top, column = block // across % down * ROWS, block % across * COLUMNS
        height, width = min(ROWS, m - top), min(COLUMNS, n - column)
        for i in range(height):
            for j in range(width):
                sums[i, j] = zero
        for start in range(0, k, DEPTH):
            depth = min(DEPTH, k - start)
            for p in range(depth):
                load(b, (batch * k + start + p) * n + column, width, right[p])
            for i in range(height):
                load(a, (batch * m + top + i) * k + start, depth, left)
                for p in range(depth):
                    factor = left[p]
                    for j in range(width):
                        sums[i, j] += factor * right[p, j]
        for i in range(height):
            store(out, (batch * m + top + i) * n + column, width, sums[i])


def matmul(a: Array, b: Array, out: Array) -> None:
    *batch, m, n = out.shape
    k = a.shape[-1]
    a, b = np.broadcast_to(a, (*batch, m, k)), np.broadcast_to(b, (*batch, k, n))
    blocks = math.prod(batch) * math.ceil(m / ROWS) * math.ceil(n / COLUMNS)
    # The innermost loop handles about 8 products an instruction.
    cost = min(m, ROWS) * min(n, COLUMNS) * k // 8
    tensors = reading(a), reading(b), writing(out)
    launch(_matmul, blocks, cost, m, n, k, *tensors, working(a.dtype)(0))
