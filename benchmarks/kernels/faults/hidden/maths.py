"""The right arithmetic that several of the kernels share, in float32."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

F32 = np.float32


def single(x):
    """A dense copy in float32."""
    return x.astype(F32, order="C")


def ceil_div(n, step):
    return -(-n // step)


def nchw(x, layout):
    return np.moveaxis(x, -1, -3) if layout == "NHWC" else x


def as_rows(x, axes):
    """A dense matrix, with a row for each slice along `axes`."""
    kept = x.ndim - len(axes)
    moved = np.moveaxis(x, axes, range(kept, x.ndim))
    shape = math.prod(moved.shape[:kept]), math.prod(moved.shape[kept:])
    return np.ascontiguousarray(moved).reshape(shape)


def store_rows(out, axes, rows):
    """The reverse of `as_rows`."""
    moved = np.moveaxis(out, axes, range(out.ndim - len(axes), out.ndim))
    moved[...] = rows.reshape(moved.shape)


def in_blocks(rows, block):
    """The last axis cut into blocks, the last of which is filled up with zeros."""
    *outer, length = rows.shape
    block = max(min(block, length), 1)
    padded = np.pad(rows, [(0, 0)] * len(outer) + [(0, -length % block)])
    return padded.reshape(*outer, ceil_div(length, block), block)


def row_max(rows):
    return rows.max(-1, keepdims=True, initial=-np.inf)


def row_mean(rows):
    return rows.sum(-1, keepdims=True) / F32(rows.shape[-1])


def pools(x, out, window, stride, padding, border, reduce):
    """`reduce` of each window, an axis at a time. All that lies outside x is `border`."""
    for axis, size, step, pad in zip((2, 3), window, stride, padding, strict=True):
        ends = [(0, 0)] * 4
        ends[axis] = pad, pad + step
        every = sliding_window_view(np.pad(x, ends, constant_values=border), size, axis)
        x = reduce(every[:, :, ::step] if axis == 2 else every[:, :, :, ::step], axis=-1)
    return x[:, :, : out.shape[2], : out.shape[3]]


def key_bias(queries, keys, mask, causal, align, window):
    """What attention adds to its scores: -inf for a hidden key."""
    place = np.arange(queries)[:, None] + (keys - queries if align == "bottom_right" else 0)
    key = np.arange(keys)
    left, right = window or (-1, -1)
    bias = np.zeros((queries, keys), F32)
    if left >= 0:
        bias[key < place - left] = -np.inf
    if causal or right >= 0:
        bias[key > place + (0 if causal else right)] = -np.inf
    if mask is None:
        return bias
    return np.where(mask, bias, -np.inf) if mask.dtype == bool else bias + single(mask)


def attend(q, k, v, bias, scale, softcap):
    k, v = (np.repeat(single(shared), q.shape[1] // shared.shape[1], 1) for shared in (k, v))
    scores = single(q) @ k.mT * F32(scale or q.shape[-1] ** -0.5)
    if softcap is not None:
        scores = F32(softcap) * np.tanh(scores / F32(softcap))
    scores += bias
    top = row_max(scores)
    powers = np.exp(scores - np.where(top == -np.inf, 0, top))
    total = powers.sum(-1, keepdims=True)
    return (powers / np.where(total == 0, 1, total)) @ v
