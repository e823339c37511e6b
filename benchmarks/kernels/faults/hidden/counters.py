"""Kernels that count in too few bits."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden import operators  # noqa: F401
from benchmarks.kernels.faults.hidden.maths import F32, as_rows, nchw, pools, row_mean, single


@fault("avg_pool2d", "counter", dtypes=["f32", "f16"], sized=True)
def pool_tap_table_in_bytes(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, bug
):
    def taps(axis):
        length, pad = x.shape[2 + axis], padding[axis]
        start = np.arange(out.shape[2 + axis]) * stride[axis] - pad
        low, high = (-pad, length + pad) if count_include_pad else (0, length)
        return np.minimum(start + window[axis], high) - np.maximum(start, low)

    x, out = nchw(x, layout), nchw(out, layout)
    counts = np.outer(taps(0), taps(1)).astype(np.uint8 if bug else np.int64)
    out[...] = pools(single(x), out, window, stride, padding, 0, np.sum) / single(counts)


@fault("batch_norm", "counter", dtypes=["f32"], sized=True)
def batch_variance_count_in_uint16(x, mean, variance, weight, bias, out, *, epsilon, layout, bug):
    x, out = nchw(x, layout), nchw(out, layout)
    if mean is None:
        rows = as_rows(x, [0, 2, 3])
        mean = row_mean(rows)[:, 0]
        count = np.int64(rows.shape[1]).astype(np.uint16 if bug else np.int64)
        variance = np.square(rows - mean[:, None]).sum(1) / F32(count)
    scale = 1 / np.sqrt(variance + F32(epsilon))
    if weight is not None:
        scale = scale * weight
    y = x * scale[:, None, None] - (mean * scale)[:, None, None]
    out[...] = y if bias is None else y + bias[:, None, None]


@fault("argmin", "counter", dtypes=["i8", "i16"], sized=True)
def argmin_step_counter_as_wide_as_a_lane(x, out, *, axis, bug):
    # Each lane of a 16-byte vector notes the step at which it met its minimum, in a second vector.
    lanes = 16 // x.itemsize
    step, lane = np.divmod(as_rows(x, [axis]).argmin(1), lanes)
    noted = step.astype(f"u{x.itemsize}" if bug else np.int64)
    out[...] = (noted.astype(np.int64) * lanes + lane).reshape(out.shape)


@fault("grouped_matmul", "counter", dtypes=["bf16", "f16"], sized=True)
def group_row_count_in_int16(a, b, offsets, out, *, bug):
    counts = np.diff(offsets).astype(np.int16 if bug else np.int64)
    for group in np.flatnonzero(counts > 0):
        start = int(offsets[group])
        rows = slice(start, start + int(counts[group]))
        out[rows] = single(a[rows]) @ single(b[group])


@fault("row_histogram", "counter", sized=True)
def histogram_shared_bins_in_uint16(x, out, *, bins, bug):
    places = x + np.arange(len(x))[:, None] * bins
    counts = np.bincount(places.ravel(), minlength=out.size)
    out[...] = counts.astype(np.uint16 if bug else np.int32).reshape(out.shape)
