"""Pooling, which is separable: along the height, then along the width.

`ceil_mode` shows in the output's shape, and a tap that overhangs the image is skipped.
"""

import numpy as np

from valfw.kernels.numpy.requantize import Quants, centred, requantized
from valfw.kernels.numpy.slabs import slabs, widen
from valfw.kernels.numpy.windows import Pair, channels_first, taps
from valfw.tensors.dtypes import Array


def _pooled(
    combine: np.ufunc, start: float, values: Array, sides: tuple[int, ...], *geometry: Pair
) -> Array:
    """`geometry` is the window, the stride and the padding."""
    for outputs, window, stride, padding in zip(sides, *geometry, strict=True):
        count, channels, size, other = values.shape
        result = np.full((count, channels, outputs, other), start, values.dtype)
        for _, targets, pixels in taps(size, outputs, window, stride, padding):
            combine(result[:, :, targets], values[:, :, pixels], out=result[:, :, targets])
        values = result.swapaxes(2, 3)
    return values


def max_pool2d(
    x: Array,
    out: Array,
    *,
    window: Pair,
    stride: Pair,
    padding: Pair,
    ceil_mode: bool,
    layout: str,
    quant: Quants,
) -> None:
    x, out = channels_first(x, layout), channels_first(out, layout)
    lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
    for slab in slabs(out.shape, whole=[2, 3]):
        values = widen(x[slab[:2]])
        best = _pooled(np.maximum, lowest, values, out.shape[2:], window, stride, padding)
        if quant:
            best = requantized(centred(best, quant["x"]), quant["x"].scale, quant["out"], out.dtype)
        out[slab] = best


def _counts(
    size: int, outputs: int, window: int, stride: int, padding: int, count_include_pad: bool
) -> Array:
    """Along one axis, how many places of each window count."""
    margin = padding if count_include_pad else 0
    starts = np.arange(outputs) * stride - padding
    counts: Array = np.minimum(starts + window, size + margin) - np.maximum(starts, -margin)
    return counts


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
    quant: Quants,
) -> None:
    x, out = channels_first(x, layout), channels_first(out, layout)
    axes = zip(x.shape[2:], out.shape[2:], window, stride, padding, strict=True)
    counts = np.outer(*(_counts(*axis, count_include_pad) for axis in axes))
    for slab in slabs(out.shape, whole=[2, 3]):
        values = centred(x[slab[:2]], quant["x"]) if quant else widen(x[slab[:2]])
        sums = _pooled(np.add, 0, values, out.shape[2:], window, stride, padding)
        if quant:
            out[slab] = requantized(sums, quant["x"].scale / counts, quant["out"], out.dtype)
        else:
            out[slab] = sums * np.reciprocal(counts, dtype=sums.dtype)
