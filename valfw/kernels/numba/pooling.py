"""The maximum or the mean of each window."""

from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, subroutine, working
from valfw.kernels.numba.tiles import load, reading, store, writing
from valfw.kernels.numba.windows import Pair, Side, channels_last, sides
from valfw.tensors.dtypes import Array


@subroutine
def _span(place: int, side: Side, count_padding: bool) -> tuple[int, int, int]:
    """Where a window starts and ends in the image, and how many cells count towards a mean."""
    size, _, window, stride, padding, _ = side
    start = place * stride - padding
    # In ceil mode a window may run on past the padding, and that part never counts.
    end = min(start + window, size + padding)
    first, last = max(start, 0), min(end, size)
    return first, last, end - start if count_padding else last - first


@compiled
def _pool(
    first: int,
    last: int,
    x: Array,
    out: Array,
    channels: int,
    down: Side,
    across: Side,
    average: bool,
    count_padding: bool,
    start: Any,
) -> None:
    (rows, height), (columns, width) = down[:2], across[:2]
    pixels = np.empty((columns, channels), type(start))
    results = np.empty((width, channels), type(start))
    for line in range(first, last):
        for j in range(width):
            for c in range(channels):
                results[j, c] = start
        first_row, last_row, rows_counted = _span(line % height, down, count_padding)
        for row in range(first_row, last_row):
            load(x, (line // height * rows + row) * pixels.size, pixels.size, pixels)
            for j in range(width):
                first_column, last_column, _ = _span(j, across, count_padding)
                for column in range(first_column, last_column):
                    for c in range(channels):
                        pixel = pixels[column, c]
                        if average:
                            results[j, c] += pixel
                        elif pixel > results[j, c] or pixel != pixel:
                            results[j, c] = pixel
        if average:
            for j in range(width):
                count = rows_counted * _span(j, across, count_padding)[2]
                for c in range(channels):
                    results[j, c] /= type(start)(count)
        store(out, line * results.size, results.size, results)


def _launch(
    x: Array,
    out: Array,
    window: Pair,
    stride: Pair,
    padding: Pair,
    layout: str,
    *,
    average: bool,
    count_padding: bool = False,
) -> None:
    x, out = channels_last(layout, x, out)
    batch, height, width, channels = out.shape
    # float32 holds every 8-bit integer, which saves a compilation.
    work = np.float32 if x.itemsize == 1 else working(x.dtype)
    tensors = reading(x, work), writing(out, work)
    sizes = channels, *sides(x, out, window, stride, padding)
    cost = width * channels * window[0] * window[1]
    start = work(0 if average else -np.inf)
    launch(_pool, batch * height, cost, *tensors, *sizes, average, count_padding, start)


def max_pool2d(
    x: Array, out: Array, *, window: Pair, stride: Pair, padding: Pair, ceil_mode: bool, layout: str
) -> None:
    """The shape of `out` says all that `ceil_mode` does."""
    _launch(x, out, window, stride, padding, layout, average=False)


def avg_pool2d(
    x: Array,
    out: Array,
    *,
    window: Pair,
    stride: Pair,
    padding: Pair,
    ceil_mode: bool,
    count_include_pad: bool,
    layout: str,
) -> None:
    _launch(x, out, window, stride, padding, layout, average=True, count_padding=count_include_pad)
