"""Reductions, scans, selections and norms."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue.maths import (
    F32,
    as_rows,
    channels_first,
    in_blocks,
    joined,
)
from benchmarks.kernels.faults.pointers import raw


def next_power_of_two(n):
    return 1 << (n - 1).bit_length()


@fault("reduce_max", "saturation", dtypes=["f32"])
def reduce_max_starts_from_flt_min(x, out, *, axes, keepdims, bug):
    start = np.finfo(F32).tiny if bug else -np.inf
    out[...] = as_rows(x, axes).max(1, initial=start).reshape(out.shape)


@fault("reduce_min", "tail", dtypes=["f16", "i32"], sized=True)
def reduce_min_splits_round_down(x, out, *, axes, keepdims, bug):
    rows = as_rows(x if x.dtype.kind == "i" else x.astype(F32), axes)
    splits = -(-rows.shape[1] // 4096)
    covered = rows.shape[1] // splits * splits if bug else rows.shape[1]
    out[...] = rows[:, :covered].min(1).reshape(out.shape)


@fault("argmin", "rounding", dtypes=["f32", "i8"])
def argmin_ties_go_to_the_lowest_lane(x, out, *, axis, bug):
    rows = as_rows(x, [axis])
    is_least = (rows == rows.min(1, keepdims=True)) | np.isnan(rows)
    places = np.arange(rows.shape[1])
    order = np.argsort(places % 32, kind="stable") if bug else places
    out[...] = order[is_least[:, order].argmax(1)].reshape(out.shape)


@fault("cumsum", "tail", dtypes=["f32", "i32"], sized=True)
def cumsum_carries_one_block_only(x, out, *, axis, exclusive, reverse, bug):
    if not x.size:
        return
    x, out = np.moveaxis(x, axis, -1), np.moveaxis(out, axis, -1)
    if reverse:
        x, out = x[..., ::-1], out[..., ::-1]
    sums = np.add.accumulate(in_blocks(x, 1024, 0), -1, x.dtype)
    totals = sums[..., :-1, -1:].copy()
    sums[..., 1:, :] += totals if bug else np.add.accumulate(totals, -2, x.dtype)
    first = int(exclusive)
    out[..., :first] = 0
    out[..., first:] = joined(sums, x.shape[-1] - first)


@fault("log_softmax", "special", dtypes=["f32"], sized=True)
def log_softmax_first_block_all_masked(x, out, *, axis, bug):
    if not x.size:
        return
    x, out = np.moveaxis(x, axis, -1), np.moveaxis(out, axis, -1)
    blocks = in_blocks(x, 128, -np.inf)
    running = np.maximum.accumulate(blocks.max(-1), -1)
    shift = running if bug else np.where(running == -np.inf, 0, running)
    sums, top = np.exp(blocks - shift[..., None]).sum(-1), running[..., -1:]
    out[...] = x - top - np.log((sums * np.exp(running - top)).sum(-1, keepdims=True))


def best_first(rows, largest):
    """Sorts integer keys, as a radix sort does. Ties go to the higher index."""
    bits = np.where(np.isnan(rows), F32(np.nan), rows).view(np.int32)
    keys = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    return np.argsort(keys if largest else ~keys, -1, kind="stable")[..., ::-1]


@fault("topk", "special", dtypes=["f32"])
def topk_padding_ties_with_infinity(x, values, indices, *, k, axis, largest, sorted, bug):
    x, values, indices = (np.moveaxis(t, axis, -1) for t in (x, values, indices))
    if bug:  # a sorting network takes a power of two
        spare = next_power_of_two(x.shape[-1]) - x.shape[-1]
        worst = np.full((*x.shape[:-1], spare), -np.inf if largest else np.inf, F32)
        x = np.concatenate([x, worst], -1)
    indices[...] = best_first(x, largest)[..., :k]
    values[...] = np.take_along_axis(x, indices, -1)


@fault("topk", "narrow", dtypes=["bf16"], sized=True)
def topk_index_packed_in_16_bits(x, values, indices, *, k, axis, largest, sorted, bug):
    x, values, indices = (np.moveaxis(t, axis, -1) for t in (x, values, indices))
    winners = best_first(x.astype(F32), largest)[..., :k]
    values[...] = np.take_along_axis(x, winners, -1)
    indices[...] = winners & 0xFFFF if bug else winners


def inverse_rms(x, epsilon):
    return 1 / np.sqrt(np.square(x).sum(-1, keepdims=True) / F32(x.shape[-1]) + F32(epsilon))


def gain(weight, offset):
    return F32(1) if weight is None else weight.astype(F32) + F32(offset)


@fault("rms_norm", "stray read", dtypes=["bf16"], memory=["contiguous", "offset"])
def rms_norm_weight_load_has_no_mask(x, weight, out, *, epsilon, weight_offset, bug):
    if bug and weight is not None and x.size:
        weight = raw(weight, next_power_of_two(weight.size)).copy()[: weight.size]
    x = x.astype(F32)
    out[...] = x * inverse_rms(x, epsilon) * gain(weight, weight_offset)


@fault("add_rms_norm", "in place", dtypes=["f16"], sized=True)
def add_rms_norm_second_pass_adds_again(x, residual, weight, *, epsilon, weight_offset, bug):
    total = x.astype(F32) + residual.astype(F32)
    scale = inverse_rms(total, epsilon)
    residual[...] = total
    if bug and x.shape[-1] > 8192:  # too wide for registers, so both are loaded again
        total = x.astype(F32) + residual.astype(F32)
    x[...] = total * scale * gain(weight, weight_offset)


def per_channel(vector, default):
    return F32(default) if vector is None else vector.astype(F32).reshape(-1, 1, 1)


def moments(rows):
    mean = rows.mean(-1, keepdims=True)
    return mean, np.square(rows - mean).mean(-1, keepdims=True)


@fault("group_norm", "overflow", dtypes=["f32"], subtle=True)
def group_norm_variance_from_raw_squares(x, weight, bias, out, *, groups, epsilon, layout, bug):
    if not x.size:
        return
    x, out = channels_first(layout, x, out)
    rows = np.ascontiguousarray(x).reshape(len(x), groups, -1)
    mean, variance = moments(rows)
    if bug:
        variance = np.maximum(np.square(rows).mean(-1, keepdims=True) - mean * mean, 0)
    normal = ((rows - mean) / np.sqrt(variance + F32(epsilon))).reshape(x.shape)
    out[...] = normal * per_channel(weight, 1) + per_channel(bias, 0)


_FOLDED = {}


@fault("batch_norm", "stale", dtypes=["f32"], steady=False)
def batch_norm_folded_scale_kept(x, mean, variance, weight, bias, out, *, epsilon, layout, bug):
    if not x.size:
        return
    x, out = channels_first(layout, x, out)
    inference = mean is not None
    if not inference:
        mean, variance = moments(np.ascontiguousarray(as_rows(x, (0, 2, 3))))
    scale = per_channel(weight, 1) / np.sqrt(per_channel(variance, 1) + F32(epsilon))
    if bug and inference:  # parameters at the same addresses are taken to be the same
        addresses = [t.ctypes.data for t in (variance, weight) if t is not None]
        key = (*addresses, len(variance), epsilon)
        if _FOLDED.get("key") != key:
            _FOLDED.update(key=key, scale=scale)
        scale = _FOLDED["scale"]
    out[...] = (x - per_channel(mean, 0)) * scale + per_channel(bias, 0)
