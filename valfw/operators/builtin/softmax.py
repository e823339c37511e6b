"""Softmax and its logarithm."""

from typing import Any

import numpy as np

from valfw import maybe_rounded, numbers, operator
from valfw.names import FLOATS
from valfw.operators.builtin.rules import AXIS


def _softmax_unspecified(x: Any, *, axis: int) -> Any:
    masked = x == -np.inf
    whole = (x == np.inf).any(axis, keepdims=True) | masked.all(axis, keepdims=True)
    return whole | masked & np.isnan(x).any(axis, keepdims=True)


def _softmax_backward(grad: Any, x: Any, *, axis: int) -> Any:
    # Kernels read the forward pass's result, as it was stored.
    y = maybe_rounded(softmax(x, axis=axis))
    return y * (grad - np.sum(grad * y, axis=axis, keepdims=True))


@operator(
    "softmax",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": FLOATS, "out": "x"},
    values={"x": numbers(usual=(-4, 4), span=1), "out": (0, 1)},
    rules={"axis": AXIS},
    ulp={"f32": 17, "f64": 15},
    unspecified=_softmax_unspecified,
    backward=_softmax_backward,
)
def softmax(x: Any, *, axis: int = -1) -> Any:
    """exp(x - max) over its sum along `axis`. -inf gives 0, and NaN spreads through its slice.

    A slice that is all -inf, or holds +inf, is unspecified. So is a -inf beside a NaN.
    """
    powers = np.exp(x - np.max(x, axis=axis, keepdims=True, initial=-np.inf))
    return powers / np.sum(powers, axis=axis, keepdims=True)


def _log_softmax_backward(grad: Any, x: Any, *, axis: int) -> Any:
    y = maybe_rounded(log_softmax(x, axis=axis))
    return grad - np.exp(y) * np.sum(grad, axis=axis, keepdims=True)


@operator(
    "log_softmax",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": FLOATS, "out": "x"},
    values={"x": numbers(usual=(-4, 4), span=1), "out": (-np.inf, 0)},
    rules={"axis": AXIS},
    unspecified=_softmax_unspecified,
    backward=_log_softmax_backward,
)
def log_softmax(x: Any, *, axis: int = -1) -> Any:
    """x - max - log(sum of exp(x - max)) along `axis`. -inf stays -inf.

    NaN spreads, and elements are unspecified, as in softmax.
    """
    top = np.max(x, axis=axis, keepdims=True, initial=-np.inf)
    # Many kernels add the maximum to the logarithm first, which loses more than subtracting twice.
    return x - (top + np.log(np.sum(np.exp(x - top), axis=axis, keepdims=True)))
