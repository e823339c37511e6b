"""What the families share."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

HALVES = ["f16", "bf16"]
UP_TO_F32 = [*HALVES, "f32"]
FLOATS = [*UP_TO_F32, "f64"]
VECTOR_BYTES = 16


def cdiv(a, b):
    return -(-a // b)


def wide(x):
    """A dense float64 copy."""
    return x.astype(np.float64, order="C")


def widened(x):
    """A dense copy: floats as float64, and integers as they are, so that they stay exact."""
    return x.copy() if x.dtype.kind in "iu" else wide(x)


def bits(x):
    return x.view(f"u{x.itemsize}")


def dense(*tensors):
    return all(t.flags.c_contiguous for t in tensors)


def steps(x):
    """The strides, in elements."""
    return [stride // x.itemsize for stride in x.strides]


def read_with(x, strides):
    """What a kernel loads if it takes x to have these strides. It stays inside x's extent."""
    if x.size == 0:
        return x
    reach = [(n - 1) * step for n, step in zip(x.shape, steps(x), strict=True)]
    lowest = bits(x)[tuple(slice(-1, None) if r < 0 else slice(1) for r in reach)]
    memory = as_strided(lowest, (sum(map(abs, reach)) + 1,), (x.itemsize,))
    first = -sum(r for r in reach if r < 0)
    grid = np.indices(x.shape, sparse=True)
    places = first + sum(i * step for i, step in zip(grid, strides, strict=True))
    return memory.take(places, mode="clip").view(x.dtype)


def as_rows(x, axes):
    """A matrix with a row for each result of a reduction over `axes`."""
    axes = sorted(axis % x.ndim for axis in axes)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [math.prod(x.shape[axis] for axis in part) for part in (kept, axes)]
    return x.transpose(kept + axes).reshape(shape)


def in_tiles(x, tile, fill):
    """The last axis cut into tiles, with `fill` in the masked lanes of the last."""
    count = cdiv(x.shape[-1], tile)
    if count == 1:
        return x[..., None, :]
    padded = np.full((*x.shape[:-1], count * tile), fill, x.dtype)
    padded[..., : x.shape[-1]] = x
    return padded.reshape(*x.shape[:-1], count, tile)


def channels_last(layout):
    return layout.upper() == "NHWC"


def nchw(x, layout):
    """A view with the axes in the order N, C, H, W."""
    return x.transpose(0, 3, 1, 2) if channels_last(layout) else x


def by_channel(vector):
    return wide(vector)[:, None, None]


def window_sums(x, size, window, stride, padding):
    """The sums of the pooling windows of an NCHW tensor, for an output of that `size`."""
    for axis, n, taps, step, pad in zip((2, 3), size, window, stride, padding, strict=True):
        widths = [(0, 0)] * 4
        widths[axis] = (pad, max(0, (n - 1) * step + taps - pad - x.shape[axis]))
        padded = np.pad(x, widths)
        x = sum(padded.take(np.arange(n) * step + tap, axis) for tap in range(taps))
    return x


def window_counts(image, size, window, stride, padding, count_include_pad):
    """The divisor of each pooling window."""
    counts = []
    for m, n, taps, step, pad in zip(image, size, window, stride, padding, strict=True):
        start = np.arange(n) * step - pad
        margin = pad if count_include_pad else 0
        counts.append(np.minimum(start + taps, m + margin) - np.maximum(start, -margin))
    return np.outer(*counts)


def transposed_conv(x, weight, size, stride, padding, dilation, groups):
    """conv_transpose2d of float64 NCHW tensors, without a bias, for an output of that `size`."""
    n, c, h, w = x.shape
    _, f, kh, kw = weight.shape
    (sh, sw), (ph, pw), (dh, dw) = stride, padding, dilation
    height, width = max(h * sh + kh * dh, ph + size[0]), max(w * sw + kw * dw, pw + size[1])
    canvas = np.zeros((n, groups * f, height, width))
    x = x.reshape(n, groups, c // groups, h * w)
    weight = weight.reshape(groups, c // groups, f, kh, kw)
    for i, j in np.ndindex(kh, kw):
        tap = (weight[..., i, j].swapaxes(1, 2) @ x).reshape(n, groups * f, h, w)
        canvas[:, :, i * dh : i * dh + h * sh : sh, j * dw : j * dw + w * sw : sw] += tap
    return canvas[:, :, ph : ph + size[0], pw : pw + size[1]]
