"""Rotary embedding, gated activations and the loss of a language model, with their gradients."""

import math
from typing import Any, Literal

import numpy as np

from valfw import TensorInfo, indices, maybe_rounded, numbers, operator
from valfw.names import FLOATS
from valfw.operators.builtin.activations import gelu, gelu_tanh, sigmoid, silu
from valfw.operators.builtin.elementwise import erf

Activation = Literal["silu", "gelu", "gelu_tanh"]
Half = Literal["first", "second"]
Reduction = Literal["mean", "sum", "none"]

_ACTIVATIONS = {"silu": silu, "gelu": gelu, "gelu_tanh": gelu_tanh}
# The tanh form of gelu takes the tanh of _SLOPE * (x + _CUBIC * x^3).
_SLOPE, _CUBIC = math.sqrt(2 / math.pi), 0.044715


def _rope_backward(
    grad_out: Any, x: Any, cos: Any, sin: Any, positions: Any, *, interleaved: bool
) -> Any:
    return rope(grad_out, cos, -sin, positions, interleaved=interleaved)


@operator(
    "rope",
    shapes={"x": "B H L D", "cos": "P R", "sin": "P R", "positions": "B L", "out": "B H L D"},
    dtypes={"x": FLOATS, "cos": FLOATS, "sin": "cos", "positions": ["i64", "i32"], "out": "x"},
    values={
        "x": numbers(span=0.9),
        "cos": (-1, 1),
        "sin": (-1, 1),
        "positions": indices(below="P"),
    },
    rules={
        "table_dtype": 'cos.dtype in [x.dtype, "f32"]',
        "width": "0 < 2 * R <= D",
        "table_length": "positions.present or L <= P",
    },
    differentiable=["x"],
    backward=_rope_backward,
)
def rope(x: Any, cos: Any, sin: Any, positions: Any = None, *, interleaved: bool = False) -> Any:
    """Turns each of the first R pairs (a, b) of a head into (a*cos - b*sin, b*cos + a*sin).

    Pair i is the elements i and R + i, or 2i and 2i + 1 if `interleaved`. Those past 2R are copied.
    `positions` are the rows of the tables that the tokens take, and default to 0, 1, 2 and so on.
    """
    rows = np.arange(x.shape[2]) if positions is None else positions[:, None]
    width = 2 * cos.shape[1]
    pairs, rest = x[..., :width], x[..., width:]
    a, b = (pairs[..., 0::2], pairs[..., 1::2]) if interleaved else np.split(pairs, 2, axis=-1)
    turned = [a * cos[rows] - b * sin[rows], b * cos[rows] + a * sin[rows]]
    joined = np.stack(turned, axis=-1 if interleaved else -2).reshape(pairs.shape)
    return np.concatenate([joined, rest], axis=-1)


def _gate_and_up(x: Any, gate: Half) -> tuple[Any, Any]:
    first, second = np.split(x, 2, axis=-1)
    return (first, second) if gate == "first" else (second, first)


def _derivative(x: Any, activation: Activation) -> Any:
    """Each activation is x times a share, which rises from 0 to 1."""
    if activation == "silu":
        share = sigmoid(x)
        rise = share * (1 - share)
    elif activation == "gelu":
        share = (1 + erf(x / math.sqrt(2))) / 2
        rise = np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    else:
        tanh = np.tanh(_SLOPE * (x + _CUBIC * x * x * x))
        share = (1 + tanh) / 2
        rise = (1 - tanh * tanh) / 2 * _SLOPE * (1 + 3 * _CUBIC * x * x)
    return share + x * rise


def _gated_backward(grad_out: Any, x: Any, *, activation: Activation, gate: Half) -> Any:
    g, up = _gate_and_up(x, gate)
    halves = [grad_out * up * _derivative(g, activation), grad_out * _ACTIVATIONS[activation](g)]
    return np.concatenate(halves if gate == "first" else halves[::-1], axis=-1)


