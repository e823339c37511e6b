"""crop_resize, one output row at a time. Every coordinate stays in float32."""

from typing import Any

import numpy as np

from valfw.kernels.numba.launch import compiled, launch, subroutine
from valfw.kernels.numba.tiles import TILE, load, reading, store, writing
from valfw.tensors.dtypes import Array

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


@subroutine
def _sample(begin: Any, end: Any, size: int, i: int, count: int, step: int) -> tuple[int, Any]:
    """The pixel of the cell `step` after sample i, or -1 if there is none, and its weight."""
    first = np.floor(begin * np.float32(size - 1) + HALF)
    last = np.floor(end * np.float32(size - 1) + HALF)
    extent = abs(last - first) + ONE
    position = np.float32(i) * (extent / np.float32(count))
    fraction = position - np.floor(position)
    cell = np.floor(position) + np.float32(step)
    pixel = first - cell if last < first else first + cell
    inside = cell < extent and ZERO <= pixel < size
    return int(pixel) if inside else -1, fraction if step else ONE - fraction


@compiled
def _crop_resize(
    first: int,
    last: int,
    x: Array,
    boxes: Array,
    box_index: Array,
    out: Array,
    sizes: tuple[int, ...],
    cells: int,
    extrapolation: Any,
) -> None:
    rows, columns, channels, height, width = sizes
    box, image = np.empty(4, np.float32), np.empty(1, np.int64)
    tile, blend = np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    for line in range(first, last):
        load(boxes, line // height * 4, len(box), box)
        load(box_index, line // height, len(image), image)
        for j in range(width):
            for channel in range(0, channels, TILE):
                count = min(TILE, channels - channel)
                for corner in range(cells * cells):
                    row, down = _sample(box[0], box[2], rows, line % height, height, corner // 2)
                    column, across = _sample(box[1], box[3], columns, j, width, corner % 2)
                    inside = row >= 0 and column >= 0
                    if inside:
                        pixel = (image[0] * rows + row) * columns + column
                        load(x, pixel * channels + channel, count, tile)
                    weight = down * across if cells > 1 else ONE
                    for c in range(count):
                        term = weight * (tile[c] if inside else extrapolation)
                        blend[c] = blend[c] + term if corner else term
                store(out, (line * width + j) * channels + channel, count, blend)


def crop_resize(
    x: Array,
    boxes: Array,
    box_index: Array,
    out: Array,
    *,
    crop_size: tuple[int, int],
    method: str,
    extrapolation: float,
) -> None:
    count, height, width, channels = out.shape
    tensors = reading(x, np.float32), reading(boxes), reading(box_index), writing(out)
    sizes, cells = (*x.shape[1:], height, width), 2 if method == "bilinear" else 1
    cost = width * (channels + 16) * cells
    launch(_crop_resize, count * height, cost, *tensors, sizes, cells, np.float32(extrapolation))
