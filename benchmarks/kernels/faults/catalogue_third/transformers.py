"""Attention, caches, rotary embedding, gates and the loss."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
    gelu_tanh,
    silu,
    wide,
)
from benchmarks.kernels.faults.pointers import round_up

# A fit of log(erfc(z) / t) + z^2 in t = 1 / (1 + z/2), from the highest power down.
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


def visible(queries, keys, shift, causal, window):
    distance = np.arange(keys) - np.arange(queries)[:, None] - shift
    seen = distance <= 0 if causal else np.ones(distance.shape, bool)
    left, right = window or (-1, -1)
    if left >= 0:
        seen &= distance >= -left
    if right >= 0:
        seen &= distance <= right
    return seen


def attend(q, k, v, seen, scale, softcap, *, mask=None, cap_mask=False, partition=None):
    """The last three axes are heads, tokens and width."""
    k, v = (np.repeat(wide(t), q.shape[-3] // t.shape[-3], -3) for t in (k, v))
    scores = wide(q) @ k.swapaxes(-1, -2) * F32(scale or q.shape[-1] ** -0.5)
    added = F32(0)
    if mask is not None and mask.dtype == bool:
        seen = seen & mask
    elif mask is not None:
        added = wide(mask)
        seen = seen & (added != -np.inf)
    if cap_mask:
        scores, added = scores + added, F32(0)
    if softcap is not None:
        scores = F32(softcap) * np.tanh(scores / F32(softcap))
    scores = np.where(seen, scores + added, -np.inf)
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    if partition and scores.size:
        tops = np.maximum.reduceat(scores, np.arange(0, scores.shape[-1], partition), -1)
        top = np.repeat(tops, partition, -1)[..., : scores.shape[-1]]
    powers = np.exp(scores - np.where(top == -np.inf, 0, top))
    total = powers.sum(-1, keepdims=True)
    return powers / np.where(total == 0, 1, total) @ v


@fault("attention", "attributes", dtypes=["f16"])
def attention_first_key_tile_rounded_up(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    queries, keys = q.shape[2], k.shape[2]
    shift = keys - queries if align == "bottom_right" else 0
    seen = visible(queries, keys, shift, causal, window)
    if bug and window and window[0] >= 0:
        first = np.arange(queries)[:, None] // 64 * 64 + shift - window[0]
        seen &= np.arange(keys) >= -(-first // 64) * 64
    out[...] = attend(q, k, v, seen, scale, softcap, mask=mask)


@fault("attention", "attributes", dtypes=["bf16", "f32"])
def attention_bias_goes_through_softcap(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    queries, keys = q.shape[2], k.shape[2]
    seen = visible(queries, keys, keys - queries if align == "bottom_right" else 0, causal, window)
    out[...] = attend(q, k, v, seen, scale, softcap, mask=mask, cap_mask=bug)


@fault("varlen_attention", "unwritten", dtypes=["f16", "bf16"])
def varlen_exits_early_without_keys(
    q, k, v, q_offsets, k_offsets, out, *, scale, causal, align, window, softcap, bug
):
    q, k, v, out = (t.swapaxes(0, 1) for t in (q, k, v, out))
    for b in range(len(q_offsets) - 1):
        (q0, q1), (k0, k1) = q_offsets[b : b + 2].tolist(), k_offsets[b : b + 2].tolist()
        if q0 == q1 or (bug and k0 == k1):
            continue
        shift = (k1 - k0) - (q1 - q0) if align == "bottom_right" else 0
        seen = visible(q1 - q0, k1 - k0, shift, causal, window)
        out[:, q0:q1] = attend(q[:, q0:q1], k[:, k0:k1], v[:, k0:k1], seen, scale, softcap)


@fault("paged_attention", "size band", dtypes=["f16"], sized=True)
def paged_partitions_merged_without_maxima(
    q, k_cache, v_cache, table, lengths, out, *, scale, window_left, softcap, bug
):
    for b, length in enumerate(lengths.tolist()):
        first = 0 if window_left is None else max(length - 1 - window_left, 0)
        pages, slots = np.divmod(np.arange(first, length), k_cache.shape[1])
        k, v = (cache[table[b, pages], slots].swapaxes(0, 1) for cache in (k_cache, v_cache))
        out[b] = attend(q[b, :, None], k, v, True, scale, softcap, partition=512 if bug else None)[
            :, 0
        ]


@fault("cache_write", "strides", dtypes=["f16", "bf16"], memory=["contiguous", "padded"])
def cache_write_assumes_adjacent_value_heads(k, v, k_cache, v_cache, slots, *, bug):
    if bug and v.size:
        # It is passed the stride between tokens, but not that between heads.
        bits = v.view(np.uint16)
        strides = (v.strides[0], v.shape[2] * v.itemsize, v.itemsize)
        v = np.lib.stride_tricks.as_strided(bits, v.shape, strides).view(v.dtype)
    tokens = np.flatnonzero(slots >= 0)
    pages, places = slots[tokens] // k_cache.shape[1], slots[tokens] % k_cache.shape[1]
    k_cache[pages, places], v_cache[pages, places] = k[tokens], v[tokens]


@fault("rope", "attributes", dtypes=["bf16", "f32"])
def rope_counts_on_from_first_position(x, cos, sin, positions, out, *, interleaved, bug):
    rows, pairs = np.arange(x.shape[2]), cos.shape[1]
    if positions is not None:
        rows = np.minimum(positions[:, :1] + rows, len(cos) - 1) if bug else positions
        rows = rows[:, None]
    first = slice(0, 2 * pairs, 2) if interleaved else slice(pairs)
    second = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    a, b, c, s = (wide(t) for t in (x[..., first], x[..., second], cos[rows], sin[rows]))
    out[..., first], out[..., second] = a * c - b * s, a * s + b * c
    out[..., 2 * pairs :] = x[..., 2 * pairs :]


def gelu(x):
    z = np.abs(x) * F32(0.5**0.5)
    t = 1 / (1 + z / 2)
    tail = t * np.exp(np.polyval(ERFC, t) - z * z) / 2
    return x * np.where(x < 0, tail, 1 - tail)


@fault("gated_activation", "input changed", dtypes=["f16"])
def gated_activates_its_input_in_place(x, out, *, activation, gate, bug):
    n = out.shape[-1]
    gates, up = (x[..., :n], x[..., n:]) if gate == "first" else (x[..., n:], x[..., :n])
    active = {"silu": silu, "gelu": gelu, "gelu_tanh": gelu_tanh}[activation](wide(gates))
    out[...] = active * wide(up)
    # Only silu has a fused kernel. The others take two launches.
    if bug and activation != "silu":
        gates[...] = active


def loss(logits, target, ignore_index, smoothing, reduction, *, classes=None, count_in=F32):
    kept = target != ignore_index
    shifted = wide(logits[kept])
    shifted -= shifted.max(1, keepdims=True)
    surprise = np.log(np.exp(shifted).sum(1))
    picked = shifted[np.arange(len(shifted)), target[kept]]
    if smoothing:
        uniform = shifted.sum(1) / F32(classes or logits.shape[1])
        picked = F32(1 - smoothing) * picked + F32(smoothing) * uniform
    losses = np.zeros(len(target), F32)
    losses[kept] = surprise - picked
    if reduction == "none":
        return losses
    return losses.sum() / (
        F32(kept.astype(count_in).cumsum()[-1:].sum()) if reduction == "mean" else 1
    )


@fault("cross_entropy", "counter", dtypes=["f16"], sized=True)
def cross_entropy_counts_rows_in_half(
    logits, target, out, *, ignore_index, label_smoothing, reduction, bug
):
    count_in = logits.dtype if bug else np.int64
    out[...] = loss(logits, target, ignore_index, label_smoothing, reduction, count_in=count_in)


@fault("cross_entropy", "tail", dtypes=["f32"], subtle=True)
def cross_entropy_smooths_over_padded_vocabulary(
    logits, target, out, *, ignore_index, label_smoothing, reduction, bug
):
    classes = round_up(logits.shape[1], 8) if bug else None
    out[...] = loss(logits, target, ignore_index, label_smoothing, reduction, classes=classes)
