"""The operator `attention`. Its error bound is derived from this formula."""

import numpy as np

import valfw


@valfw.operator("attention")
def attention(q, k, v):
    """Causal attention over tensors of shape (heads, length, depth)."""
    length, depth = q.shape[-2:]
    scores = q @ k.swapaxes(-1, -2) / np.sqrt(depth)
    scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return (weights @ v) / weights.sum(-1, keepdims=True)
