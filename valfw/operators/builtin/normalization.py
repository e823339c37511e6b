"""Operators that scale each slice by a statistic of that slice."""

from typing import Any

import numpy as np

from valfw import numbers, operator
from valfw.names import FLOATS
from valfw.operators.builtin.rules import AXES, AXIS


@operator(
    "l2_normalize",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": FLOATS, "out": "x"},
    # An epsilon this large decides the result of ordinary data too.
    values={"x": numbers(span=0.38), "epsilon": [1e4]},
    rules={"axes": AXES, "epsilon": "0 < epsilon < inf"},
    ulp={"f32": 11, "f64": 4},
)
def l2_normalize(x: Any, *, axes: tuple[int, ...], epsilon: float = 1e-4) -> Any:
    """x / sqrt(max(sum of x^2 over all of `axes` together, epsilon))."""
    return x / np.sqrt(np.maximum(np.sum(x * x, axis=axes, keepdims=True), epsilon))


def _softmax_unspecified(x: Any, *, axis: int) -> Any:
    masked = x == -np.inf
    whole = (x == np.inf).any(axis, keepdims=True) | masked.all(axis, keepdims=True)
    return whole | masked & np.isnan(x).any(axis, keepdims=True)


@operator(
    "softmax",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": FLOATS, "out": "x"},
    values={"x": numbers(usual=(-4, 4), span=1)},
    rules={"axis": AXIS},
    ulp={"f32": 17, "f64": 15},
    unspecified=_softmax_unspecified,
)
def softmax(x: Any, *, axis: int = -1) -> Any:
    """exp(x - max) over its sum along `axis`. -inf gives 0, and NaN spreads through its slice.

    A slice that is all -inf, or holds +inf, is unspecified. So is a -inf beside a NaN.
    """
    powers = np.exp(x - np.max(x, axis=axis, keepdims=True, initial=-np.inf))
    return powers / np.sum(powers, axis=axis, keepdims=True)


def _layer_norm_unspecified(x: Any, weight: Any, bias: Any, *, epsilon: float) -> Any:
    return (weight == 0) & ~np.isfinite(x).all(axis=-1, keepdims=True)


@operator(
    "layer_norm",
    shapes={"x": "... N", "weight": "N", "bias": "N", "out": "... N"},
    dtypes={"x": FLOATS, "weight": "x", "bias": "x", "out": "x"},
    # Kernels fold the weight into the scale, which is the same only for ordinary weights.
    values={"x": numbers(), "weight": numbers(finite=True), "bias": numbers(finite=True)},
    rules={
        "rank": "x.ndim >= 1",
        "parameter_shape": "weight.shape == bias.shape == x.shape[-1:]",
        "epsilon": "0 <= epsilon < inf",
    },
    unspecified=_layer_norm_unspecified,
)
def layer_norm(x: Any, weight: Any, bias: Any, *, epsilon: float = 1e-5) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias over the last axis; biased variance."""
    centred = x - np.mean(x, axis=-1, keepdims=True)
    variance = np.mean(centred * centred, axis=-1, keepdims=True)
    return centred / np.sqrt(variance + epsilon) * weight + bias
