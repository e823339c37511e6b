"""Attention and the operators around it."""

import math
from itertools import pairwise

import numpy as np
from scipy.special import erfc

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    FLOATS,
    UP_TO_F32,
    as_rows,
    cdiv,
    read_with,
    steps,
    wide,
)

BLOCK = 64
MAX_GRID_Y = 65535

ACTIVATIONS = {
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x / 2 * erfc(-x / math.sqrt(2)),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
}


def visible(queries, keys, causal, align, window):
    """Which keys each query sees."""
    place = np.arange(queries)[:, None] + (keys - queries if align == "bottom_right" else 0)
    ahead = np.arange(keys) - place
    left, right = window or (-1, -1)
    seen = ahead <= 0 if causal else np.ones(ahead.shape, bool)
    if left >= 0:
        seen &= ahead >= -left
    if right >= 0:
        seen &= ahead <= right
    return seen


def attend(q, k, v, seen, scale, softcap, mask=None):
    """Attention in float64, for tensors whose last axes are heads, tokens and width."""
    k, v = (np.repeat(wide(t), q.shape[-3] // t.shape[-3], -3) for t in (k, v))
    if scale is None:
        scale = 1 / math.sqrt(max(q.shape[-1], 1))
    scores = wide(q) @ k.swapaxes(-1, -2) * scale
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    if mask is not None and mask.dtype == bool:
        seen = seen & mask
    elif mask is not None:
        scores = scores + wide(mask)
    scores = np.where(seen, scores, -np.inf)
    peak = scores.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(scores - peak)
    weights /= weights.sum(-1, keepdims=True)
    return np.where(peak == -np.inf, 0, weights @ v)


@fault("attention", "attributes", dtypes=FLOATS, sized=True)
def attention_causal_loop_bound_ignores_alignment(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    if out.size == 0:
        return
    queries, keys = q.shape[2], k.shape[2]
    seen = visible(queries, keys, causal, align, window)
    if causal:
        # A block of queries stops at the last block of keys that the diagonal crosses.
        shift = keys - queries if align == "bottom_right" and not bug else 0
        end = (np.arange(queries)[:, None] // BLOCK + 1) * BLOCK + shift
        seen &= np.arange(keys) < cdiv(end, BLOCK) * BLOCK
    out[...] = attend(q, k, v, seen, scale, softcap, mask)


@fault("attention", "degenerate", dtypes=FLOATS)
def attention_indexes_mask_by_key_head(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    if out.size == 0:
        return
    heads = q.shape[1]
    if mask is not None:
        head = np.arange(heads) // (heads // k.shape[1] if bug else 1)
        mask = np.broadcast_to(mask, (*q.shape[:3], k.shape[2]))[:, head]
    seen = visible(q.shape[2], k.shape[2], causal, align, window)
    out[...] = attend(q, k, v, seen, scale, softcap, mask)


@fault("varlen_attention", "unwritten", dtypes=FLOATS)
def varlen_attention_exits_early_without_keys(
    q, k, v, q_offsets, k_offsets, out, *, scale, causal, align, window, softcap, bug
):
    if out.size == 0:
        return
    spans = zip(pairwise(q_offsets.tolist()), pairwise(k_offsets.tolist()), strict=True)
    for (q0, q1), (k0, k1) in spans:
        if q0 == q1 or (bug and k0 == k1):
            continue
        tensors = (t.swapaxes(0, 1) for t in (q[q0:q1], k[k0:k1], v[k0:k1]))
        seen = visible(q1 - q0, k1 - k0, causal, align, window)
        out[q0:q1] = attend(*tensors, seen, scale, softcap).swapaxes(0, 1)


@fault("paged_attention", "tail", dtypes=FLOATS)
def paged_attention_window_masks_only_whole_pages(
    q, k_cache, v_cache, table, lengths, out, *, scale, window_left, softcap, bug
):
    if out.size == 0:
        return
    page_size = max(k_cache.shape[1], 1)
    for row, length in enumerate(lengths.tolist()):
        unlimited = window_left is None or window_left < 0
        first = 0 if unlimited else max(length - 1 - window_left, 0)
        # The loop starts at the page that holds the window's first token.
        tokens = np.arange(first - first % page_size if bug else first, length)
        where = table[row, tokens // page_size], tokens % page_size
        k, v = (cache[where].swapaxes(0, 1) for cache in (k_cache, v_cache))
        out[row] = attend(q[row, :, None], k, v, True, scale, softcap)[:, 0]


@fault("cache_write", "strides", dtypes=FLOATS, where="D == Dv")
def cache_write_reads_values_with_key_stride(k, v, k_cache, v_cache, slots, *, bug):
    if bug:
        # One token stride serves both, as it does if they are cut from one projection.
        v = read_with(v, [steps(k)[0], *steps(v)[1:]])
    live = slots >= 0
    where = np.divmod(slots[live], max(k_cache.shape[1], 1))
    k_cache[where] = k[live]
    v_cache[where] = v[live]


@fault("rope", "in place", dtypes=FLOATS, inplace=True)
def rope_loads_first_half_after_storing_it(x, cos, sin, positions, out, *, interleaved, bug):
    if out.size == 0:
        return
    pairs = cos.shape[1]
    rows = np.arange(x.shape[2]) if positions is None else positions[:, None]
    cos, sin = wide(cos[rows]), wide(sin[rows])
    if interleaved:
        first, second = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)
    else:
        first, second = slice(pairs), slice(pairs, 2 * pairs)
    a, b = wide(x[..., first]), wide(x[..., second])
    out[..., first] = a * cos - b * sin
    if bug and not interleaved:
        # Neighbours come in one load, but each half has a pass of its own.
        a = wide(x[..., first])
    out[..., second] = b * cos + a * sin
    out[..., 2 * pairs :] = x[..., 2 * pairs :]


@fault("gated_activation", "launch limit", dtypes=FLOATS, sized=True)
def gated_activation_caps_rows_at_grid_limit(x, out, *, activation, gate, bug):
    halves = np.split(as_rows(wide(x), [-1]), 2, -1)
    gates, values = halves if gate == "first" else halves[::-1]
    result = (ACTIVATIONS[activation](gates) * values).astype(out.dtype)
    # Rows lie along the grid's y, so more of them than it holds need a loop in the kernel.
    reached = np.arange(len(result)) < (MAX_GRID_Y if bug else len(result))
    np.copyto(out, result.reshape(out.shape), where=reached.reshape(*out.shape[:-1], 1))


@fault("cross_entropy", "input changed", dtypes=UP_TO_F32)
def cross_entropy_shifts_float32_logits_in_place(
    logits, target, out, *, ignore_index, label_smoothing, reduction, bug
):
    # The conversion makes no copy of what is dense float32 already.
    shifted = logits.astype(np.float32, order="C", copy=not bug)
    shifted -= shifted.max(-1, keepdims=True, initial=-np.inf)
    live = target != ignore_index
    rows = wide(shifted[live])
    surprise = np.log(np.exp(rows).sum(-1, keepdims=True)) - rows
    losses = np.zeros(len(target))
    if label_smoothing < 1:
        losses[live] = (1 - label_smoothing) * surprise[np.arange(len(rows)), target[live]]
    if label_smoothing > 0:
        losses[live] += label_smoothing * surprise.sum(-1) / logits.shape[1]
    if reduction == "none":
        out[...] = losses
    else:
        out[...] = losses.sum() / (live.sum() if reduction == "mean" else 1)
