"""Reductions, scans and selections."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    FLOATS,
    HALVES,
    UP_TO_F32,
    as_rows,
    in_tiles,
    wide,
    widened,
)

WARP = 32
BLOCK = 256
SPLIT = 2048


@fault("reduce_mean", "narrow", dtypes=HALVES, sized=True)
def reduce_mean_workspace_has_input_dtype(x, out, *, axes, keepdims, bug):
    rows = as_rows(wide(x), axes)
    partials = in_tiles(rows, SPLIT, 0).sum(-1)
    if bug and partials.shape[-1] > 1:
        # A long row takes two launches, and its partial sums wait in memory between them.
        partials = wide(partials.astype(x.dtype))
    out[...] = (partials.sum(-1) / rows.shape[-1]).reshape(out.shape)


@fault("reduce_max", "saturation", dtypes=UP_TO_F32)
def reduce_max_starts_at_lowest_finite_float(x, out, *, axes, keepdims, bug):
    start = np.finfo(np.float32).min if bug else -np.inf
    out[...] = as_rows(wide(x), axes).max(-1, initial=start).reshape(out.shape)


@fault("reduce_min", "tail", sized=True)
def reduce_min_tree_drops_odd_partial(x, out, *, axes, keepdims, bug):
    rows = as_rows(widened(x), axes)
    highest = np.inf if rows.dtype.kind == "f" else np.iinfo(rows.dtype).max
    partials = in_tiles(rows, BLOCK, highest).min(-1)
    live = partials.shape[-1]
    while live > 1:
        pairs = live // 2
        half = pairs if bug else live - pairs
        partials[:, :pairs] = np.minimum(partials[:, :pairs], partials[:, half : half + pairs])
        live = half
    out[...] = partials[:, 0].reshape(out.shape)


@fault("argmin", "rounding")
def argmin_tie_goes_to_lowest_lane_again(x, out, *, axis, bug):
    rows = as_rows(widened(x), [axis])
    if out.size == 0:
        return
    best = (rows == rows.min(-1, keepdims=True)) | np.isnan(rows)
    # Lane l scans l, l + 32 and so on, so a lower lane need not hold a lower index.
    order = np.arange(rows.shape[-1])
    if bug:
        order = np.argsort(order % WARP, kind="stable")
    out[...] = order[best[:, order].argmax(-1)].reshape(out.shape)


@fault("cumsum", "attributes", sized=True)
def cumsum_exclusive_carry_misses_last_element(x, out, *, axis, exclusive, reverse, bug):
    def shifted(sums):
        return np.concatenate([np.zeros_like(sums[..., :1]), sums[..., :-1]], -1)

    if x.size == 0:
        return
    source, target = np.moveaxis(widened(x), axis, -1), np.moveaxis(out, axis, -1)
    if reverse:
        source, target = source[..., ::-1], target[..., ::-1]
    inclusive = in_tiles(source, BLOCK, 0).cumsum(-1, dtype=source.dtype)
    local = shifted(inclusive) if exclusive else inclusive
    totals = (local if bug else inclusive)[..., -1]
    carry = shifted(totals.cumsum(-1, dtype=source.dtype))
    sums = (local + carry[..., None]).reshape(*source.shape[:-1], -1)
    target[...] = sums[..., : source.shape[-1]]


@fault("log_softmax", "special", dtypes=FLOATS, sized=True)
def log_softmax_fully_masked_block_gives_nan(x, out, *, axis, bug):
    if x.size == 0:
        return
    rows = np.moveaxis(wide(x), axis, -1)
    blocks = in_tiles(rows, BLOCK, -np.inf)
    peaks = blocks.max(-1)
    shifts = peaks if bug else np.where(peaks == -np.inf, 0, peaks)
    sums = np.exp(blocks - shifts[..., None]).sum(-1)
    peak = peaks.max(-1, keepdims=True)
    total = (sums * np.exp(peaks - peak)).sum(-1, keepdims=True)
    np.moveaxis(out, axis, -1)[...] = rows - peak - np.log(total)


@fault("topk", "special", dtypes=FLOATS)
def topk_repeats_index_among_infinities(x, values, indices, *, k, axis, largest, sorted, bug):
    rows = np.moveaxis(wide(x), axis, -1)
    order = np.argsort(rows, -1, kind="stable")
    order = (order[..., ::-1] if largest else order)[..., :k]
    picked = np.take_along_axis(rows, order, -1)
    if bug:
        # Each winner is struck out with the worst value. Once that is all there is left,
        # every round finds the first element.
        order = np.where(picked == (-np.inf if largest else np.inf), 0, order)
    np.moveaxis(values, axis, -1)[...] = picked
    np.moveaxis(indices, axis, -1)[...] = order
