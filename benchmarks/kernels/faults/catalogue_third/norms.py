"""Norms of rows and of channels."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
    as_rows,
    merged,
    nchw,
    wide,
)


def rms_normed(x, weight, epsilon, offset, summed=None):
    mean = np.square(x[..., :summed]).sum(-1, keepdims=True) / F32(x.shape[-1])
    y = x / np.sqrt(mean + F32(epsilon))
    return y if weight is None else y * (wide(weight) + F32(offset))


def affine(y, weight, bias):
    if weight is not None:
        y = y * wide(weight)[:, None, None]
    return y if bias is None else y + wide(bias)[:, None, None]


def statistics(rows):
    mean = rows.sum(-1, keepdims=True) / F32(rows.shape[-1])
    return mean, np.square(rows - mean).sum(-1, keepdims=True) / F32(rows.shape[-1])


@fault("rms_norm", "tail", dtypes=["f16", "bf16"], sized=True, subtle=True)
def rms_norm_reduction_skips_partial_warp(x, weight, out, *, epsilon, weight_offset, bug):
    # A thread takes eight elements, and the second stage reads one sum for each whole warp.
    width = x.shape[-1]
    summed = width // 256 * 256 if bug and 256 < width < 8192 else None
    out[...] = rms_normed(wide(x), weight, epsilon, weight_offset, summed)


@fault("add_rms_norm", "launch limit", dtypes=["f16"], sized=True)
def add_rms_norm_grid_capped_without_loop(x, residual, weight, *, epsilon, weight_offset, bug):
    total = wide(x) + wide(residual)
    normed = rms_normed(total, weight, epsilon, weight_offset)
    if bug:
        rows = np.arange(len(as_rows(total))).reshape(*x.shape[:-1], 1)
        total, normed = np.where(rows < 65535, total, residual), np.where(rows < 65535, normed, x)
    residual[...], x[...] = total, normed


@fault("group_norm", "overflow", dtypes=["f32"], subtle=True)
def group_norm_nhwc_uses_raw_moments(x, weight, bias, out, *, groups, epsilon, layout, bug):
    if not x.size:
        return
    x = wide(nchw(x, layout))
    rows = x.reshape(len(x), groups, -1)
    mean, variance = statistics(rows)
    if bug and layout == "NHWC":
        variance = np.maximum(np.square(rows).mean(-1, keepdims=True) - mean * mean, 0)
    y = (rows - mean) / np.sqrt(variance + F32(epsilon))
    nchw(out, layout)[...] = affine(y.reshape(x.shape), weight, bias)


DEVIATIONS = {}


@fault("batch_norm", "stale", dtypes=["f32"], steady=False)
def batch_norm_deviation_cached_by_pointer(
    x, mean, variance, weight, bias, out, *, epsilon, layout, bug
):
    x = wide(nchw(x, layout))
    if mean is None:
        mean, variance = (moment[:, 0] for moment in statistics(merged(x, (0, 2, 3))))
        deviation = np.sqrt(variance + F32(epsilon))
    else:
        deviation = np.sqrt(variance + F32(epsilon))
        if bug:
            deviation = DEVIATIONS.setdefault(
                (variance.ctypes.data, len(variance), epsilon), deviation
            )
    y = (x - mean[:, None, None]) / deviation[:, None, None]
    nchw(out, layout)[...] = affine(y, weight, bias)
