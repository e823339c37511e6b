"""Attention over sequences that are packed or paged, and the writing of a paged cache."""

from typing import Any

import numpy as np

from valfw.kernels.numpy.attention import OnlineSoftmax, attention, grouped, scores_of
from valfw.kernels.numpy.slabs import widen
from valfw.tensors.dtypes import Array


def varlen_attention(
    q: Array, k: Array, v: Array, q_offsets: Array, k_offsets: Array, out: Array, **attributes: Any
) -> None:
    def sequence(packed: Array, offsets: Array, b: int) -> Array:
        """As a dense batch of one."""
        return packed[None, offsets[b] : offsets[b + 1]].swapaxes(1, 2)

    for b in range(len(q_offsets) - 1):
        queries, results = sequence(q, q_offsets, b), sequence(out, q_offsets, b)
        keys, values = sequence(k, k_offsets, b), sequence(v, k_offsets, b)
        attention(queries, keys, values, None, results, **attributes)


def paged_attention(
    q: Array,
    k_cache: Array,
    v_cache: Array,
    table: Array,
    lengths: Array,
    out: Array,
    *,
    scale: float | None,
    window_left: int | None,
    softcap: float | None,
) -> None:
    """A page of every sequence at a time, read where it lies."""
    _, page_size, heads, _ = k_cache.shape
    queries = grouped(widen(q), heads)
    starts = np.zeros_like(lengths) if window_left is None else lengths - (window_left + 1)
    softmax = OnlineSoftmax((*queries.shape[:3], out.shape[-1]), queries.dtype)
    for i, first in enumerate(range(0, lengths.max(initial=0), page_size)):
        tokens = np.arange(first, first + page_size)
        seen = (tokens >= starts[:, None]) & (tokens < lengths[:, None])
        keys, values = (widen(cache[table[:, i]]).swapaxes(1, 2) for cache in (k_cache, v_cache))
        scores = np.where(seen[:, None, None], scores_of(queries, keys, scale, softcap), -np.inf)
        # A weight of 0 would not keep out the NaN of an unused slot.
        softmax.add(scores, np.where(seen[:, None, :, None], values, 0))
    out[...] = softmax.result().reshape(out.shape)


def cache_write(k: Array, v: Array, k_cache: Array, v_cache: Array, slots: Array) -> None:
    for token, slot in enumerate(slots.tolist()):
        if slot >= 0:
            place = divmod(slot, k_cache.shape[1])
            k_cache[place], v_cache[place] = k[token], v[token]
