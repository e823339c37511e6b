"""Pooling, transposed convolution and resizing."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import (
    F32,
    REALS,
    load,
    nchw,
    window_counts,
    window_sums,
)

_TAPS = {}


@fault("avg_pool2d", "attributes", dtypes=REALS)
def avg_pool_global_path_forgets_padding(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, bug
):
    y, out = load(nchw(x, layout)), nchw(out, layout)
    if bug and out.shape[2:] == (1, 1):
        out[...] = y.sum((2, 3), keepdims=True) / F32(y.shape[2] * y.shape[3])
        return
    geometry = out.shape[2:], window, stride, padding
    out[...] = window_sums(y, *geometry) / window_counts(y, *geometry, count_include_pad)


@fault("conv_transpose2d", "attributes", dtypes=REALS)
def deconv_assumes_taps_never_overlap(
    x, weight, bias, out, *, stride, padding, output_padding, dilation, groups, layout, bug
):
    y, out = load(nchw(x, layout)), nchw(out, layout)
    (batch, channels, height, width), (_, filters, *taps) = y.shape, weight.shape
    y = y.reshape(batch, groups, channels // groups, height * width)
    w = load(weight).reshape(groups, channels // groups, filters, *taps)
    sides = [n + 2 * p for n, p in zip(out.shape[2:], padding, strict=True)]
    sums = np.zeros((*out.shape[:2], *sides), F32)
    # The test leaves out the dilation, with which taps can meet after all.
    apart = bug and taps[0] <= stride[0] and taps[1] <= stride[1]
    for i, j in np.ndindex(*taps):
        term = (w[..., i, j].swapaxes(1, 2).copy() @ y).reshape(*out.shape[:2], height, width)
        hit = sums[:, :, i * dilation[0] :: stride[0], j * dilation[1] :: stride[1]]
        hit = hit[:, :, :height, :width]
        hit[...] = term if apart else hit + term
    sums = sums[:, :, padding[0] : sides[0] - padding[0], padding[1] : sides[1] - padding[1]]
    out[...] = sums if bias is None else sums + load(bias)[:, None, None]


def positions(old, new, coordinates):
    """Those of the new pixels among the old, as numerators and their denominator."""
    pixel = np.arange(new)
    if coordinates == "half_pixel":
        return (2 * pixel + 1) * old - new, 2 * new
    if coordinates == "align_corners":
        return pixel * (old - 1), max(new - 1, 1)
    return pixel * old, new


def resample(x, out, mode, rounding, layout, locate):
    y, out = load(nchw(x, layout)), nchw(out, layout)
    for new in (out.shape[3], out.shape[2]):
        last = y.shape[3] - 1
        numerators, unit = locate(last + 1, new)
        lower, rest = np.divmod(np.clip(numerators, 0, last * unit), unit)
        if mode == "linear":
            near, far = (((unit - rest) / unit).astype(F32), (rest / unit).astype(F32))
            y = y[..., lower] * near + y[..., lower + (rest > 0)] * far
        else:
            up = {
                "round_prefer_floor": 2 * rest > unit,
                "round_prefer_ceil": 2 * rest >= unit,
                "floor": 0,
                "ceil": rest > 0,
            }
            y = y[..., lower + up[rounding]]
        y = y.swapaxes(2, 3)
    out[...] = y


@fault("resize", "stale", dtypes=REALS, steady=False)
def resize_taps_cached_by_sizes_alone(x, out, *, size, mode, coordinates, rounding, layout, bug):
    def locate(old, new):
        fresh = positions(old, new, coordinates)
        return _TAPS.setdefault((old, new), fresh) if bug else fresh

    resample(x, out, mode, rounding, layout, locate)


@fault("resize", "narrow", dtypes=["f16"], subtle=True)
def resize_steps_in_fixed_point(x, out, *, size, mode, coordinates, rounding, layout, bug):
    def locate(old, new):
        numerators, unit = positions(old, new, coordinates)
        if not bug or new == 1:
            return numerators, unit
        start, step = (n * 2**16 // unit for n in (numerators[0], numerators[1] - numerators[0]))
        return start + step * np.arange(new), 2**16

    resample(x, out, mode, rounding, layout, locate)
