"""Operators that are not built in."""

import numpy as np

import valfw

FLOATS = ["f16", "bf16", "f32"]


@valfw.operator(
    "causal_conv1d",
    shapes={"x": "B C L", "weight": "C K", "out": "B C L"},
    sizes={"K": 4},
    dtypes={"x": FLOATS, "weight": "x", "out": "x"},
    where="1 <= K <= 8",
)
def causal_conv1d(x, weight):
    """Each channel's last K values, times its filter. Zeros come before the first value."""
    length, taps = x.shape[2], weight.shape[1]
    padded = np.pad(x, [(0, 0), (0, 0), (taps - 1, 0)])
    terms = np.stack([padded[..., tap : tap + length] for tap in range(taps)], axis=-1)
    return np.sum(terms * weight[:, None], axis=-1)


@valfw.operator(
    "squared_distances",
    shapes={"a": "M K", "b": "N K", "out": "M N"},
    dtypes={"a": FLOATS, "b": "a", "out": "a"},
)
def squared_distances(a, b):
    """The squared Euclidean distance from each row of a to each row of b."""
    difference = a[:, None] - b[None]
    return np.sum(difference * difference, axis=-1)


@valfw.operator(
    "row_histogram",
    shapes={"x": "B N", "out": "B bins"},
    dtypes={"x": ["i32"], "out": ["i32"]},
    values={"x": valfw.indices(below="bins"), "bins": [2, 200]},
    where="bins > 0",
)
def row_histogram(x, *, bins: int = 16):
    """How often each of 0 to bins - 1 occurs in each row."""
    counts = np.zeros((len(x), bins), np.int32)
    np.add.at(counts, (np.arange(len(x))[:, None], x), 1)
    return counts


@valfw.operator(
    "row_cosine",
    shapes={"a": "B N", "b": "B N", "out": "B"},
    dtypes={"a": FLOATS, "b": "a", "out": "a"},
    values={"out": (-1, 1)},
    where="0 < epsilon < inf",
)
def row_cosine(a, b, *, epsilon: float = 1e-8):
    """The cosine of the angle between matching rows. A norm counts as at least `epsilon`."""
    norm_a = np.maximum(np.sqrt(np.sum(a * a, axis=1)), epsilon)
    norm_b = np.maximum(np.sqrt(np.sum(b * b, axis=1)), epsilon)
    return np.clip(np.sum(a * b, axis=1) / (norm_a * norm_b), -1, 1)
