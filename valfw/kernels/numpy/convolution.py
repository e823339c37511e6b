"""Convolutions, as one product of matrices for each tap, so that no im2col buffer is needed."""

from itertools import product

import numpy as np

from valfw.kernels.numpy.requantize import Quants, centred, requantized
from valfw.kernels.numpy.slabs import slabs, widen
from valfw.kernels.numpy.windows import Pair, channels_first, taps
from valfw.tensors.dtypes import Array


def _mixed(filters: Array, pixels: Array) -> Array:
    """A 1 by 1 convolution. `filters` is (groups, outputs of a group, inputs of a group)."""
    groups, outputs, depth = filters.shape
    count, _, height, width = pixels.shape
    terms: Array = filters @ pixels.reshape(count, groups, depth, height * width)
    return terms.reshape(count, groups * outputs, height, width)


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
    quant: Quants,
) -> None:
    """Quantised tensors are summed in int32. Only the weights may have a scale a channel."""
    x, out = channels_first(x, layout), channels_first(out, layout)
    filters, depth, *window = weight.shape
    weight = centred(weight, quant["weight"]) if quant else widen(weight)
    weight = weight.reshape(groups, filters // groups, depth, *window)
    every = list(product(*map(taps, x.shape[2:], out.shape[2:], window, stride, padding, dilation)))
    for slab in slabs(out.shape, whole=[1, 2, 3]):
        images = centred(x[slab[0]], quant["x"]) if quant else widen(x[slab[0]])
        total = np.zeros(out[slab].shape, images.dtype)
        for (i, out_rows, rows), (j, out_columns, columns) in every:
            pixels = images[:, :, rows, columns]
            total[:, :, out_rows, out_columns] += _mixed(weight[..., i, j], pixels)
        total += widen(bias)[:, None, None]
        if quant:
            scales = np.reshape(quant["x"].scale * quant["weight"].scale, (-1, 1, 1))
            total = requantized(total, scales, quant["out"], out.dtype)
        out[slab] = total


def conv_transpose2d(
    x: Array,
    weight: Array,
    bias: Array | None,
    out: Array,
    *,
    stride: Pair,
    padding: Pair,
    output_padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> None:
    """Each tap scatters to where conv2d gathers from. `output_padding` shows in out's shape."""
    x, out = channels_first(x, layout), channels_first(out, layout)
    channels, filters, *window = weight.shape
    weight = widen(weight).reshape(groups, channels // groups, filters, *window).swapaxes(1, 2)
    every = list(product(*map(taps, out.shape[2:], x.shape[2:], window, stride, padding, dilation)))
    for slab in slabs(out.shape, whole=[1, 2, 3]):
        images = widen(x[slab[0]])
        total = np.zeros(out[slab].shape, images.dtype)
        for (i, rows, out_rows), (j, columns, out_columns) in every:
            pixels = images[:, :, rows, columns]
            total[:, :, out_rows, out_columns] += _mixed(weight[..., i, j], pixels)
        out[slab] = total if bias is None else total + widen(bias)[:, None, None]
