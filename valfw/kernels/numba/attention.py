"""Attention, one query at a time. A head's keys and values are packed once, for all its queries."""

import math
from typing import Any

import numpy as np

from valfw.kernels.attention_band import seen_keys
from valfw.kernels.numba.launch import compiled, launch, subroutine, working
from valfw.kernels.numba.tiles import load, reading, store, writing
from valfw.tensors.dtypes import Array

NO_MASK, BOOL_MASK, ADDITIVE_MASK = range(3)


@subroutine
def _score(query: Array, keys: Array, begin: int, end: int, scores: Array) -> None:
    """The keys lie side by side, so the innermost loop has no sum and can be vectorised."""
    for j in range(begin, end):
        scores[j] = 0
    for d in range(len(query)):
        factor = query[d]
        for j in range(begin, end):
            # An unsigned index spares numba's test for a negative one.
            scores[np.uint64(j)] += factor * keys[d, np.uint64(j)]


@subroutine
def _blend(scores: Array, values: Array, begin: int, end: int, result: Array) -> None:
    """The mean of the values, weighted by the softmax of the scores. Zeros if all are hidden."""
    real = result.dtype.type
    peak, total = real(-np.inf), real(0)
    # A NaN may be passed over here: it spreads through the total.
    for j in range(begin, end):
        peak = scores[j] if scores[j] > peak else peak
    for d in range(len(result)):
        result[d] = 0
    for j in range(begin, end):
        if scores[j] != -np.inf:
            weight = math.exp(scores[j] - peak)
            total += weight
            for d in range(len(result)):
                result[d] += weight * values[j, d]
    if total != 0:
        for d in range(len(result)):
            result[d] /= total


@compiled
def _attention(
    first: int,
    last: int,
    tensors: tuple[Array, ...],
    sizes: tuple[int, ...],
    band: tuple[int, int],
    masking: int,
    scale: Any,
    softcap: Any,
) -> None:
    q, k, v, mask, out = tensors
    queries, rows_a_key_head, length, depth, width = sizes
    real = type(scale)
    keys, values = np.empty((depth, length), real), np.empty((length, width), real)
    query, result = np.empty(depth, real), np.empty(width, real)
    scores, masks = np.empty(length, real), np.empty(length, real)
    for row in range(first, last):
        if row == first or row % rows_a_key_head == 0:
            load(k, row // rows_a_key_head * keys.size, keys.size, keys)
            load(v, row // rows_a_key_head * values.size, values.size, values)
        begin, end = max(row % queries + band[0], 0), min(row % queries + band[1], length)
        load(q, row * depth, depth, query)
        if masking != NO_MASK:
            load(mask, row * length, length, masks)
        _score(query, keys, begin, end, scores)
        for j in range(begin, end):
            scores[j] *= scale
            if softcap:
                scores[j] = softcap * math.tanh(scores[j] / softcap)
            if masking == ADDITIVE_MASK:
                scores[j] += masks[j]
            elif masking == BOOL_MASK and not masks[j]:
                scores[j] = -np.inf
        _blend(scores, values, begin, end, result)
        store(out, row * width, width, result)


def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None,
    out: Array,
    *,
    scale: float | None,
    causal: bool,
    align: str,
    window: tuple[int, int] | None,
    softcap: float | None,
) -> None:
    batch, heads, queries, depth = q.shape
    _, key_heads, length, width = v.shape
    work = working(q.dtype)
    if mask is None:
        masking, masks = NO_MASK, q
    else:
        masking = BOOL_MASK if mask.dtype == bool else ADDITIVE_MASK
        masks = np.broadcast_to(mask, (batch, heads, queries, length))
    inputs = (reading(tensor, work) for tensor in (q, k.swapaxes(2, 3), v, masks))
    sizes = queries, heads // key_heads * queries, length, depth, width
    band = seen_keys(queries, length, causal, align, window)
    # A softcap of 0 is none.
    factors = work(depth**-0.5 if scale is None else scale), work(softcap or 0)
    rows, cost = batch * heads * queries, length * (depth + width) // 4
    launch(_attention, rows, cost, (*inputs, writing(out)), sizes, band, masking, *factors)
