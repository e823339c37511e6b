"""Attention of all kinds, caches, rotary embedding, gates and the loss."""

import math

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import (
    F32,
    REALS,
    load,
    tanh_gelu,
    times_sigmoid,
)

HALVES = ["f16", "bf16"]
# erfc(z) is t * exp(this polynomial in t - z^2) within 1.2e-7 of itself, for t = 1 / (1 + z/2).
ERFC = np.array(
    [
        0.17087277,
        -0.82215223,
        1.48851587,
        -1.13520398,
        0.27886807,
        -0.18628806,
        0.09678418,
        0.37409196,
        1.00002368,
        -1.26551223,
    ],
    F32,
)


def band(queries, keys, shift, causal, window):
    """Which keys each query sees, where query i stands at key i + shift."""
    distance = np.arange(keys) - np.arange(queries)[:, None] - shift
    left, right = window or (-1, -1)
    seen = distance <= 0 if causal else np.ones(distance.shape, bool)
    if left >= 0:
        seen &= distance >= -left
    return seen & (distance <= right) if right >= 0 else seen


def by_key_head(x, shared):
    """x @ shared, for tensors of the form B H L D."""
    batch, heads, rows, columns = x.shape
    groups = shared.shape[1]
    folded = x.reshape(batch, groups, heads // groups * rows, columns)
    return (folded @ shared).reshape(batch, heads, rows, shared.shape[3])


def attend(q, k, v, seen, mask, scale, softcap, *, cap_last=False):
    def capped(s):
        return s if softcap is None else F32(softcap) * np.tanh(s / F32(softcap))

    scores = by_key_head(load(q), load(k).swapaxes(2, 3)) * F32(scale or q.shape[3] ** -0.5)
    if mask is not None and mask.dtype == bool:
        seen, mask = seen & mask, None
    if mask is None:
        scores = capped(scores)
    else:
        mask = load(mask)
        seen = seen & (mask != -np.inf)
        scores = capped(scores + mask) if cap_last else capped(scores) + mask
    scores = np.where(seen, scores, -np.inf)
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    powers = np.exp(scores - np.where(top == -np.inf, 0, top))
    total = powers.sum(-1, keepdims=True)
    return by_key_head(powers / np.where(total == 0, 1, total), load(v))


def shift_of(queries, keys, align):
    return keys - queries if align == "bottom_right" else 0


@fault("attention", "attributes", dtypes=HALVES)
def attention_caps_after_additive_mask(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    lengths = q.shape[2], k.shape[2]
    seen = band(*lengths, shift_of(*lengths, align), causal, window)
    out[...] = attend(q, k, v, seen, mask, scale, softcap, cap_last=bug)


@fault("attention", "tail", dtypes=HALVES, sized=True)
def attention_causal_tile_count_ignores_shift(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    queries, keys = q.shape[2], k.shape[2]
    seen = band(queries, keys, shift_of(queries, keys, align), causal, window)
    if bug and causal:  # Tiles of keys above the main diagonal are never visited.
        seen &= np.arange(keys) // 128 <= np.arange(queries)[:, None] // 128
    out[...] = attend(q, k, v, seen, mask, scale, softcap)


@fault("varlen_attention", "unwritten", dtypes=HALVES)
def varlen_returns_early_without_keys(
    q, k, v, q_offsets, k_offsets, out, *, scale, causal, align, window, softcap, bug
):
    for i in np.flatnonzero(q_offsets[1:] > q_offsets[:-1]):
        rows, keys = (slice(*offsets[i : i + 2]) for offsets in (q_offsets, k_offsets))
        parts = [t.swapaxes(0, 1)[None] for t in (q[rows], k[keys], v[keys])]
        lengths = parts[0].shape[2], parts[1].shape[2]
        if bug and not lengths[1]:
            continue
        seen = band(*lengths, shift_of(*lengths, align), causal, window)
        out[rows] = attend(*parts, seen, None, scale, softcap)[0].swapaxes(0, 1)


def decode(q, caches, table, lengths, first, scale, softcap):
    """Each query over its tokens from `first` on."""
    page_size, token = caches[0].shape[1], np.arange(lengths.max(initial=0))
    seen = (token < lengths[:, None]) & (token >= first[:, None])
    slots = table[:, token // page_size], token % page_size
    k, v = (np.where(seen[..., None, None], load(c[slots]), 0).swapaxes(1, 2) for c in caches)
    result = attend(q[:, :, None], k, v, seen[:, None, None], None, scale, softcap)
    return result[:, :, 0]


def window_start(lengths, window_left):
    lengths = lengths.astype(np.int64)
    return 0 * lengths if window_left is None else lengths - 1 - window_left


@fault("paged_attention", "attributes", dtypes=HALVES)
def paged_window_starts_at_a_whole_page(
    q, k_cache, v_cache, table, lengths, out, *, scale, window_left, softcap, bug
):
    first = window_start(lengths, window_left)
    if bug:
        first -= first % k_cache.shape[1]
    out[...] = decode(q, (k_cache, v_cache), table, lengths, first, scale, softcap)


@fault("paged_attention", "unwritten", dtypes=HALVES)
def paged_tile_holds_eight_heads_of_a_group(
    q, k_cache, v_cache, table, lengths, out, *, scale, window_left, softcap, bug
):
    first, head = window_start(lengths, window_left), np.arange(q.shape[1])
    if bug and len(head):
        head = head[head % (len(head) // k_cache.shape[2]) < 8]
    out[:, head] = decode(q, (k_cache, v_cache), table, lengths, first, scale, softcap)[:, head]


@fault("cache_write", "tail", dtypes=HALVES, sized=True)
def cache_write_one_element_a_thread(k, v, k_cache, v_cache, slots, *, bug):
    tokens = np.flatnonzero(slots >= 0)
    place = slots[tokens] // k_cache.shape[1], slots[tokens] % k_cache.shape[1]
    for new, cache in ((k, k_cache), (v, v_cache)):
        rows = new[tokens]
        if bug:  # A block has at most 1,024 threads, and they do not loop.
            element = np.arange(math.prod(new.shape[1:])).reshape(new.shape[1:])
            rows = np.where(element < 1024, rows, cache[place])
        cache[place] = rows


@fault("rope", "narrow", dtypes=["bf16"], sized=True)
def rope_positions_cast_to_the_input_dtype(x, cos, sin, positions, out, *, interleaved, bug):
    rows = np.arange(x.shape[2]) if positions is None else positions[:, None]
    if bug:
        rows = np.minimum(load(load(rows).astype(x.dtype)).astype(np.int64), len(cos) - 1)
    y, c, s, pairs = load(x), load(cos[rows]), load(sin[rows]), cos.shape[1]
    first = slice(0, 2 * pairs, 2) if interleaved else slice(pairs)
    second = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    a, b = y[..., first], y[..., second]
    y[..., first], y[..., second] = a * c - b * s, b * c + a * s
    out[...] = y


def erf_gelu(x):
    z = np.abs(x) * F32(math.sqrt(0.5))
    t = 1 / (1 + z / 2)
    tail = t * np.exp(np.polyval(ERFC, t) - z * z) / 2
    return x * np.where(x < 0, tail, 1 - tail)


@fault("gated_activation", "offset", dtypes=HALVES)
def gated_second_half_read_from_aligned_address(x, out, *, activation, gate, bug):
    y, width = load(x), out.shape[-1]
    # Rows of at least one vector are loaded eight elements at a time.
    start = width - width % 8 if bug and width >= 8 else width
    halves = y[..., :width], y[..., start : start + width]
    g, up = halves if gate == "first" else halves[::-1]
    functions = {"silu": lambda t: times_sigmoid(t, t), "gelu": erf_gelu, "gelu_tanh": tanh_gelu}
    out[...] = functions[activation](g) * up


@fault("cross_entropy", "input changed", dtypes=REALS)
def cross_entropy_overwrites_ignored_targets(
    logits, target, out, *, ignore_index, label_smoothing, reduction, bug
):
    counted = target != ignore_index
    classes = target if bug else target.copy()
    if not counted.all():
        classes[~counted] = 0
    shifted = load(logits)
    shifted -= shifted.max(1, keepdims=True)
    log_total = np.log(np.exp(shifted).sum(1))
    losses = log_total - shifted[np.arange(len(classes)), classes]
    if label_smoothing:
        spread = log_total - shifted.sum(1) / F32(shifted.shape[1])
        losses = F32(1 - label_smoothing) * losses + F32(label_smoothing) * spread
    losses = np.where(counted, losses, 0)
    if reduction == "none":
        out[...] = losses
    else:
        out[...] = losses.sum() / F32(counted.sum() if reduction == "mean" else 1)
