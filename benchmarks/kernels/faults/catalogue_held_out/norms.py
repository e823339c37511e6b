"""Norms of rows and of images."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import (
    F32,
    REALS,
    as_rows,
    ignoring_strides,
    load,
    nchw,
)


def rms_scaled(y, measured, weight, epsilon, offset):
    mean = (measured * measured).sum(-1, keepdims=True) / F32(y.shape[-1])
    y = y / np.sqrt(mean + F32(epsilon))
    return y if weight is None else y * (load(weight) + F32(offset))


def moments(rows):
    count = F32(rows.shape[-1])
    mean = rows.sum(-1) / count
    return mean, np.square(rows - mean[..., None]).sum(-1) / count


def standardised(x, mean, variance, weight, bias, epsilon):
    y = (x - mean[..., None, None]) / np.sqrt(variance + F32(epsilon))[..., None, None]
    if weight is not None:
        y = y * load(weight)[:, None, None]
    return y if bias is None else y + load(bias)[:, None, None]


@fault("rms_norm", "strides", dtypes=REALS)
def rms_norm_weight_stride_ignored(x, weight, out, *, epsilon, weight_offset, bug):
    if bug and weight is not None:
        weight = ignoring_strides(weight)
    y = load(x)
    out[...] = rms_scaled(y, y, weight, epsilon, weight_offset)


@fault("add_rms_norm", "size band", dtypes=["bf16", "f16"], sized=True)
def add_rms_norm_uncached_columns_add_twice(x, residual, weight, *, epsilon, weight_offset, bug):
    total = load(x) + load(residual)
    residual[...] = total
    reloaded = total.copy()
    if bug:  # What shared memory cannot hold is summed again, from the new residual.
        reloaded[..., 8192:] = load(x[..., 8192:]) + load(residual[..., 8192:])
    x[...] = rms_scaled(reloaded, total, weight, epsilon, weight_offset)


@fault("group_norm", "layout", dtypes=["f16", "f32"])
def group_norm_channel_pair_straddles_groups(x, weight, bias, out, *, groups, epsilon, layout, bug):
    if not x.size:
        return
    y = load(nchw(x, layout))
    channel = np.arange(y.shape[1])
    if bug and layout == "NHWC" and len(channel) % 2 == 0:
        channel -= channel % 2
    group = channel // (len(channel) // groups)
    mean, variance = (m[:, group] for m in moments(y.reshape(len(y), groups, -1)))
    nchw(out, layout)[...] = standardised(y, mean, variance, weight, bias, epsilon)


@fault("batch_norm", "overflow", dtypes=["f32"], subtle=True)
def batch_norm_clamped_raw_moments(x, mean, variance, weight, bias, out, *, epsilon, layout, bug):
    y = load(nchw(x, layout))
    if mean is None:
        rows = as_rows(y, (0, 2, 3))
        mean, variance = moments(rows)
        if bug:
            variance = np.maximum((rows * rows).sum(1) / F32(rows.shape[1]) - mean * mean, 0)
    nchw(out, layout)[...] = standardised(y, load(mean), load(variance), weight, bias, epsilon)
