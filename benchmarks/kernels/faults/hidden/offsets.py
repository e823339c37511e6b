"""Kernels that take any strides, but keep index * stride along one axis in 32 bits.

They go to the address that the wrapped offset gives, as compiled code would.
"""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden.maths import F32, attend, key_bias, nchw, row_mean, single


def moved(x, distance):
    """x, but `distance` bytes further on in memory."""
    interface = {
        "version": 3,
        "shape": x.shape,
        "strides": x.strides,
        "typestr": f"<u{x.itemsize}",
        "data": (x.ctypes.data + distance, False),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface)).view(x.dtype)


def runs(x, offset_type, *, in_bytes=False):
    """Each run of indices along the first axis that are off by the same number of bytes."""
    if x.size == 0:
        return
    unit = 1 if in_bytes else x.itemsize
    # The direction is kept apart, so that an unsigned offset can serve a negative stride.
    direction = -1 if x.strides[0] < 0 else 1
    offsets = np.arange(len(x)) * (abs(x.strides[0]) // unit)
    errors = (offsets.astype(offset_type) - offsets) * unit * direction
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(errors)) + 1, len(x)]):
        yield slice(start, stop), int(errors[start])


def load(x, axis, offset_type):
    loaded = np.empty(x.shape, x.dtype)
    source, target = x.swapaxes(0, axis), loaded.swapaxes(0, axis)
    for run, error in runs(source, offset_type):
        target[run] = moved(source[run], error)
    return loaded


@fault("rms_norm", "32-bit offset", dtypes=["f16", "bf16"])
def rms_token_offset_in_int32(x, weight, out, *, epsilon, weight_offset, bug):
    rows = single(load(np.atleast_2d(x), 0, np.int32 if bug else np.int64))
    y = rows / np.sqrt(row_mean(rows * rows) + F32(epsilon))
    if weight is not None:
        y *= single(weight) + F32(weight_offset)
    out[...] = y.reshape(out.shape)


@fault("gated_activation", "32-bit offset", dtypes=["f16"], where="activation == 'silu'")
def swiglu_store_offset_in_int32_bytes(x, out, *, activation, gate, bug):
    first, second = np.split(single(np.atleast_2d(x)), 2, -1)
    gates, up = (first, second) if gate == "first" else (second, first)
    y = gates / (1 + np.exp(-gates)) * up
    out = np.atleast_2d(out)
    offset_type = np.int32 if bug else np.int64
    # A buffer store drops what has a negative offset.
    stored = (np.arange(len(out)) * abs(out.strides[0])).astype(offset_type) >= 0
    for run, error in runs(out, offset_type, in_bytes=True):
        moved(out[run], error)[stored[run]] = y[run][stored[run]]


@fault("cache_write", "32-bit offset", dtypes=["bf16", "f16"])
def cache_page_offset_in_int32(k, v, k_cache, v_cache, slots, *, bug):
    page, slot = np.divmod(slots, k_cache.shape[1])
    for new, cache in (k, k_cache), (v, v_cache):
        for run, error in runs(cache, np.int32 if bug else np.int64):
            here = (run.start <= page) & (page < run.stop)
            moved(cache[run], error)[page[here] - run.start, slot[here]] = new[here]


@fault("gather", "32-bit offset", dtypes=["f32", "i8"])
def gather_table_offset_in_uint32_bytes(x, indices, out, *, axis, bug):
    table, out = x.swapaxes(0, axis), out.swapaxes(0, axis)
    indices = indices.astype(np.int64)
    for run, error in runs(table, np.uint32 if bug else np.int64, in_bytes=True):
        here = (run.start <= indices) & (indices < run.stop)
        out[here] = moved(table[run], error)[indices[here] - run.start]


@fault("attention", "32-bit offset", dtypes=["f16"])
def attention_value_token_offset_in_int32(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    # The batch's and the head's offsets were widened, and the token's was forgotten.
    v = load(v, 2, np.int32 if bug else np.int64)
    bias = key_bias(q.shape[2], k.shape[2], mask, causal, align, window)
    out[...] = attend(q, k, v, bias, scale, softcap)


@fault("linear", "32-bit offset", dtypes=["bf16", "f32"])
def linear_weight_row_offset_in_uint32(x, weight, bias, out, *, bug):
    y = single(x) @ single(load(weight, 0, np.uint32 if bug else np.int64)).T
    out[...] = y if bias is None else y + single(bias)


@fault("channel_shuffle", "32-bit offset", dtypes=["u8", "f32"])
def shuffle_output_plane_offset_in_int32(x, out, *, groups, layout, bug):
    x, out = (np.moveaxis(nchw(images, layout), -3, 0) for images in (x, out))
    place, group = np.divmod(np.arange(len(x)), groups)
    sources = group * (len(x) // groups) + place
    for run, error in runs(out, np.int32 if bug else np.int64):
        moved(out[run], error)[...] = x[sources[run]]