@operator(
    "gated_activation",
    shapes={"x": "... 2*N", "out": "... N"},
    dtypes={"x": FLOATS, "out": "x"},
    values={"x": numbers(usual=(-6, 6))},
    unspecified=lambda x, *, activation, gate: _gate_and_up(x, gate)[0] == -np.inf,
    backward=_gated_backward,
)
def gated_activation(x: Any, *, activation: Activation = "silu", gate: Half = "first") -> Any:
    """The activation of one half of the last axis, the `gate`, times the other half.

    With silu it is SwiGLU, and with gelu GeGLU. A gate of -inf is unspecified.
    """
    g, up = _gate_and_up(x, gate)
    return _ACTIVATIONS[activation](g) * up


def _targets(rng: np.random.Generator, dims: Any, inputs: Any) -> Any:
    """Often the first or the last class, and about one in five ignored."""
    targets = rng.integers(dims.C, size=dims.N)
    special = rng.choice([dims.ignore_index, dims.ignore_index, 0, dims.C - 1], dims.N)
    return np.where(rng.random(dims.N) < 0.4, special, targets)


def _logsumexp(logits: Any) -> Any:
    top = np.max(logits, axis=1)
    return top + np.log(np.sum(np.exp(logits - top[:, None]), axis=1))


def _loss_unspecified(
    logits: Any, target: Any, *, ignore_index: int, label_smoothing: float, reduction: Reduction
) -> Any:
    counted = target != ignore_index
    rows = counted & np.isinf(logits.max(axis=1))
    if reduction == "none":
        return rows
    return rows.any() or (reduction == "mean" and not counted.any())


def _loss_backward(
    grad_out: Any,
    logits: Any,
    target: Any,
    *,
    ignore_index: int,
    label_smoothing: float,
    reduction: Reduction,
) -> Any:
    counted, classes = target != ignore_index, logits.shape[1]
    grad_losses = maybe_rounded(grad_out / np.sum(counted)) if reduction == "mean" else grad_out
    # A kernel may keep the log_softmax of its forward pass.
    grad_logits = np.exp(maybe_rounded(logits - _logsumexp(logits)[:, None]))
    if label_smoothing:
        grad_logits = grad_logits - label_smoothing / classes
    is_target = np.arange(classes) == target[:, None]
    grad_logits = np.where(is_target, grad_logits - (1 - label_smoothing), grad_logits)
    return grad_logits * np.where(counted, grad_losses, 0)[:, None]


def _loss_info(logits: TensorInfo, target: TensorInfo, *, reduction: str, **_: Any) -> TensorInfo:
    return TensorInfo(target.shape if reduction == "none" else (), logits.dtype)


@operator(
    "cross_entropy",
    shapes={"logits": "N C", "target": "N"},
    dtypes={"logits": FLOATS, "target": ["i64", "i32"]},
    values={
        "logits": numbers(usual=(-4, 4), span=0.75),
        "target": _targets,
        "ignore_index": [0],
        "label_smoothing": [0.1],
    },
    rules={"classes": "C > 0", "label_smoothing": "0 <= label_smoothing < 1"},
    infer=_loss_info,
    unspecified=_loss_unspecified,
    backward=_loss_backward,
)
def cross_entropy(
    logits: Any,
    target: Any,
    *,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    reduction: Reduction = "mean",
) -> Any:
    """logsumexp(logits) - logits[target] for each row, or 0 where the target is `ignore_index`.

    `label_smoothing` moves that share of the target evenly to all classes. The mean is over the
    rows that are not ignored, and is unspecified if there are none. So is the loss of a row that
    holds +inf or is all -inf.
    """
    counted = target != ignore_index
    chosen = logits[np.arange(len(target)), np.where(counted, target, 0)]
    logsumexp = _logsumexp(logits)
    losses = logsumexp - chosen
    if label_smoothing:
        uniform = logsumexp - np.mean(logits, axis=1)
        losses = (1 - label_smoothing) * losses + label_smoothing * uniform
    losses = np.where(counted, losses, 0)
    if reduction == "none":
        return losses
    # Most kernels store the rows' losses, and reduce them in a second pass.
    losses = maybe_rounded(losses)
    return np.sum(losses) / np.sum(counted) if reduction == "mean" else np.sum(losses)
