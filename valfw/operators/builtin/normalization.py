"""Operators that scale each slice by a statistic of that slice."""

import math
from typing import Any

import numpy as np

from valfw.operators.contract import Rule
from valfw.operators.define import AXES, AXIS, contract
from valfw.tensors.domain import Domain


@contract(
    AXES,
    Rule("epsilon", "epsilon is above 0", lambda d: 0 < d.epsilon < math.inf),
    symmetric=True,
    last=("sqrt", "divide"),
    domain=lambda _, d: Domain(span=0.38, axes=d.axes),
)
def l2_normalize(x: Any, *, axes: tuple[int, ...], epsilon: float = 1e-4) -> Any:
    """x / sqrt(max(sum of x^2 over all of `axes` together, epsilon))."""
    return x / np.sqrt(np.maximum(np.sum(x * x, axis=axes, keepdims=True), epsilon))


def _softmax_undefined(x: Any, *, axis: int) -> Any:
    masked = x == -np.inf
    whole = (x == np.inf).any(axis, keepdims=True) | masked.all(axis, keepdims=True)
    return whole | masked & np.isnan(x).any(axis, keepdims=True)


@contract(
    AXIS,
    symmetric=True,
    last=("exp", "exp", "divide"),
    undefined=_softmax_undefined,
    domain=lambda _, d: Domain(-4, 4, span=1, axes=(d.axis,)),
)
def softmax(x: Any, *, axis: int = -1) -> Any:
    """exp(x - max) over its sum along `axis`. -inf gives 0, and NaN spreads through its slice.

    A slice that is all -inf, or holds +inf, is left open. So is a -inf beside a NaN.
    """
    powers = np.exp(x - np.max(x, axis=axis, keepdims=True, initial=-np.inf))
    return powers / np.sum(powers, axis=axis, keepdims=True)


def _layer_norm_undefined(x: Any, weight: Any, bias: Any, *, epsilon: float) -> Any:
    return (weight == 0) & ~np.isfinite(x).all(axis=-1, keepdims=True)


@contract(
    Rule("rank", "x has an axis", lambda d: d.x.ndim >= 1),
    Rule(
        "parameter_shape",
        "weight and bias are (x.shape[-1],)",
        lambda d: d.weight.shape == d.bias.shape == d.x.shape[-1:],
    ),
    Rule("epsilon", "epsilon is not negative", lambda d: 0 <= d.epsilon < math.inf),
    symmetric=True,
    derived=("weight", "bias"),
    derive=lambda _, d: d.x.shape[-1:],
    undefined=_layer_norm_undefined,
    # Kernels fold the weight into the scale, which is the same only for ordinary weights.
    domain=lambda name, _: Domain(ordinary=name != "x"),
)
def layer_norm(x: Any, weight: Any, bias: Any, *, epsilon: float = 1e-5) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias over the last axis; biased variance."""
    centred = x - np.mean(x, axis=-1, keepdims=True)
    variance = np.mean(centred * centred, axis=-1, keepdims=True)
    return centred / np.sqrt(variance + epsilon) * weight + bias
