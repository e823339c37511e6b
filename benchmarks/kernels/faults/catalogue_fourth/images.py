"""Pooling, transposed convolution and resizing."""

import math

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    FLOATS,
    by_channel,
    nchw,
    transposed_conv,
    wide,
    window_counts,
    window_sums,
)

_SAMPLES = {}


@fault("avg_pool2d", "attributes", dtypes=FLOATS)
def avg_pool2d_counts_overhang_as_padding(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, bug
):
    if out.size == 0:
        return
    image, target = wide(nchw(x, layout)), nchw(out, layout)
    geometry = (target.shape[2:], window, stride, padding)
    if bug and count_include_pad:
        counts = math.prod(window)
    else:
        counts = window_counts(image.shape[2:], *geometry, count_include_pad)
    target[...] = window_sums(image, *geometry) / counts


@fault("conv_transpose2d", "unwritten", dtypes=FLOATS)
def conv_transpose2d_skips_phases_without_taps(
    x, weight, bias, out, *, stride, padding, output_padding, dilation, groups, layout, bug
):
    target = nchw(out, layout)
    size = target.shape[2:]
    image = wide(nchw(x, layout))
    result = transposed_conv(image, wide(weight), size, stride, padding, dilation, groups)
    if bias is not None:
        result += by_channel(bias)
    # Each phase of the stride is a small convolution. One that no tap falls in still has a bias.
    rows, columns = (
        np.isin((np.arange(n) + pad) % step, np.arange(taps) * gap % step)
        for n, pad, step, taps, gap in zip(
            size, padding, stride, weight.shape[2:], dilation, strict=True
        )
    )
    np.copyto(target, result.astype(out.dtype), where=np.outer(rows, columns) if bug else True)


def sample_places(m, n, coordinates):
    """Where n pixels lie among m, as numerators and a denominator, so that ties are exact."""
    i = np.arange(n)
    if coordinates == "half_pixel":
        return (2 * i + 1) * m - n, 2 * n
    if coordinates == "align_corners":
        return i * (m - 1), max(n - 1, 1)
    return i * m, n


@fault("resize", "stale", dtypes=FLOATS, steady=False)
def resize_plan_key_lacks_coordinates(x, out, *, size, mode, coordinates, rounding, layout, bug):
    if out.size == 0:
        return
    image = wide(nchw(x, layout))
    key = (image.shape[2:], tuple(size), mode, None if bug else coordinates)
    if key not in _SAMPLES:
        _SAMPLES[key] = [
            sample_places(m, n, coordinates) for m, n in zip(image.shape[2:], size, strict=True)
        ]
    for axis, (places, unit) in enumerate(_SAMPLES[key], 2):
        low, rest = np.divmod(np.clip(places, 0, (image.shape[axis] - 1) * unit), unit)
        if mode == "nearest":
            up = {
                "round_prefer_floor": 2 * rest > unit,
                "round_prefer_ceil": 2 * rest >= unit,
                "floor": False,
                "ceil": rest > 0,
            }[rounding]
            image = image.take(low + up, axis)
        else:
            near, far = image.take(low, axis), image.take(low + (rest > 0), axis)
            rest = rest[:, None] if axis == 2 else rest
            image = np.where(rest == 0, near, near * ((unit - rest) / unit) + far * (rest / unit))
    nchw(out, layout)[...] = image
