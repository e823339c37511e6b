"""Smooth activation functions."""

import math
from typing import Any

import numpy as np

from valfw import maybe_rounded, numbers
from valfw.operators.builtin.elementwise import erf, function, unary

# Short of the largest values, since a kernel may multiply first and halve or divide last.
WITH_HEADROOM = numbers(usual=(-6, 6), span=0.98)

_SLOPE, _CUBIC = math.sqrt(2 / math.pi), 0.044715


def is_minus_infinity(x: Any) -> Any:
    """x times a gate of 0 is NaN there, and the limit is 0."""
    return x == -np.inf


def _tanh_backward(grad: Any, x: Any) -> Any:
    # Kernels read the forward pass's result, as it was stored.
    y = maybe_rounded(tanh(x))
    return grad * (1 - y * y)


@function("tanh", usual=(-5, 5), within=(-1, 1), ulp=10, backward=_tanh_backward)
def tanh(x: Any) -> Any:
    """The hyperbolic tangent."""
    return np.tanh(x)


def _sigmoid_backward(grad: Any, x: Any) -> Any:
    y = maybe_rounded(sigmoid(x))
    return grad * (y * (1 - y))


@function("sigmoid", usual=(-10, 10), within=(0, 1), ulp=4, backward=_sigmoid_backward)
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def _silu_backward(grad: Any, x: Any) -> Any:
    gate = sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


@unary(
    "silu",
    numbers(usual=(-10, 10), span=1),
    unspecified=is_minus_infinity,
    signed_zero=True,
    backward=_silu_backward,
)
def silu(x: Any) -> Any:
    """x * sigmoid(x). -inf is unspecified."""
    return x * sigmoid(x)


def _gelu_backward(grad: Any, x: Any) -> Any:
    below = (1 + erf(x / math.sqrt(2))) / 2
    density = np.exp(-(x * x) / 2) / math.sqrt(2 * math.pi)
    return grad * (below + x * density)


@unary(
    "gelu",
    WITH_HEADROOM,
    ulp={"f32": 16, "f64": 16},  # 1 + erf may be one call of erfc
    unspecified=is_minus_infinity,
    signed_zero=True,
    backward=_gelu_backward,
)
def gelu(x: Any) -> Any:
    """x/2 * (1 + erf(x / sqrt(2))). -inf is unspecified."""
    return x / 2 * (1 + erf(x / math.sqrt(2)))


def _tanh_for_erf(x: Any) -> Any:
    return np.tanh(_SLOPE * (x + _CUBIC * x * x * x))


def _gelu_tanh_backward(grad: Any, x: Any) -> Any:
    t = _tanh_for_erf(x)
    inner_slope = _SLOPE * (1 + 3 * _CUBIC * (x * x))
    return grad * ((1 + t) / 2 + x / 2 * (1 - t * t) * inner_slope)


@unary("gelu_tanh", WITH_HEADROOM, unspecified=is_minus_infinity, backward=_gelu_tanh_backward)
def gelu_tanh(x: Any) -> Any:
    """x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))). -inf is unspecified."""
    return x / 2 * (1 + _tanh_for_erf(x))
