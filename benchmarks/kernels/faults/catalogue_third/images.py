"""Pooling, transposed convolution and resizing."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
    nchw,
    wide,
)


def average(x, sides, window, stride, padding, count_include_pad, *, border=0, overhang=False):
    """Sums along one axis at a time. With `overhang`, what lies past the padding counts too."""
    counts = []
    for axis, side, size, step, pad in zip((2, 3), sides, window, stride, padding, strict=True):
        n = x.shape[axis]
        taps = np.arange(side)[:, None] * step - pad + np.arange(size)
        inside = (taps >= 0) & (taps < n)
        counted = (taps < n + pad) | overhang if count_include_pad else inside
        values = np.moveaxis(x, axis, -1)[..., taps.clip(0, n - 1)]
        x = np.moveaxis(np.where(inside, values, F32(border) * counted).sum(-1), -1, axis)
        counts.append(counted.sum(1))
        border *= size
    return x / wide(np.outer(*counts))


def resized(x, axis, new, mode, coordinates, rounding, *, clamp=True):
    old, pixel = x.shape[axis], np.arange(new)
    # Each position is an exact fraction.
    above, below = {
        "half_pixel": ((2 * pixel + 1) * old - new, 2 * new),
        "align_corners": (pixel * (old - 1), max(new - 1, 1)),
        "asymmetric": (pixel * old, new),
    }[coordinates]
    lower, rest = np.divmod(above.clip(0 if clamp else None, (old - 1) * below), below)
    lower = np.maximum(lower, 0)
    upper = np.minimum(lower + (rest > 0), old - 1)
    if mode == "nearest":
        up = {
            "round_prefer_floor": 2 * rest > below,
            "round_prefer_ceil": 2 * rest >= below,
            "floor": False,
            "ceil": True,
        }[rounding]
        return x.take(np.where(up, upper, lower), axis)
    shape = (new, 1) if axis == 2 else (new,)
    near, far = (wide(share).reshape(shape) / F32(below) for share in (below - rest, rest))
    return x.take(lower, axis) * near + x.take(upper, axis) * far


@fault("avg_pool2d", "attributes", dtypes=["f32", "f16"])
def avg_pool_divisor_not_clipped_to_padding(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, bug
):
    x, out = wide(nchw(x, layout)), nchw(out, layout)
    out[...] = average(x, out.shape[2:], window, stride, padding, count_include_pad, overhang=bug)


@fault("conv_transpose2d", "attributes", dtypes=["f32"])
def deconv_crops_before_output_padding(
    x, weight, bias, out, *, stride, padding, output_padding, dilation, groups, layout, bug
):
    if not out.size:
        return
    x, out = wide(nchw(x, layout)), nchw(out, layout)
    (n, c, h, w), (_, f, kh, kw) = x.shape, weight.shape
    (sy, sx), (py, px), (dy, dx), (oh, ow) = stride, padding, dilation, out.shape[2:]
    canvas = np.zeros((n, f * groups, oh + 2 * py, ow + 2 * px), F32)
    pixels = x.reshape(n, groups, c // groups, h * w)
    filters = wide(weight).reshape(groups, c // groups, f, kh, kw)
    for i, j in np.ndindex(kh, kw):
        terms = (filters[..., i, j].swapaxes(1, 2) @ pixels).reshape(n, f * groups, h, w)
        canvas[:, :, i * dy :: sy, j * dx :: sx][:, :, :h, :w] += terms
    result = canvas[:, :, py : py + oh, px : px + ow]
    if bug:
        result[:, :, max(oh - output_padding[0], 0) :] = 0
        result[..., max(ow - output_padding[1], 0) :] = 0
    out[...] = result if bias is None else result + bias[:, None, None]


@fault("resize", "attributes", dtypes=["f32", "f16"])
def resize_clamps_index_but_not_weight(x, out, *, size, mode, coordinates, rounding, layout, bug):
    y = wide(nchw(x, layout))
    for axis, new in enumerate(size, 2):
        y = resized(y, axis, new, mode, coordinates, rounding, clamp=not bug or mode == "nearest")
    nchw(out, layout)[...] = y
