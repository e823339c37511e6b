"""Activation functions."""

import math
from typing import Any

import numpy as np

from valfw import numbers
from valfw.names import NUMBERS
from valfw.operators.builtin.elementwise import SIGNED, erf, function, unary
from valfw.operators.builtin.rules import held_by_x

_ANY_SIZE = numbers(usual=(-6, 6), span=1)
# Short of the largest values, since a kernel may multiply first and halve or divide last.
_WITH_HEADROOM = numbers(usual=(-6, 6), span=0.98)
_ALPHA = {"alpha": "-inf < alpha < inf"}
_CUBIC = 0.044715


def _is_minus_infinity(x: Any) -> Any:
    """x times a gate of 0 is NaN there, and the limit is 0."""
    return x == -np.inf


@function("tanh", usual=(-5, 5), ulp=10)
def tanh(x: Any) -> Any:
    """The hyperbolic tangent."""
    return np.tanh(x)


@function("sigmoid", usual=(-10, 10), ulp=4)
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


@unary("relu", _ANY_SIZE, SIGNED, exact=True)
def relu(x: Any) -> Any:
    """max(x, 0). NaN stays NaN, and either zero will do."""
    return np.maximum(x, 0)


@unary(
    "leaky_relu",
    _ANY_SIZE,
    choices={"alpha": [0.2, 1.5]},
    rules=_ALPHA,
    unspecified=lambda x, alpha: (x == -np.inf) & (alpha == 0),
)
def leaky_relu(x: Any, *, alpha: float = 0.01) -> Any:
    """x where it is positive, and alpha * x elsewhere. With an alpha of 0, -inf is unspecified."""
    return np.where(x > 0, x, alpha * x)


@unary(
    "clamp",
    _ANY_SIZE,
    NUMBERS,
    choices={"low": [1.0, -0.3, None], "high": [5.0, 0.7, None]},
    rules={
        "low": ["low == null or -inf <= low", *held_by_x("low")],
        "high": ["high == null or high <= inf", *held_by_x("high")],
    },
    exact=True,
)
def clamp(x: Any, *, low: float | None, high: float | None) -> Any:
    """min(max(x, low), high), so `high` wins if they cross. A limit of None is no limit.

    NaN stays NaN, and either zero will do.
    """
    if low is not None:
        x = np.maximum(x, x.dtype.type(low))
    if high is not None:
        x = np.minimum(x, x.dtype.type(high))
    return x


@unary("silu", numbers(usual=(-10, 10), span=1), unspecified=_is_minus_infinity, signed_zero=True)
def silu(x: Any) -> Any:
    """x * sigmoid(x). -inf is unspecified."""
    return x * sigmoid(x)


@unary(
    "gelu",
    _WITH_HEADROOM,
    ulp={"f32": 16, "f64": 16},  # 1 + erf may be one call of erfc
    unspecified=_is_minus_infinity,
    signed_zero=True,
)
def gelu(x: Any) -> Any:
    """x/2 * (1 + erf(x / sqrt(2))). -inf is unspecified."""
    return x / 2 * (1 + erf(x / math.sqrt(2)))


@unary("gelu_tanh", _WITH_HEADROOM, unspecified=_is_minus_infinity)
def gelu_tanh(x: Any) -> Any:
    """x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))). -inf is unspecified."""
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + _CUBIC * x * x * x)))


@unary("elu", _ANY_SIZE, choices={"alpha": [1.7]}, rules=_ALPHA)
def elu(x: Any, *, alpha: float = 1.0) -> Any:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


@unary("hard_swish", _WITH_HEADROOM, unspecified=_is_minus_infinity)
def hard_swish(x: Any) -> Any:
    """x * clamp(x/6 + 1/2, 0, 1). -inf is unspecified."""
    return x * np.clip(x / 6 + 0.5, 0, 1)


@unary(
    "softplus",
    numbers(usual=(-10, 25), span=1),
    choices={"beta": [0.3], "threshold": [2.0, 40.0]},
    # Up to this threshold, exp stays inside float32.
    rules={"beta": "0 < beta < inf", "threshold": "0 <= threshold <= 80"},
)
def softplus(x: Any, *, beta: float = 1.0, threshold: float = 20.0) -> Any:
    """log(1 + exp(beta * x)) / beta, but x itself where beta * x is above `threshold`.

    ONNX has no threshold, which one of 40 matches in every dtype.
    """
    scaled = beta * x
    return np.where(scaled > threshold, x, np.log(1 + np.exp(scaled)) / beta)
