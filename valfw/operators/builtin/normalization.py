"""Operators that scale each slice by a statistic of that slice."""

from typing import Any

import numpy as np

from valfw import maybe_rounded, numbers, operator
from valfw.names import FLOATS
from valfw.operators.builtin.rules import AXES, EPSILON


def _l2_normalize_backward(grad: Any, x: Any, *, axes: tuple[int, ...], epsilon: float) -> Any:
    squares = np.sum(x * x, axis=axes, keepdims=True)
    norm = np.sqrt(np.maximum(squares, epsilon))
    y = maybe_rounded(x / norm)
    through_norm = y * np.sum(grad * y, axis=axes, keepdims=True)
    return (grad - np.where(squares < epsilon, 0, through_norm)) / norm


@operator(
    "l2_normalize",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": FLOATS, "out": "x"},
    # An epsilon this large decides the result of ordinary data too.
    values={"x": numbers(span=0.38), "epsilon": [1e4]},
    rules={"axes": AXES, "epsilon": "0 < epsilon < inf"},
    ulp={"f32": 11, "f64": 4},
    backward=_l2_normalize_backward,
)
def l2_normalize(x: Any, *, axes: tuple[int, ...], epsilon: float = 1e-4) -> Any:
    """x / sqrt(max(sum of x^2 over all of `axes` together, epsilon))."""
    return x / np.sqrt(np.maximum(np.sum(x * x, axis=axes, keepdims=True), epsilon))


# Kernels fold the weight into the scale, which is the same only for ordinary weights.
PARAMETER = numbers(finite=True)


def moments(x: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    """The mean and the biased variance."""
    mean = np.mean(x, axis=axes, keepdims=True)
    centred = x - mean
    return mean, np.mean(centred * centred, axis=axes, keepdims=True)


def standardized_backward(
    grad: Any, x: Any, axes: tuple[int, ...], epsilon: float
) -> tuple[Any, Any]:
    """y = (x - mean) / sqrt(variance + epsilon) over `axes`, and the gradient of x from y's."""
    mean, variance = moments(x, axes)
    deviation = np.sqrt(variance + epsilon)
    y = (x - mean) / deviation
    through_mean = np.mean(grad, axis=axes, keepdims=True)
    through_variance = y * np.mean(grad * y, axis=axes, keepdims=True)
    return y, (grad - through_mean - through_variance) / deviation


def _sum_of_rows(x: Any) -> Any:
    return np.sum(x, axis=tuple(range(x.ndim - 1)))


def _layer_norm_backward(grad: Any, x: Any, weight: Any, bias: Any, *, epsilon: float) -> Any:
    y, grad_x = standardized_backward(grad * weight, x, (-1,), epsilon)
    return grad_x, _sum_of_rows(grad * y), _sum_of_rows(grad)


def _layer_norm_unspecified(x: Any, weight: Any, bias: Any, *, epsilon: float) -> Any:
    return (weight == 0) & ~np.isfinite(x).all(axis=-1, keepdims=True)


@operator(
    "layer_norm",
    shapes={"x": "... N", "weight": "N", "bias": "N", "out": "... N"},
    dtypes={"x": FLOATS, "weight": "x", "bias": "x", "out": "x"},
    values={"x": numbers(), "weight": PARAMETER, "bias": PARAMETER},
    rules={
        "rank": "x.ndim >= 1",
        "parameter_shape": "weight.shape == bias.shape == x.shape[-1:]",
        "epsilon": EPSILON,
    },
    unspecified=_layer_norm_unspecified,
    backward=_layer_norm_backward,
)
def layer_norm(x: Any, weight: Any, bias: Any, *, epsilon: float = 1e-5) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias over the last axis; biased variance."""
    centred = x - np.mean(x, axis=-1, keepdims=True)
    variance = np.mean(centred * centred, axis=-1, keepdims=True)
    return centred / np.sqrt(variance + epsilon) * weight + bias


_RMS_VALUES = {"x": numbers(), "weight": PARAMETER, "epsilon": [0.5], "weight_offset": [1.0]}
_RMS_RULES = {
    "rank": "x.ndim >= 1",
    "parameter_shape": "weight.shape == x.shape[-1:]",
    "epsilon": EPSILON,
    "weight_offset": "-inf < weight_offset < inf",
}


def _root_mean_square(x: Any, epsilon: float) -> Any:
    return np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + epsilon)


def _rms_norm_backward(
    grad: Any, x: Any, weight: Any, *, epsilon: float, weight_offset: float
) -> Any:
    root = _root_mean_square(x, epsilon)
    y = x / root
    grad_y, grad_weight = grad, None
    if weight is not None:
        grad_y = maybe_rounded(grad * (weight + weight_offset))
        grad_weight = _sum_of_rows(maybe_rounded(grad * maybe_rounded(y)))
    # Autograd works out this factor of x on its way, so the bound must let it underflow.
    factor = np.mean(grad_y * y, axis=-1, keepdims=True) / (root * root)
    return (grad_y - y * (factor * (root * root))) / root, grad_weight


@operator(
    "rms_norm",
    shapes={"x": "... N", "weight": "N", "out": "... N"},
    dtypes={"x": FLOATS, "weight": "x", "out": "x"},
    values=_RMS_VALUES,
    optional=["weight"],
    rules=_RMS_RULES,
    backward=_rms_norm_backward,
)
def rms_norm(x: Any, weight: Any, *, epsilon: float = 1e-6, weight_offset: float = 0.0) -> Any:
    """x / sqrt(mean of x^2 + epsilon) * (weight + weight_offset) over the last axis.

    A kernel may round before the weight, as Llama does. Without a weight there is no offset.
    """
    y = x / _root_mean_square(x, epsilon)
    return y if weight is None else maybe_rounded(y) * (weight + weight_offset)


@operator(
    "add_rms_norm",
    shapes={"x": "... N", "residual": "... N", "weight": "N"},
    dtypes={"x": FLOATS, "residual": "x", "weight": "x"},
    values={**_RMS_VALUES, "residual": numbers()},
    optional=["weight"],
    mutates=["x", "residual"],
    rules={**_RMS_RULES, "residual_shape": "residual.shape == x.shape"},
)
def add_rms_norm(
    x: Any, residual: Any, weight: Any, *, epsilon: float = 1e-6, weight_offset: float = 0.0
) -> None:
    """Overwrites `residual` with x + residual, and x with the rms_norm of that sum.

    A kernel may normalise the sum as it was stored, or before it was rounded.
    """
    total = x + residual
    residual[...] = total
    x[...] = rms_norm(maybe_rounded(total), weight, epsilon=epsilon, weight_offset=weight_offset)
