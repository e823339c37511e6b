"""Activation functions that are made of pieces."""

from typing import Any

import numpy as np

from valfw import maybe_rounded, numbers
from valfw.names import NUMBERS
from valfw.operators.builtin.activations import WITH_HEADROOM, is_minus_infinity, sigmoid
from valfw.operators.builtin.backward import only_gradients, unspecified_at
from valfw.operators.builtin.elementwise import SIGNED, unary
from valfw.operators.builtin.rules import held_by_x

_ANY_SIZE = numbers(usual=(-6, 6), span=1)
_ALPHA = {"alpha": "-inf < alpha < inf"}


def _relu_backward(grad: Any, x: Any) -> Any:
    return unspecified_at(np.where(x > 0, grad, 0), x)


@unary("relu", _ANY_SIZE, SIGNED, exact=True, unspecified=only_gradients, backward=_relu_backward)
def relu(x: Any) -> Any:
    """max(x, 0). NaN stays NaN, and either zero will do. The gradient at 0 is 0."""
    return np.maximum(x, 0)


def _leaky_relu_backward(grad: Any, x: Any, *, alpha: float) -> Any:
    return unspecified_at(np.where(x > 0, grad, alpha * grad), x, 0)


@unary(
    "leaky_relu",
    _ANY_SIZE,
    choices={"alpha": [0.2, 1.5]},
    rules=_ALPHA,
    unspecified=lambda x, alpha: (x == -np.inf) & (alpha == 0),
    backward=_leaky_relu_backward,
)
def leaky_relu(x: Any, *, alpha: float = 0.01) -> Any:
    """x where it is positive, and alpha * x elsewhere. With an alpha of 0, -inf is unspecified."""
    return np.where(x > 0, x, alpha * x)


def _clamp_backward(grad: Any, x: Any, *, low: float | None, high: float | None) -> Any:
    # A kernel may hold its limits in the dtype of x.
    if low is not None:
        grad = np.where(x < maybe_rounded(np.full_like(x, low)), 0, grad)
    if high is not None:
        grad = np.where(x > maybe_rounded(np.full_like(x, high)), 0, grad)
    return unspecified_at(grad, x, low, high)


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
    unspecified=only_gradients,
    backward=_clamp_backward,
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


def _elu_backward(grad: Any, x: Any, *, alpha: float) -> Any:
    # alpha * exp(x), which kernels may take from the forward pass's result.
    slope = maybe_rounded(elu(x, alpha=alpha)) + alpha
    return unspecified_at(np.where(x > 0, grad, grad * slope), x, 0)


@unary(
    "elu",
    _ANY_SIZE,
    choices={"alpha": [1.7]},
    rules=_ALPHA,
    unspecified=only_gradients,
    backward=_elu_backward,
)
def elu(x: Any, *, alpha: float = 1.0) -> Any:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


def _hard_swish_backward(grad: Any, x: Any) -> Any:
    return unspecified_at(np.select([x < -3, x < 3], [0, grad * (x / 3 + 0.5)], grad), x, -3, 3)


@unary("hard_swish", WITH_HEADROOM, unspecified=is_minus_infinity, backward=_hard_swish_backward)
def hard_swish(x: Any) -> Any:
    """x * clamp(x/6 + 1/2, 0, 1). -inf is unspecified."""
    return x * np.clip(x / 6 + 0.5, 0, 1)


def _softplus_backward(grad: Any, x: Any, *, beta: float, threshold: float) -> Any:
    scaled = beta * x
    return np.where(scaled > threshold, grad, grad * sigmoid(scaled))


@unary(
    "softplus",
    numbers(usual=(-10, 25), span=1),
    choices={"beta": [0.3], "threshold": [2.0, 40.0]},
    # Up to this threshold, exp stays inside float32.
    rules={"beta": "0 < beta < inf", "threshold": "0 <= threshold <= 80"},
    backward=_softplus_backward,
)
def softplus(x: Any, *, beta: float = 1.0, threshold: float = 20.0) -> Any:
    """log(1 + exp(beta * x)) / beta, but x itself where beta * x is above `threshold`.

    ONNX has no threshold, which one of 40 matches in every dtype.
    """
    scaled = beta * x
    return np.where(scaled > threshold, x, np.log(1 + np.exp(scaled)) / beta)
