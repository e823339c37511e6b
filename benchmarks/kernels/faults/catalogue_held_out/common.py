"""What the kernels of several families share."""

import math

import numpy as np

from benchmarks.kernels.faults.pointers import as_dense

F32 = np.float32
REALS = ["f32", "f16", "bf16"]


def load(x):
    """A dense copy in float32."""
    return x.astype(F32, order="C")


def ignoring_strides(x):
    """x read as if dense, wherever that stays within its own span."""
    return as_dense(x) if x.size and min(x.strides, default=0) > 0 else x


def nchw(x, layout):
    return x.transpose(0, 3, 1, 2) if layout == "NHWC" else x


def as_rows(x, axes):
    """A dense matrix with a row for each result of a reduction over `axes`."""
    axes = sorted(axis % x.ndim for axis in axes)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    sides = [math.prod(x.shape[axis] for axis in group) for group in (kept, axes)]
    return x.transpose(kept + axes).copy().reshape(sides)


def times_sigmoid(x, z):
    """x * sigmoid(z), with exp(-|z|) in two factors so that it underflows late."""
    root = np.exp(-np.abs(z) / 2)
    return np.where(z >= 0, x, x * root * root) / (1 + root * root)


def tanh_gelu(x):
    return times_sigmoid(x, F32(math.sqrt(8 / math.pi)) * (x + F32(0.044715) * x * x * x))


def window_sums(x, sides, window, stride, padding, border=0):
    """Over NCHW images. The padding holds `border`, and what overhangs it 0."""
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)], constant_values=border)
    x = np.pad(x, [(0, 0), (0, 0), *((0, s - 1) for s in stride)])
    for axis in (1, 0):
        views = np.lib.stride_tricks.sliding_window_view(x, window[axis], axis=3)
        x = views[:, :, :, :: stride[axis]][:, :, :, : sides[axis]].sum(-1).swapaxes(2, 3)
    return x


def window_counts(x, sides, window, stride, padding, count_include_pad):
    ones = np.ones((1, 1, *x.shape[2:]), F32)
    return window_sums(ones, sides, window, stride, padding, int(count_include_pad))
