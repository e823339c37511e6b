"""Operators on images."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from valfw.kernels.numpy.slabs import slabs, widen
from valfw.tensors.dtypes import Array

Pair = tuple[int, int]


def _taps(
    size: int, outputs: int, window: int, stride: int, padding: int, dilation: int
) -> Iterator[tuple[int, slice, slice]]:
    """Along one axis, each tap with the outputs where it meets the image, and those pixels."""
    for tap in range(window):
        origin = tap * dilation - padding
        first, last = max(0, -(origin // stride)), min(outputs - 1, (size - 1 - origin) // stride)
        if first <= last:
            pixels = slice(origin + first * stride, origin + last * stride + 1, stride)
            yield tap, slice(first, last + 1), pixels


def _channels_first(tensor: Array, layout: str) -> Array:
    return tensor.transpose(0, 3, 1, 2) if layout == "NHWC" else tensor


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
    """One product of matrices for each tap, so that no im2col buffer is needed."""
    x, out = _channels_first(x, layout), _channels_first(out, layout)
    filters, depth, *window = weight.shape
    weight = widen(weight).reshape(groups, filters // groups, depth, *window)
    taps = list(product(*map(_taps, x.shape[2:], out.shape[2:], window, stride, padding, dilation)))
    for slab in slabs(out.shape, whole=[1, 2, 3]):
        images = widen(x[slab[0]])
        total = np.zeros(out[slab].shape, images.dtype)
        for (i, out_rows, rows), (j, out_columns, columns) in taps:
            pixels = images[:, :, rows, columns]
            count, _, height, width = pixels.shape
            terms = weight[..., i, j] @ pixels.reshape(count, groups, depth, height * width)
            total[:, :, out_rows, out_columns] += terms.reshape(count, filters, height, width)
        np.add(total, widen(bias)[:, None, None], out=out[slab], casting="unsafe")


def max_pool2d(
    x: Array, out: Array, *, window: Pair, stride: Pair, padding: Pair, layout: str
) -> None:
    """A maximum is separable: pool the rows, then the columns."""
    x, out = _channels_first(x, layout), _channels_first(out, layout)
    lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
    for slab in slabs(out.shape, whole=[2, 3]):
        values = widen(x[slab[:2]])
        for outputs, span, step, margin in zip(out.shape[2:], window, stride, padding, strict=True):
            count, channels, size, other = values.shape
            best = np.full((count, channels, outputs, other), lowest, values.dtype)
            for _, targets, pixels in _taps(size, outputs, span, step, margin, dilation=1):
                np.maximum(best[:, :, targets], values[:, :, pixels], out=best[:, :, targets])
            values = best.swapaxes(2, 3)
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
