"""Kernels of an attention layer: paged attention, the cache write and rotary embedding."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.pointers import as_dense

F32 = np.float32
PARTITION = 512


def attend(q, keys, values, table, starts, ends, softcap, *, kv_head=None, rescale=True, mask=True):
    """An online softmax over partitions of the tokens. Gives the weighted sum and its divisor."""
    (batch, heads, dim), (_, page, groups, _) = q.shape, keys.shape
    if kv_head is None:
        kv_head = np.arange(heads) // max(heads // groups, 1)
    top = np.full((batch, heads, 1), -np.inf, F32)
    total, summed = np.zeros_like(top), np.zeros(q.shape, F32)
    loaded = -(-int(ends.max(initial=0)) // page) * page  # pages are loaded whole
    for first in range(0, loaded, PARTITION):
        token = np.arange(first, min(first + PARTITION, loaded))
        live = ((token >= starts[:, None]) & (token < ends[:, None]))[:, None]
        place = table[:, None, token // page], token % page, kv_head[:, None]
        k, v = keys[place].astype(F32), values[place].astype(F32)
        scores = (k @ q.astype(F32)[..., None])[..., 0] * F32(dim**-0.5)
        if softcap:
            scores = np.tanh(scores / F32(softcap)) * F32(softcap)
        scores = np.where(live, scores, -np.inf)
        new_top = np.maximum(top, scores.max(-1, keepdims=True))
        base = np.where(new_top == -np.inf, 0, new_top)
        shrink, powers = np.exp(top - base), np.exp(scores - base)
        in_page = (token // page * page < ends[:, None])[:, None] & (token >= starts[:, None, None])
        v = np.where((live if mask else in_page)[..., None], v, 0)
        total = total * shrink + powers.sum(-1, keepdims=True)
        summed = summed * (shrink if rescale else 1) + (powers[:, :, None] @ v)[:, :, 0]
        top = new_top
    return summed, total


def decode(q, keys, values, table, lengths, out, window, softcap, starts=None, **how):
    if starts is None:
        starts = window_start(lengths, window)
    summed, total = attend(q, keys, values, table, starts, lengths, softcap, **how)
    out[...] = np.where(lengths[:, None, None] > 0, summed / total, 0)


def window_start(lengths, window):
    return np.maximum(lengths - window, 0) if window else np.zeros_like(lengths)


@fault("paged_gqa", "layout", dtypes=["f16"])
def gqa_heads_take_turns(q, keys, values, table, lengths, out, *, window, softcap, bug):
    kv_head = np.arange(q.shape[1]) % keys.shape[2] if bug else None
    decode(q, keys, values, table, lengths, out, window, softcap, kv_head=kv_head)


@fault("paged_gqa", "degenerate", dtypes=["bf16"])
def gqa_empty_sequence_divides(q, keys, values, table, lengths, out, *, window, softcap, bug):
    summed, total = attend(q, keys, values, table, window_start(lengths, window), lengths, softcap)
    if not bug:
        total[lengths == 0] = 1
    out[...] = summed / total


@fault("paged_gqa", "special", dtypes=["f16"])
def gqa_weighs_unused_slots(q, keys, values, table, lengths, out, *, window, softcap, bug):
    # The rest of the last page gets a weight of zero, which does not hide a NaN.
    decode(q, keys, values, table, lengths, out, window, softcap, mask=not bug)


@fault("paged_gqa", "tail", dtypes=["f32"], sized=True)
def gqa_partitions_not_rescaled(q, keys, values, table, lengths, out, *, window, softcap, bug):
    decode(q, keys, values, table, lengths, out, window, softcap, rescale=not bug)


@fault("paged_gqa", "attributes", dtypes=["f16"])
def gqa_window_starts_at_page(q, keys, values, table, lengths, out, *, window, softcap, bug):
    starts = window_start(lengths, window)
    if bug:
        starts = starts - starts % keys.shape[1]
    decode(q, keys, values, table, lengths, out, window, softcap, starts)


@fault("paged_gqa", "attributes", dtypes=["f32"], sized=True)
def gqa_long_path_drops_softcap(q, keys, values, table, lengths, out, *, window, softcap, bug):
    split = lengths.max(initial=0) > PARTITION
    decode(q, keys, values, table, lengths, out, window, 0 if bug and split else softcap)


def store(k, v, keys, values, slots, tokens=None):
    tokens = np.flatnonzero(slots >= 0) if tokens is None else tokens
    slots, page = slots[tokens].astype(np.int64), keys.shape[1]
    keys[slots // page, slots % page] = k[tokens]
    values[slots // page, slots % page] = v[tokens]


@fault("kv_store", "stray write", dtypes=["f16"])
def kv_padding_lands_in_last_slot(k, v, keys, values, slots, *, bug):
    store(k, v, keys, values, slots, np.arange(len(slots)) if bug else None)


@fault("kv_store", "strides", dtypes=["bf16"], memory=["contiguous", "padded", "stepped"])
def kv_dense_check_forgets_v(k, v, keys, values, slots, *, bug):
    dense = k.flags.c_contiguous and (bug or v.flags.c_contiguous)
    store(k, as_dense(v) if dense and v.size else v, keys, values, slots)


@fault("kv_store", "offset", dtypes=["f16"])
def kv_run_judged_by_its_ends(k, v, keys, values, slots, *, bug):
    if len(slots) > 1 and slots[0] >= 0:  # consecutive slots take one block copy
        run = slots[0] + np.arange(len(slots))
        if slots[-1] == run[-1] if bug else np.array_equal(slots, run):
            slots = run
    store(k, v, keys, values, slots)


@fault("kv_store", "narrow", dtypes=["f16"], sized=True)
def kv_slot_in_16_bits(k, v, keys, values, slots, *, bug):
    held = slots.astype(np.uint16 if bug else np.uint32)
    store(k, v, keys, values, held, np.flatnonzero(slots >= 0))


@fault("kv_store", "launch limit", dtypes=["bf16"], sized=True)
def kv_one_thread_for_each_element(k, v, keys, values, slots, *, bug):
    heads, dim = k.shape[1:]
    if bug and heads * dim > 1024:  # a block has no more threads, and they do not loop
        token = np.flatnonzero(slots >= 0)[:, None]
        head, column = np.divmod(np.arange(1024), dim)
        place = *np.divmod(slots[token], keys.shape[1]), head, column
        keys[place], values[place] = k[token, head, column], v[token, head, column]
    else:
        store(k, v, keys, values, slots)


def halves(t, pairs, interleaved):
    if interleaved:
        return t[..., 0 : 2 * pairs : 2], t[..., 1 : 2 * pairs : 2]
    return t[..., :pairs], t[..., pairs : 2 * pairs]


def rotate(x, cos, sin, positions, out, interleaved, *, rest=True, reread=False):
    pairs = cos.shape[1]
    c, s = (table[positions].astype(F32)[:, None] for table in (cos, sin))
    a, b = (half.astype(F32) for half in halves(x, pairs, interleaved))
    low, high = halves(out, pairs, interleaved)
    low[...] = a * c - b * s
    if reread:
        a = halves(x, pairs, interleaved)[0].astype(F32)
    high[...] = a * s + b * c
    if rest:
        out[..., 2 * pairs :] = x[..., 2 * pairs :]


@fault("rotary", "unwritten", dtypes=["f16"])
def rotary_rest_not_copied(x, cos, sin, positions, out, *, interleaved, bug):
    rotate(x, cos, sin, positions, out, interleaved, rest=not bug)


@fault("rotary", "in place", dtypes=["f32"], inplace=True)
def rotary_rereads_turned_half(x, cos, sin, positions, out, *, interleaved, bug):
    rotate(x, cos, sin, positions, out, interleaved, reread=bug)


@fault("rotary", "narrow", dtypes=["f16"], sized=True)
def rotary_positions_in_half(x, cos, sin, positions, out, *, interleaved, bug):
    held = positions.astype(x.dtype if bug else F32).astype(float)  # f16 is exact up to 2,048
    rotate(x, cos, sin, np.minimum(held, len(cos) - 1).astype(int), out, interleaved)


@fault("rotary", "attributes", dtypes=["bf16"])
def rotary_one_token_never_interleaves(x, cos, sin, positions, out, *, interleaved, bug):
    rotate(x, cos, sin, positions, out, interleaved and not (bug and len(x) == 1))


@fault("rotary", "tail", dtypes=["f32"])
def rotary_last_heads_only_copied(x, cos, sin, positions, out, *, interleaved, bug):
    heads = x.shape[1]
    if bug and heads > 8:  # more heads than that go in tiles of 8
        heads -= heads % 8
    out[...] = x
    rotate(x[:, :heads], cos, sin, positions, out[:, :heads], interleaved)
