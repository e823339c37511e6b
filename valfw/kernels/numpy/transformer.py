"""Rotary embedding, gated activations and the loss of a language model."""

import numpy as np

from valfw.kernels.numpy import activations
from valfw.kernels.numpy.slabs import widen, working
from valfw.tensors.dtypes import Array

CLASSES_A_BLOCK = 2048


def rope(
    x: Array, cos: Array, sin: Array, positions: Array | None, out: Array, *, interleaved: bool
) -> None:
    """x * cos + partner * sin, with the tables spread over the width and the sign put in sin."""
    pairs = cos.shape[1]
    column = np.arange(2 * pairs)
    if interleaved:
        pair, partner = column // 2, column ^ 1
    else:
        pair, partner = column % pairs, (column + pairs) % (2 * pairs)
    values = widen(x[..., : 2 * pairs])
    rows = slice(x.shape[2]) if positions is None else positions[:, None]
    cos, sin = (table[rows][..., pair].astype(values.dtype) for table in (cos, sin))
    signed_sin = np.where(column < partner, -sin, sin)
    out[..., : 2 * pairs] = values * cos + values[..., partner] * signed_sin
    out[..., 2 * pairs :] = x[..., 2 * pairs :]


def gated_activation(x: Array, out: Array, *, activation: str, gate: str) -> None:
    width = out.shape[-1]
    start = 0 if gate == "first" else width
    activated = np.empty(out.shape, working(x.dtype))
    getattr(activations, activation)(x[..., start : start + width], activated)
    out[...] = activated * widen(x[..., width - start : 2 * width - start])


def _top_and_sum(logits: Array) -> tuple[Array, Array]:
    """Each row's maximum, and its sum of exp(logit - maximum), in one pass."""
    top = np.full((len(logits), 1), -np.inf, logits.dtype)
    total = np.zeros_like(top)
    for start in range(0, logits.shape[1], CLASSES_A_BLOCK):
        block = logits[:, start : start + CLASSES_A_BLOCK]
        before, top = top, np.maximum(top, block.max(axis=1, keepdims=True))
        shift = np.where(top == -np.inf, 0, top)  # all are -inf so far
        total = total * np.exp(before - shift) + np.exp(block - shift).sum(axis=1, keepdims=True)
    return top, total


def cross_entropy(
    logits: Array,
    target: Array,
    out: Array,
    *,
    ignore_index: int,
    label_smoothing: float,
    reduction: str,
) -> None:
    """From the log of the softmax, for the rows that count and no others."""
    rows = np.flatnonzero(target != ignore_index)
    values = widen(logits[rows])
    top, total = _top_and_sum(values)
    surprise = np.log(total) - (values - top)
    losses = surprise[np.arange(len(rows)), target[rows]]
    if label_smoothing:
        share = label_smoothing / logits.shape[1]
        losses = losses * (1 - label_smoothing) + surprise.sum(axis=1) * share
    if reduction == "none":
        out[...] = 0
        out[rows] = losses
    else:
        out[...] = losses.sum() / (len(rows) if reduction == "mean" else 1)


def cross_entropy_grad(
    grad_out: Array,
    logits: Array,
    target: Array,
    grad_logits: Array,
    *,
    ignore_index: int,
    label_smoothing: float,
    reduction: str,
) -> None:
    """The softmax less the smoothed target."""
    rows = np.flatnonzero(target != ignore_index)
    values = widen(logits[rows])
    top, total = _top_and_sum(values)
    excess = np.exp(values - top) / total - label_smoothing / logits.shape[1]
    excess[np.arange(len(rows)), target[rows]] -= 1 - label_smoothing
    incoming = np.broadcast_to(widen(grad_out), target.shape)[rows, None]
    grad_logits[...] = 0
    grad_logits[rows] = excess * incoming / (len(rows) if reduction == "mean" else 1)
