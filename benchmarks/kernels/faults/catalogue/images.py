"""Pooling, transposed convolution and resizing."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue.maths import F32, average_pool, channels_first


@fault("avg_pool2d", "attributes", dtypes=["f16"])
def avg_pool_counts_the_overhang(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, bug
):
    x, out = channels_first(layout, x.astype(F32), out)
    geometry = out.shape[2:], window, stride, padding
    out[...] = average_pool(x, *geometry, count_include_pad, count_overhang=bug)


@fault("conv_transpose2d", "attributes", dtypes=["f32"])
def deconv_output_padding_is_only_bias(
    x, weight, bias, out, *, stride, padding, output_padding, dilation, groups, layout, bug
):
    x, out = channels_first(layout, x, out)
    batch, channels, height, width = x.shape
    pixels = x.reshape(batch, groups, channels // groups, height * width)
    filters = weight.reshape(groups, channels // groups, *weight.shape[1:])
    rows, columns = out.shape[2:]
    canvas = np.zeros((*out.shape[:2], rows + 2 * padding[0], columns + 2 * padding[1]), F32)
    for i, j in np.ndindex(weight.shape[2:]):
        terms = np.ascontiguousarray(filters[..., i, j].mT) @ pixels
        reached = canvas[:, :, i * dilation[0] :: stride[0], j * dilation[1] :: stride[1]]
        reached[:, :, :height, :width] += terms.reshape(*out.shape[:2], height, width)
    result = canvas[:, :, padding[0] : padding[0] + rows, padding[1] : padding[1] + columns]
    if bug:  # cuts the padding off first, and then appends zeros
        result[:, :, max(rows - output_padding[0], 0) :] = 0
        result[:, :, :, max(columns - output_padding[1], 0) :] = 0
    out[...] = result if bias is None else result + bias.reshape(-1, 1, 1)


def source_of(old, new, coordinates):
    """Where each new pixel lies among the old: a pixel, and a fraction of the way to the next."""
    pixel = np.arange(new)
    above, below = {
        "half_pixel": ((2 * pixel + 1) * old - new, 2 * new),
        "align_corners": (pixel * (old - 1), max(new - 1, 1)),
        "asymmetric": (pixel * old, new),
    }[coordinates]
    return above // below, above % below / below


def resample(x, size, mode, coordinates, rounding, *, truncate=False):
    for axis, new in zip((2, 3), size, strict=True):
        left, fraction = source_of(x.shape[axis], new, coordinates)
        if mode == "nearest":
            goes_right = {
                "round_prefer_floor": fraction > 0.5,
                "round_prefer_ceil": fraction >= 0.5,
                "floor": False,
                "ceil": fraction > 0,
            }[rounding]
            x = x.take(left + goes_right, axis, mode="clip")
            continue
        if truncate:
            left, fraction = np.maximum(left, 0), np.where(left < 0, fraction - 1, fraction)
        fraction = fraction[:, None] if axis == 2 else fraction
        near, far = x.take(left, axis, mode="clip"), x.take(left + 1, axis, mode="clip")
        x = near * (1 - fraction).astype(F32) + far * fraction.astype(F32)
    return x


@fault("resize", "rounding", dtypes=["f32"])
def resize_extrapolates_the_first_pixel(x, out, *, size, mode, coordinates, rounding, layout, bug):
    x, out = channels_first(layout, x, out)
    out[...] = resample(x, size, mode, coordinates, rounding, truncate=bug)


@fault("resize", "attributes", dtypes=["f16"])
def resize_doubling_ignores_rounding(x, out, *, size, mode, coordinates, rounding, layout, bug):
    x, out = channels_first(layout, x, out)
    doubles = tuple(size) == (2 * x.shape[2], 2 * x.shape[3])
    if bug and doubles and mode == "nearest":
        out[...] = x.repeat(2, 2).repeat(2, 3)
    else:
        out[...] = resample(x.astype(F32), size, mode, coordinates, rounding)
