"""valfw run paged_attention cache_write add_norm upsample --backend fixed.py"""

import numpy as np
import serving_operators  # noqa: F401  (defines the operators)

import valfw

backend = valfw.Backend("fixed")


@backend.kernel("paged_attention", dtypes=["f32"], where="M <= 512", finite_only=True)
def paged_attention(q, keys, values, table, lengths, out):
    page_size, scale = keys.shape[1], np.float32(q.shape[-1]) ** -0.5
    for b, length in enumerate(lengths):
        top = np.full((q.shape[1], 1), -np.inf, np.float32)
        total, summed = np.zeros_like(top), np.zeros(q.shape[1:], np.float32)
        for page, start in zip(table[b], range(0, length, page_size), strict=False):
            used = min(page_size, length - start)
            scores = (q[b] * keys[page, :used]).sum(-1).T * scale
            new_top = np.maximum(top, scores.max(-1, keepdims=True))
            shrink, powers = np.exp(top - new_top), np.exp(scores - new_top)
            total = total * shrink + powers.sum(-1, keepdims=True)
            summed = summed * shrink + (powers.T[..., None] * values[page, :used]).sum(0)
            top = new_top
        out[b] = summed / total


@backend.kernel("cache_write", dtypes=["f16"])
def cache_write(new, cache, slots):
    for token, slot in zip(new, slots, strict=True):
        if slot >= 0:  # a negative slot is padding
            cache[slot] = token


@backend.kernel("add_norm", dtypes=["f16"])
def add_norm(x, residual, weight, *, epsilon):
    total = x.astype(np.float32) + residual
    squares = np.einsum("...i,...i", total, total)[..., None]
    residual[...] = total
    x[...] = total * (1 / np.sqrt(squares / np.float32(x.shape[-1]) + epsilon)) * weight


@backend.kernel("upsample", dtypes=["f32"], layouts=["NHWC"])
def upsample(x, out, *, layout):
    rows = np.empty((len(x), out.shape[1] - 2, *x.shape[2:]), np.float32)
    rows[:, 0::2] = x[:, :-1] * 0.75 + x[:, 1:] * 0.25
    rows[:, 1::2] = x[:, :-1] * 0.25 + x[:, 1:] * 0.75
    out[:, 1:-1, 1:-1:2] = rows[:, :, :-1] * 0.75 + rows[:, :, 1:] * 0.25
    out[:, 1:-1, 2:-1:2] = rows[:, :, :-1] * 0.25 + rows[:, :, 1:] * 0.75
