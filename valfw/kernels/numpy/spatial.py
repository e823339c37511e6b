"""Operators that sample images."""

from collections.abc import Callable
from itertools import product

import numpy as np

from valfw.kernels.numpy.slabs import slabs, widen
from valfw.kernels.numpy.windows import Pair, channels_first
from valfw.tensors.dtypes import Array, DType

_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda position: np.ceil(position - 0.5),
    "round_prefer_ceil": lambda position: np.floor(position + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _sources(old: int, new: int, coordinates: str, dtype: DType) -> Array:
    """Where each pixel of the result lies in the image, by a ratio that is rounded first."""
    pixels = np.arange(new, dtype=dtype)
    if coordinates == "align_corners":
        sources = pixels * ((old - 1) / (new - 1) if new > 1 else 0)
    elif coordinates == "half_pixel":
        sources = (pixels + 0.5) * (old / new) - 0.5
    else:
        sources = pixels * (old / new)
    inside: Array = np.clip(sources, 0, old - 1)
    return inside


def resize(
    x: Array, out: Array, *, size: Pair, mode: str, coordinates: str, rounding: str, layout: str
) -> None:
    """Along the height, then along the width. Between two pixels it is a + t * (b - a)."""
    x, out = channels_first(x, layout), channels_first(out, layout)
    for slab in slabs(out.shape, whole=[2, 3]):
        values = widen(x[slab[:2]])
        for old, new in zip(x.shape[2:], size, strict=True):
            sources = _sources(old, new, coordinates, values.dtype)
            if mode == "nearest":
                values = values[:, :, _NEAREST[rounding](sources).astype(np.intp)]
            else:
                fraction, whole = np.modf(sources)
                before = whole.astype(np.intp)
                a, b = values[:, :, before], values[:, :, np.minimum(before + 1, old - 1)]
                values = a + fraction[:, None] * (b - a)
            values = values.swapaxes(2, 3)
        out[slab] = values


def _samples(ends: Array, size: int, count: int) -> tuple[Array, Array, Array]:
    """Along one axis, by cell, box and sample: the pixel, whether it exists, and its weight."""
    first, last = np.floor(ends.T[..., None] * np.float32(size - 1) + np.float32(0.5))
    extent = np.abs(last - first) + 1
    position = np.arange(count, dtype=np.float32) * (extent / np.float32(count))
    cells = np.floor(position) + np.array([0, 1], np.float32)[:, None, None]
    pixels = np.where(first <= last, first + cells, first - cells)
    inside = (cells < extent) & (pixels >= 0) & (pixels < size)
    fraction = position - cells[0]
    return np.where(inside, pixels, 0).astype(np.intp), inside, np.stack([1 - fraction, fraction])


def crop_resize(
    x: Array,
    boxes: Array,
    box_index: Array,
    out: Array,
    *,
    crop_size: Pair,
    method: str,
    extrapolation: float,
) -> None:
    for slab in slabs(out.shape, whole=[1, 2, 3]):
        some, images, crops = boxes[slab[0]], box_index[slab[0]][:, None, None], out[slab]
        down = [part[..., None] for part in _samples(some[:, 0::2], x.shape[1], crop_size[0])]
        across = [part[:, :, None] for part in _samples(some[:, 1::2], x.shape[2], crop_size[1])]
        for i, j in product(range(2 if method == "bilinear" else 1), repeat=2):
            rows, rows_inside, row_weights = (part[i] for part in down)
            columns, columns_inside, column_weights = (part[j] for part in across)
            values = x[images, rows, columns].astype(np.float32, copy=False)
            values[~(rows_inside & columns_inside)] = extrapolation
            if method == "bilinear":
                values *= (row_weights * column_weights)[..., None]
            if i or j:
                crops += values
            else:
                crops[...] = values
