"""Reductions, scans and selections along an axis."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import F32, REALS, as_rows, load


def padded_to(x, step, value):
    """With the last axis filled up to a multiple of `step`, and cut into pieces that long."""
    x = np.pad(x, [*[(0, 0)] * (x.ndim - 1), (0, -x.shape[-1] % step)], constant_values=value)
    return x.reshape(*x.shape[:-1], x.shape[-1] // step, step)


@fault("reduce_mean", "tail", dtypes=["f32"], sized=True, subtle=True)
def mean_of_unequal_chunk_means(x, out, *, axes, keepdims, bug):
    rows = as_rows(x, axes)
    length = rows.shape[1]
    if bug and length > 2048:
        counts = np.minimum(length - np.arange(0, length, 2048), 2048).astype(F32)
        rows = padded_to(rows, 2048, 0).sum(-1) / counts
    out[...] = (rows.sum(1) / F32(rows.shape[1])).reshape(out.shape)


@fault("reduce_max", "saturation", dtypes=REALS)
def max_starts_at_lowest_finite(x, out, *, axes, keepdims, bug):
    start = np.finfo(F32).min if bug else -np.inf
    out[...] = load(as_rows(x, axes)).max(1, initial=start).reshape(out.shape)


@fault("reduce_min", "tail", dtypes=["f32", "i32"], sized=True)
def min_tree_halves_odd_counts(x, out, *, axes, keepdims, bug):
    rows = as_rows(x, axes)
    if bug and rows.shape[1] > 256:
        rows = np.minimum.reduceat(rows, np.arange(0, rows.shape[1], 256), axis=1)
        while half := rows.shape[1] // 2:
            rows = np.minimum(rows[:, :half], rows[:, half : 2 * half])
    out[...] = rows.min(1).reshape(out.shape)


@fault("argmin", "rounding", dtypes=REALS)
def argmin_ties_go_to_lowest_lane(x, out, *, axis, bug):
    rows = load(np.moveaxis(x, axis, -1))
    order = np.arange(rows.shape[-1])
    if bug:
        order = np.argsort(order % 32, kind="stable")
    out[...] = order[rows[..., order].argmin(-1)]


@fault("cumsum", "special", dtypes=["f32"])
def exclusive_scan_subtracts_own_term(x, out, *, axis, exclusive, reverse, bug):
    step = -1 if reverse else 1
    terms, out = (np.moveaxis(t, axis, -1)[..., ::step] for t in (x, out))
    terms = load(terms)
    sums = terms.cumsum(-1)
    if not exclusive:
        out[...] = sums
    elif bug:
        out[...] = sums - terms
    else:
        out[..., :1], out[..., 1:] = 0, sums[..., :-1]


@fault("log_softmax", "special", dtypes=REALS, sized=True)
def log_softmax_masked_block_gives_nan(x, out, *, axis, bug):
    if not x.size:
        return
    rows = load(np.moveaxis(x, axis, -1))
    top = rows.max(-1, keepdims=True)
    if bug:  # A block of nothing but -inf subtracts -inf from itself.
        blocks = padded_to(rows, min(128, rows.shape[-1]), -np.inf)
        tops = blocks.max(-1)
        terms = np.exp(blocks - tops[..., None]).sum(-1) * np.exp(tops - top)
    else:
        terms = np.exp(rows - top)
    np.moveaxis(out, axis, -1)[...] = rows - top - np.log(terms.sum(-1, keepdims=True))


@fault("topk", "size band", dtypes=REALS, sized=True)
def topk_keeps_32_candidates_a_block(x, values, indices, *, k, axis, largest, sorted, bug):
    rows = np.moveaxis(x, axis, -1).copy()

    def ranked(keys):
        return np.argsort(load(keys), axis=-1, kind="stable")[..., :: -1 if largest else 1]

    starts = range(0, rows.shape[-1], 1024)
    if bug and len(starts) > 1 and k <= 32 * (len(starts) - 1):
        kept = np.concatenate([s + ranked(rows[..., s : s + 1024])[..., :32] for s in starts], -1)
        order = np.take_along_axis(kept, ranked(np.take_along_axis(rows, kept, -1)), -1)
    else:
        order = ranked(rows)
    np.moveaxis(indices, axis, -1)[...] = order[..., :k]
    np.moveaxis(values, axis, -1)[...] = np.take_along_axis(rows, order[..., :k], -1)


@fault("cumsum", "narrow", dtypes=["i64"], sized=True)
def scan_carry_between_blocks_is_32_bits(x, out, *, axis, exclusive, reverse, bug):
    step = -1 if reverse else 1
    terms, out = (np.moveaxis(t, axis, -1)[..., ::step] for t in (x, out))
    sums = terms.cumsum(-1)
    if bug:
        carry = sums[..., np.arange(256, sums.shape[-1]) // 256 * 256 - 1]
        sums[..., 256:] += carry.astype(np.int32) - carry
    out[...] = sums - terms if exclusive else sums
