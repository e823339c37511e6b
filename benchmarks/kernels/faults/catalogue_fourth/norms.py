"""Normalisations."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    FLOATS,
    UP_TO_F32,
    as_rows,
    by_channel,
    channels_last,
    in_tiles,
    nchw,
    read_with,
    steps,
    wide,
)

LANES = 4
BLOCK = 512


def rms_normalised(x, weight, epsilon, weight_offset):
    x = x / np.sqrt((x * x).sum(-1, keepdims=True) / x.shape[-1] + epsilon)
    return x if weight is None else x * (wide(weight) + weight_offset)


def normalised(x, mean, variance, weight, bias, epsilon):
    """For an NCHW tensor, and statistics that broadcast against it."""
    x = (x - mean) / np.sqrt(variance + epsilon)
    if weight is not None:
        x = x * by_channel(weight)
    return x if bias is None else x + by_channel(bias)


def batch_normalised(x, mean, variance, weight, bias, epsilon, average):
    """`average` gives the mean of each row of a matrix."""
    rows = as_rows(x, [0, 2, 3])
    mean = average(rows) if mean is None else wide(mean)
    if variance is None:
        variance = average((rows - mean[:, None]) ** 2)
    return normalised(x, by_channel(mean), by_channel(variance), weight, bias, epsilon)


@fault("rms_norm", "strides", dtypes=FLOATS)
def rms_norm_has_one_stride_for_all_rows(x, weight, out, *, epsilon, weight_offset, bug):
    if bug and x.ndim > 2 and steps(x)[-1] == 1 and x.shape[-2] > 1:
        # The leading axes are merged, which heads cut from a fused projection do not allow.
        strides = steps(x)
        for axis in reversed(range(x.ndim - 2)):
            strides[axis] = strides[axis + 1] * x.shape[axis + 1]
        x = read_with(x, strides)
    out[...] = rms_normalised(wide(x), weight, epsilon, weight_offset)


@fault("add_rms_norm", "strides", dtypes=FLOATS)
def add_rms_norm_updates_copy_of_residual(x, residual, weight, *, epsilon, weight_offset, bug):
    # The kernel takes dense rows, so the wrapper copies whatever is not.
    packed_residual = np.ascontiguousarray(residual)
    total = wide(x) + wide(packed_residual)
    packed_residual[...] = total
    x[...] = rms_normalised(total, weight, epsilon, weight_offset)
    if not bug:
        residual[...] = packed_residual


@fault("group_norm", "overflow", dtypes=UP_TO_F32)
def group_norm_variance_from_raw_moments(x, weight, bias, out, *, groups, epsilon, layout, bug):
    if x.size == 0:
        return
    image = wide(nchw(x, layout))
    rows = image.reshape(len(image), groups, -1)
    mean = rows.mean(-1)
    if bug:
        squares = np.square(rows.astype(np.float32)).mean(-1)
        variance = np.maximum(squares - np.square(mean.astype(np.float32)), 0)
    else:
        variance = rows.var(-1)
    group = np.arange(image.shape[1]) // (image.shape[1] // groups)
    mean, variance = (wide(s)[:, group, None, None] for s in (mean, variance))
    nchw(out, layout)[...] = normalised(image, mean, variance, weight, bias, epsilon)


@fault("group_norm", "layout", dtypes=FLOATS)
def group_norm_nhwc_vector_spans_groups(x, weight, bias, out, *, groups, epsilon, layout, bug):
    if x.size == 0:
        return
    image = wide(nchw(x, layout))
    rows = image.reshape(len(image), groups, -1)
    channel = np.arange(image.shape[1])
    width = len(channel) // groups
    if channels_last(layout) and width >= LANES and (len(channel) if bug else width) % LANES == 0:
        # A vector of channels loads its statistics once.
        channel -= channel % LANES
    mean, variance = (s[:, channel // width, None, None] for s in (rows.mean(-1), rows.var(-1)))
    nchw(out, layout)[...] = normalised(image, mean, variance, weight, bias, epsilon)


@fault("batch_norm", "tail", dtypes=FLOATS, sized=True, subtle=True)
def batch_norm_weighs_short_block_as_full(
    x, mean, variance, weight, bias, out, *, epsilon, layout, bug
):
    def average(rows):
        sums = in_tiles(rows, BLOCK, 0).sum(-1)
        counts = np.minimum(rows.shape[-1] - BLOCK * np.arange(sums.shape[-1]), BLOCK)
        return (sums / counts).mean(-1) if bug else sums.sum(-1) / counts.sum()

    if x.size == 0:
        return
    image = wide(nchw(x, layout))
    nchw(out, layout)[...] = batch_normalised(image, mean, variance, weight, bias, epsilon, average)


@fault("batch_norm", "layout", dtypes=FLOATS)
def batch_norm_infers_layout_from_shape(
    x, mean, variance, weight, bias, out, *, epsilon, layout, bug
):
    if x.size == 0:
        return
    if bug and mean is not None:
        layout = "NCHW" if x.shape[1] == len(mean) else "NHWC"
    nchw(out, layout)[...] = batch_normalised(
        wide(nchw(x, layout)), mean, variance, weight, bias, epsilon, lambda rows: rows.mean(-1)
    )
