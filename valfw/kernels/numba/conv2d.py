"""A direct convolution. A group's weights are packed once, for all its rows."""

from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, working
from valfw.kernels.numba.tiles import load, reading, store, writing
from valfw.kernels.numba.windows import Pair, Side, channels_last, sides
from valfw.tensors.dtypes import Array


@compiled
def _conv2d(
    first: int,
    last: int,
    x: Array,
    weight: Array,
    bias: Array,
    out: Array,
    sizes: tuple[int, int, int],
    down: Side,
    across: Side,
    zero: Any,
) -> None:
    batch, channels, filters = sizes
    rows, height, tall, row_stride, top, row_gap = down
    columns, width, wide, column_stride, left, column_gap = across
    pixels, sums = np.empty(columns * channels, type(zero)), np.empty(width * filters, type(zero))
    weights = np.empty((tall * wide * channels, filters), type(zero))
    for line in range(first, last):
        image, i = line // height, line % height
        group = image // batch
        if line == first or line % (batch * height) == 0:
            load(weight, group * weights.size, weights.size, weights)
        load(bias, group * len(sums), len(sums), sums)
        for u in range(tall):
            row = i * row_stride - top + u * row_gap
            if not 0 <= row < rows:
                continue
            load(x, (image * rows + row) * len(pixels), len(pixels), pixels)
            for j in range(width):
                for v in range(wide):
                    column = j * column_stride - left + v * column_gap
                    if not 0 <= column < columns:
                        continue
                    for c in range(channels):
                        pixel, tap = pixels[column * channels + c], (u * wide + v) * channels + c
                        for o in range(filters):
                            # An unsigned index spares numba's test for a negative one.
                            sums[np.uint64(j * filters + o)] += pixel * weights[np.uint64(tap), o]
        store(out, line * len(sums), len(sums), sums)


def _by_group(image: Array, groups: int) -> Array:
    """(N, H, W, C) as (groups, N, H, W, C/groups)."""
    return np.moveaxis(image.reshape(*image.shape[:3], groups, image.shape[3] // groups), 3, 0)


def conv2d(
    x: Array,
    weight: Array,
    bias: Array,
    out: Array,
    *,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> None:
    x, out = channels_last(layout, x, out)
    batch, height, width, _ = out.shape
    filters, channels, tall, wide = len(weight) // groups, *weight.shape[1:]
    taps = weight.reshape(groups, filters, channels, tall, wide).transpose(0, 3, 4, 2, 1)
    biases = np.broadcast_to(bias.reshape(groups, 1, filters), (groups, width, filters))
    tensors = *map(reading, (_by_group(x, groups), taps, biases)), writing(_by_group(out, groups))
    sizes = (batch, channels, filters), *sides(x, out, (tall, wide), stride, padding, dilation)
    cost = width * weight.size // groups // 4
    launch(_conv2d, groups * batch * height, cost, *tensors, *sizes, working(x.dtype)(0))
