"""Attention, its caches, and the other layers of a language model."""

import numpy as np

from benchmarks.kernels.faults import DENSE, fault
from benchmarks.kernels.faults.catalogue import maths
from benchmarks.kernels.faults.catalogue.maths import F32, in_blocks, joined
from benchmarks.kernels.faults.pointers import as_dense, raw


def for_query_heads(shared, heads):
    """Heads are on axis -3."""
    return np.ascontiguousarray(shared, F32).repeat(heads // shared.shape[-3], -3)


def score(q, k, scale, softcap):
    scores = np.ascontiguousarray(q, F32) @ for_query_heads(k, q.shape[-3]).mT
    scores *= F32(q.shape[-1] ** -0.5 if scale is None else scale)
    return scores if softcap is None else np.tanh(scores / F32(softcap)) * F32(softcap)


def band(queries, keys, causal, align, window, lead=None):
    """Which keys each query sees. Aligned bottom right, the first one stands at key `lead`."""
    lead = keys - queries if lead is None else lead
    query = np.arange(queries)[:, None] + (lead if align == "bottom_right" else 0)
    key, seen = np.arange(keys), np.ones((queries, keys), bool)
    left, right = window or (-1, -1)
    if causal:
        seen &= key <= query
    if left >= 0:
        seen &= key >= query - left
    if right >= 0:
        seen &= key <= query + right
    return seen


def exponentials(scores):
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    return np.exp(scores - np.where(top == -np.inf, 0, top))


def mix(powers, v):
    total = powers.sum(-1, keepdims=True)
    return (powers / np.where(total == 0, 1, total)) @ for_query_heads(v, powers.shape[-3])


def attend(q, k, v, mask, seen, scale, softcap, hidden=-np.inf):
    scores = score(q, k, scale, softcap)
    if mask is not None and mask.dtype == bool:
        seen = seen & mask
    elif mask is not None:
        scores += mask.astype(F32)
    return mix(exponentials(np.where(seen, scores, F32(hidden))), v)


@fault("attention", "layout", dtypes=["f16"])
def attention_key_head_by_modulo(q, k, v, mask, out, *, scale, causal, align, window, softcap, bug):
    if bug and q.shape[1]:
        heads = np.arange(q.shape[1]) % k.shape[1]
        k, v = k[:, heads], v[:, heads]
    if out.size:
        seen = band(q.shape[2], k.shape[2], causal, align, window)
        out[...] = attend(q, k, v, mask, seen, scale, softcap)


@fault("attention", "attributes", dtypes=["bf16"], sized=True)
def attention_skips_blocks_as_if_top_left(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    seen = band(q.shape[2], k.shape[2], causal, align, window)
    if bug and causal:  # the loop over blocks of keys ends at the block of the queries
        seen &= np.arange(k.shape[2]) // 64 <= np.arange(q.shape[2])[:, None] // 64
    if out.size:
        out[...] = attend(q, k, v, mask, seen, scale, softcap)


@fault("attention", "special", dtypes=["f32"])
def attention_hides_with_a_finite_score(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    # A query that sees no key then gets the mean of all values.
    hidden = np.finfo(F32).min if bug else -np.inf
    if out.size:
        seen = band(q.shape[2], k.shape[2], causal, align, window)
        out[...] = attend(q, k, v, mask, seen, scale, softcap, hidden)


@fault("varlen_attention", "attributes", dtypes=["f16"])
def varlen_aligns_by_the_longest(
    q, k, v, q_offsets, k_offsets, out, *, scale, causal, align, window, softcap, bug
):
    if not out.size:
        return
    q, k, v, out = (packed.transpose(1, 0, 2) for packed in (q, k, v, out))
    q_lengths, k_lengths = np.diff(q_offsets).tolist(), np.diff(k_offsets).tolist()
    lead = max(k_lengths) - max(q_lengths) if bug else None
    for b in np.flatnonzero(q_lengths):
        rows, keys = slice(*q_offsets[b : b + 2]), slice(*k_offsets[b : b + 2])
        seen = band(q_lengths[b], k_lengths[b], causal, align, window, lead)
        out[:, rows] = attend(q[:, rows], k[:, keys], v[:, keys], None, seen, scale, softcap)


def load_pages(cache, table, lengths):
    """As (B, H, tokens, D), with zeros from each length on."""
    pages = -(-int(lengths.max()) // cache.shape[1])
    loaded = cache[table[:, :pages]].astype(F32)
    loaded = loaded.reshape(len(table), pages * cache.shape[1], *cache.shape[2:])
    loaded[np.arange(loaded.shape[1]) >= lengths[:, None]] = 0
    return loaded.transpose(0, 2, 1, 3)


def decoding_scores(q, k_cache, table, lengths, scale, window_left, softcap):
    scores = score(q[:, :, None], load_pages(k_cache, table, lengths), scale, softcap)
    age = lengths.reshape(-1, 1, 1, 1).astype(np.int64) - 1 - np.arange(scores.shape[-1])
    seen = age >= 0 if window_left is None else (age >= 0) & (age <= window_left)
    return np.where(seen, scores, F32(-np.inf))


@fault("paged_attention", "special", dtypes=["f16"])
def paged_weighs_unused_slots_by_zero(
    q, k_cache, v_cache, table, lengths, out, *, scale, window_left, softcap, bug
):
    if not out.size:
        return
    scores = decoding_scores(q, k_cache, table, lengths, scale, window_left, softcap)
    whole_pages = lengths + -lengths % v_cache.shape[1]
    v = load_pages(v_cache, table, whole_pages if bug else lengths)
    out[...] = mix(exponentials(scores), v)[:, :, 0]


@fault("paged_attention", "tail", dtypes=["bf16"], sized=True)
def paged_partitions_keep_their_own_maximum(
    q, k_cache, v_cache, table, lengths, out, *, scale, window_left, softcap, bug
):
    if not out.size:
        return
    scores = decoding_scores(q, k_cache, table, lengths, scale, window_left, softcap)
    if bug and scores.size:  # partitions of 512 tokens are merged without rescaling
        powers = joined(exponentials(in_blocks(scores, 512, -np.inf)), scores.shape[-1])
    else:
        powers = exponentials(scores)
    out[...] = mix(powers, load_pages(v_cache, table, lengths))[:, :, 0]


@fault("cache_write", "stray write", dtypes=["f16"], **DENSE)
def cache_write_stores_padding_tokens(k, v, k_cache, v_cache, slots, *, bug):
    real = np.flatnonzero(slots >= 0)
    for new, cache in ((k, k_cache), (v, v_cache)):
        if not new.size:
            continue
        cache.reshape(-1, *new.shape[1:])[slots[real]] = new[real]
        if bug:
            for token in np.flatnonzero(slots < 0):
                row = new[token].ravel()
                raw(cache, row.size, int(slots[token]) * row.size)[:] = row


@fault("rope", "strides", dtypes=["bf16"], memory=["contiguous", "padded"])
def rope_tables_taken_as_dense(x, cos, sin, positions, out, *, interleaved, bug):
    if bug and cos.size:  # they are often the two halves of one table
        cos, sin = as_dense(cos), as_dense(sin)
    pairs = cos.shape[1]
    rows = slice(x.shape[2]) if positions is None else positions[:, None, :]
    cos, sin = cos[rows].astype(F32), sin[rows].astype(F32)
    if interleaved:
        first, second = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)
    else:
        first, second = slice(pairs), slice(pairs, 2 * pairs)
    a, b = x[..., first].astype(F32), x[..., second].astype(F32)
    out[..., first], out[..., second] = cos * a - sin * b, sin * a + cos * b
    out[..., 2 * pairs :] = x[..., 2 * pairs :]


@fault("gated_activation", "offset", dtypes=["f16"])
def gated_second_half_is_misaligned(x, out, *, activation, gate, bug):
    half = out.shape[-1]
    # The vector path asks whether the whole row is a multiple of 8, and not whether its half is.
    start = half // 8 * 8 if bug and x.shape[-1] % 8 == 0 else half
    gates, ups = x[..., :half].astype(F32), x[..., start : start + half].astype(F32)
    if gate == "second":
        gates, ups = ups, gates
    out[...] = getattr(maths, activation)(gates) * ups


def loss(logits, target, counted, smoothing, reduction):
    shifted = np.ascontiguousarray(logits, F32)
    shifted = shifted - shifted.max(1, keepdims=True)
    expected = np.take_along_axis(shifted, np.where(counted, target, 0)[:, None], 1)[:, 0]
    if smoothing:
        expected = F32(1 - smoothing) * expected + F32(smoothing) * shifted.mean(1)
    losses = np.where(counted, np.log(np.exp(shifted).sum(1)) - expected, 0)
    if reduction == "none":
        return losses
    return losses.sum() / F32(counted.sum() if reduction == "mean" else 1)


@fault("cross_entropy", "attributes", dtypes=["bf16"])
def loss_ignores_only_negative_targets(
    logits, target, out, *, ignore_index, label_smoothing, reduction, bug
):
    counted = target != ignore_index
    if bug:
        counted = (target >= 0) & (target < logits.shape[1])
    out[...] = loss(logits, target, counted, label_smoothing, reduction)


@fault("cross_entropy", "input changed", dtypes=["f32"])
def loss_zeroes_ignored_rows_of_logits(
    logits, target, out, *, ignore_index, label_smoothing, reduction, bug
):
    counted = target != ignore_index
    out[...] = loss(logits, target, counted, label_smoothing, reduction)
    if bug and not counted.all():  # left from a version that stores the gradient over the logits
        logits[~counted] = 0
