"""Scaled dot-product attention over dense batches, and its gradients."""

import math
from typing import Any, Literal

import numpy as np

from valfw import maybe_rounded, numbers, operator
from valfw.names import FLOATS
from valfw.operators.values import Numbers

Align = Literal["top_left", "bottom_right"]
Window = tuple[int, int]

# What every kind of attention has in common.
HEADS = {"Hq": 6, "Hkv": 2}
# Scores are sums of products, and where they are huge any weights at all are within rounding.
# No subnormals either: a kernel that scales q first flushes them, and 0 times infinity is NaN.
QUERIES_AND_KEYS = Numbers(span=0.12, cautious=True)
SCORE_VALUES = {"scale": [0.4], "softcap": [1.5]}
SCORE_RULES = {
    "heads": "Hkv > 0 and Hq % Hkv == 0",
    "head_size": "D > 0",
    "scale": "scale == null or 0 < scale < inf",
    "softcap": "softcap == null or 0 < softcap < inf",
}
WINDOWS = [(2, 3), (40, -1)]
WINDOW_RULE = "window == null or min(window) >= -1"


def _by_key_head(x: Any, heads: int) -> Any:
    """The rows of all the query heads that share a key head, as one matrix."""
    batch, query_heads, rows, columns = x.shape
    return x.reshape(batch, heads, query_heads // heads * rows, columns)


def _product(x: Any, shared: Any) -> Any:
    """x @ shared, where neighbouring heads of x meet the same head of `shared`."""
    return (_by_key_head(x, shared.shape[1]) @ shared).reshape(*x.shape[:3], shared.shape[3])


def _scale(q: Any, scale: float | None) -> float:
    return 1 / math.sqrt(q.shape[-1]) if scale is None else scale


def _scores(q: Any, k: Any, scale: float | None, softcap: float | None) -> Any:
    scores = _product(q, k.mT) * _scale(q, scale)
    return scores if softcap is None else softcap * np.tanh(scores / softcap)


def _bias(q: Any, k: Any, mask: Any, causal: bool, align: Align, window: Window | None) -> Any:
    """What is added to the scores. It is -inf where a query does not see a key."""
    queries, keys = q.shape[2], k.shape[2]
    place = np.arange(queries) + (keys - queries if align == "bottom_right" else 0)
    ahead = np.arange(keys) - place[:, None]
    left, right = (np.inf if side == -1 else side for side in window or (-1, -1))
    seen = (-left <= ahead) & (ahead <= (0 if causal else right))
    if mask is None:
        return np.where(seen, 0.0, -np.inf)
    if mask.dtype == bool:
        return np.where(seen & mask, 0.0, -np.inf)
    return np.where(seen, mask, mask - np.inf)


def _weights(scores: Any, bias: Any) -> Any:
    """The softmax of each row, or zeros for a query that sees no key."""
    sees = (bias != -np.inf).any(axis=-1, keepdims=True)
    biased = scores + bias
    top = np.max(biased, axis=-1, keepdims=True, initial=-np.inf)
    powers = np.exp(biased - np.where(sees, top, 0))
    return powers / np.where(sees, np.sum(powers, axis=-1, keepdims=True), 1)


def _mixed(weights: Any, v: Any) -> Any:
    """Matrix units take both operands in one dtype, so flash kernels round the weights to v's.

    They do so before they divide by the sum, and before they know the row's maximum.
    """
    return _product(maybe_rounded(weights, rescaled=True), v)


def unspecified_rows(
    q: Any, k: Any, v: Any, mask: Any, *, scale: float | None, softcap: float | None, **band: Any
) -> Any:
    """The rows whose softmax has no value, but for those that see a NaN."""
    scores, bias = _scores(q, k, scale, softcap), _bias(q, k, mask, **band)
    hidden = _bias(q, k, None, **band) == -np.inf
    sees_nan = (np.isnan(scores) | np.isnan(bias)) & (bias != -np.inf) & ~hidden
    no_value = np.isnan(_weights(scores, bias))
    return no_value.any(axis=-1, keepdims=True) & ~sees_nan.any(axis=-1, keepdims=True)


def _for_key_heads(gradients: Any, heads: int) -> Any:
    """The sum over the query heads that share each key head. Kernels may store the terms first."""
    batch, query_heads, keys, width = gradients.shape
    terms = maybe_rounded(gradients, rescaled=True) if query_heads > heads else gradients
    return np.sum(terms.reshape(batch, heads, query_heads // heads, keys, width), axis=2)


def _backward(
    grad_out: Any,
    q: Any,
    k: Any,
    v: Any,
    mask: Any,
    *,
    scale: float | None,
    softcap: float | None,
    **band: Any,
) -> tuple[Any, Any, Any]:
    """As flash attention has it, with the sums of the softmax's rows taken from the output."""
    scores = _scores(q, k, scale, softcap)
    weights = _weights(scores, _bias(q, k, mask, **band))
    delta = np.sum(grad_out * maybe_rounded(_mixed(weights, v)), axis=-1, keepdims=True)
    grad_scores = weights * (_product(grad_out, v.mT) - delta)
    if softcap is not None:
        grad_scores = grad_scores * (1 - np.square(scores / softcap))
    # Kernels scale before the products or after them. This is the order that underflows most.
    before, after = min(_scale(q, scale), 1), max(_scale(q, scale), 1)
    grad_scores, heads = maybe_rounded(grad_scores * before, rescaled=True), k.shape[1]
    grad_k = _for_key_heads(grad_scores.mT @ q, heads)
    grad_v = _for_key_heads(maybe_rounded(weights).mT @ grad_out, heads)
    return _product(grad_scores, k) * after, grad_k * after, grad_v


@operator(
    "attention",
    shapes={
        "q": "B Hq Lq D",
        "k": "B Hkv Lk D",
        "v": "B Hkv Lk Dv",
        "mask": "#B #Hq #Lq Lk",
        "out": "B Hq Lq Dv",
    },
    sizes={**HEADS, "B": 2},
    dtypes={"q": FLOATS, "k": "q", "v": "q", "mask": [*FLOATS, "bool"], "out": "q"},
    values={
        "q": QUERIES_AND_KEYS,
        "k": QUERIES_AND_KEYS,
        "v": numbers(along=(2,)),
        "mask": numbers(span=0.12),
        "window": WINDOWS,
        **SCORE_VALUES,
    },
    rules={
        **SCORE_RULES,
        "window": WINDOW_RULE,
        "mask_dtype": 'mask.dtype in [q.dtype, "f32", "bool"]',
    },
    unspecified=unspecified_rows,
    differentiable=["q", "k", "v"],
    backward=_backward,
)
def attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    align: Align = "top_left",
    window: Window | None = None,
    softcap: float | None = None,
) -> Any:
    """softmax(scale * q @ k.T + mask) @ v. Neighbouring query heads share a key head.

    `scale` defaults to 1/sqrt(D). With `softcap`, a score s becomes softcap * tanh(s / softcap)
    before the mask. A bool mask is true where a key is seen. Query i stands at key i, or at
    i + Lk - Lq if aligned bottom right. `causal` hides the keys after that place, and `window`
    those more than (left, right) from it, where -1 is no limit. A query that sees no key gives 0.
    One with a score of +inf, with none but -inf, or with a NaN that it does not see is unspecified.
    """
    scores = _scores(q, k, scale, softcap)
    return _mixed(_weights(scores, _bias(q, k, mask, causal, align, window)), v)
