"""Four operators of a model server. None needs a suite: valfw generates one for each."""

import numpy as np

import valfw


@valfw.operator(
    "paged_attention",
    shapes={"q": "B H D", "keys": "P S H D", "values": "P S H D", "table": "B M", "lengths": "B"},
    values={"table": valfw.indices(below="P"), "lengths": (1, "M * S")},
)
def paged_attention(q, keys, values, table, lengths):
    out = np.zeros_like(q)
    for b, length in enumerate(lengths):
        token = np.arange(length)
        place = table[b, token // keys.shape[1]], token % keys.shape[1]
        scores = np.einsum("hd,thd->ht", q[b], keys[place]) / np.sqrt(q.shape[-1])
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        out[b] = np.einsum("ht,thd->hd", powers / powers.sum(-1, keepdims=True), values[place])
    return out


@valfw.operator(
    "cache_write",
    shapes={"new": "T H D", "cache": "S H D", "slots": "T"},
    values={"slots": valfw.indices(below="S", unique=True)},
    mutates=["cache"],
)
def cache_write(new, cache, slots):
    cache[slots] = new


@valfw.operator(
    "add_norm",
    shapes={"x": "... N", "residual": "... N", "weight": "N"},
    mutates=["x", "residual"],
)
def add_norm(x, residual, weight, *, epsilon: float = 1e-6):
    residual += x
    x[...] = residual / np.sqrt(np.mean(residual**2, axis=-1, keepdims=True) + epsilon) * weight


def border(x):
    rows, columns = (np.arange(2 * n) % (2 * n - 1) == 0 for n in x.shape[2:])
    return rows[:, None] | columns


@valfw.operator(
    "upsample", shapes={"x": "N C H W"}, where="H * W > 0", layouts=["x", "out"], unspecified=border
)
def upsample(x):
    """Bilinear, to twice the size. The outermost pixels may hold anything."""
    for axis in (2, 3):
        pixel = np.arange(2 * x.shape[axis])
        far = np.clip(pixel // 2 + np.where(pixel % 2, 1, -1), 0, x.shape[axis] - 1)
        x = 0.75 * np.take(x, pixel // 2, axis) + 0.25 * np.take(x, far, axis)
    return x
