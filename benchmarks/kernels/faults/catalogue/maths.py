"""Right float32 building blocks that several of these kernels use."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

F32 = np.float32
# Abramowitz and Stegun, 7.1.26. Highest power first.
_ERF_TAIL = F32([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0])
_ERF_SERIES = F32([(-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(10, -1, -1)])


def erf_far_from_zero(x):
    """Its absolute error is small everywhere, but not its relative error."""
    t = 1 / (1 + F32(0.3275911) * np.abs(x))
    return np.copysign(1 - np.polyval(_ERF_TAIL, t) * np.exp(-x * x), x)


def erf(x):
    series = x * (F32(2 / math.sqrt(math.pi)) * np.polyval(_ERF_SERIES, x * x))
    return np.where(np.abs(x) < 1, series, erf_far_from_zero(x))


def silu(x):
    # exp(x) in two factors, since it underflows before x * exp(x) does.
    root = np.exp(-np.abs(x) / 2)
    return np.where(x < 0, x * root * root, x) / (1 + root * root)


def gelu(x):
    return F32(0.5) * x * (1 + erf(x * F32(math.sqrt(0.5))))


def gelu_tanh(x, tanh=np.tanh):
    return F32(0.5) * x * (1 + tanh(F32(0.7978845608) * x * (1 + F32(0.044715) * x * x)))


def as_rows(x, axes):
    """A matrix with one row for each result of a reduction over `axes`."""
    length = math.prod(x.shape[axis] for axis in axes)
    return np.moveaxis(x, axes, range(-len(axes), 0)).reshape(-1, length)


def in_blocks(x, block, filler):
    """Cuts the last axis, which is not empty, into blocks. A short one stays whole."""
    block = min(block, x.shape[-1])
    ends = [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % block)]
    return np.pad(x, ends, constant_values=filler).reshape(*x.shape[:-1], -1, block)


def joined(blocks, length):
    """Undoes `in_blocks`."""
    return blocks.reshape(*blocks.shape[:-2], -1)[..., :length]


def channels_first(layout, *images):
    return [image.transpose(0, 3, 1, 2) if layout == "NHWC" else image for image in images]


def average_pool(x, sides, window, stride, padding, count_padding, count_overhang=False):
    """Sums along H and then along W. `sides` are those of the result."""
    counts = []
    for axis, side, taps, step, pad in zip((2, 3), sides, window, stride, padding, strict=True):
        length = x.shape[axis]
        starts = np.arange(side) * step - pad
        ends = [(0, 0)] * 4
        ends[axis] = pad, max(starts[-1] + taps - length, 0)
        pools = sliding_window_view(np.pad(x, ends), taps, axis)
        x = pools[(slice(None),) * axis + (slice(0, side * step, step),)].sum(-1)
        if not count_padding:
            counts.append(np.minimum(starts + taps, length) - np.maximum(starts, 0))
        elif count_overhang:
            counts.append(np.full(side, taps))
        else:
            counts.append(np.minimum(starts + taps, length + pad) - starts)
    return x / np.outer(*counts).astype(F32)
