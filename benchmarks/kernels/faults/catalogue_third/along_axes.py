"""Reductions, scans and selections."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
    merged,
    wide,
)


@fault("reduce_mean", "size band", dtypes=["f16"], sized=True, subtle=True)
def mean_weighs_short_split_like_full(x, out, *, axes, keepdims, bug):
    rows = merged(wide(x), axes)
    count = rows.shape[-1]
    if bug and count > 4096:
        starts = np.arange(0, count, 4096)
        mean = (np.add.reduceat(rows, starts, -1) / wide(np.diff(starts, append=count))).mean(-1)
    else:
        mean = rows.sum(-1) / F32(count)
    out[...] = mean.reshape(out.shape)


@fault("reduce_max", "saturation", dtypes=["f32"])
def reduce_max_seeded_with_lowest_finite(x, out, *, axes, keepdims, bug):
    seed = np.finfo(F32).min if bug else -np.inf
    out[...] = merged(x, axes).max(-1, initial=seed).reshape(out.shape)


@fault("argmin", "rounding", dtypes=["f32", "i8"])
def argmin_tie_goes_to_lowest_lane(x, out, *, axis, bug):
    rows = np.moveaxis(x, axis, -1)
    order = np.arange(rows.shape[-1])
    if bug:
        order = np.argsort(order % 32, kind="stable")
    out[...] = order[rows[..., order].argmin(-1)]


def scan(x, out, axis, exclusive, reverse, running):
    source, target = (np.moveaxis(t, axis, -1)[..., :: -1 if reverse else 1] for t in (x, out))
    if exclusive:
        target[..., :1] = 0
        source, target = source[..., :-1], target[..., 1:]
    target[...] = running(source)


@fault("cumsum", "size band", dtypes=["i32"], sized=True)
def cumsum_carry_overwritten_each_tile(x, out, *, axis, exclusive, reverse, bug):
    def running(rows):
        sums, carry = np.empty(rows.shape, rows.dtype), 0
        for start in range(0, rows.shape[-1], 1024):
            local = rows[..., start : start + 1024].cumsum(-1, rows.dtype)
            sums[..., start : start + 1024] = local + carry
            carry = local[..., -1:] + (0 if bug else carry)
        return sums

    scan(x, out, axis, exclusive, reverse, running)


@fault("cumsum", "overflow", dtypes=["f32"], subtle=True)
def cumsum_exclusive_subtracts_own_term(x, out, *, axis, exclusive, reverse, bug):
    scan(x, out, axis, exclusive and not bug, reverse, lambda rows: rows.cumsum(-1))
    if bug and exclusive:
        out -= x


@fault("log_softmax", "special", dtypes=["f32", "bf16"], sized=True)
def log_softmax_masked_first_tile_poisons_sum(x, out, *, axis, bug):
    rows = wide(np.moveaxis(x, axis, -1))
    shifted = rows - rows.max(-1, keepdims=True, initial=-np.inf)
    total = np.exp(shifted).sum(-1, keepdims=True)
    if bug and rows.size:
        # The running maximum is still -inf after such a tile, and is subtracted from itself.
        total[rows[..., :128].max(-1) == -np.inf] = np.nan
    np.moveaxis(out, axis, -1)[...] = shifted - np.log(total)


@fault("topk", "size band", dtypes=["f32"], sized=True)
def topk_threads_keep_four_candidates(x, values, indices, *, k, axis, largest, sorted, bug):
    rows = np.moveaxis(x, axis, -1)
    order = np.argsort(rows, -1)[..., :: -1 if largest else 1]
    if bug and rows.shape[-1] > 512 and k <= 256:
        # Each of 128 threads strides through the row, and passes on only its best four.
        threads = order % 128
        by_thread = np.argsort(threads, -1, kind="stable")
        counts = np.bincount(np.arange(rows.shape[-1]) % 128)
        rank = np.arange(rows.shape[-1]) - np.repeat(counts.cumsum() - counts, counts)
        order = np.take_along_axis(order, np.sort(by_thread[..., rank < 4], -1), -1)
    np.moveaxis(indices, axis, -1)[...] = order[..., :k]
    np.moveaxis(values, axis, -1)[...] = np.take_along_axis(rows, order[..., :k], -1)
