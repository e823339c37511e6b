"""Norms of images, with a weight and a bias for each channel. References work in NCHW."""

from typing import Any

import numpy as np

from valfw import numbers, operator
from valfw.names import FLOATS
from valfw.operators.builtin.normalization import PARAMETER, moments, standardized_backward
from valfw.operators.builtin.rules import EPSILON

_IMAGES = {"x": "N C H W", "out": "N C H W"}
_RULES = {"rank": "x.ndim == 4", "epsilon": EPSILON}
# The axes that the elements of one channel lie along.
_BATCH = (0, 2, 3)


def _by_channel(vector: Any) -> Any:
    return vector[:, None, None]


def _normalized(x: Any, mean: Any, variance: Any, weight: Any, bias: Any, epsilon: float) -> Any:
    """As one scale and one shift a channel, which kernels prefer, and which loses more."""
    scale = 1 / np.sqrt(variance + epsilon)
    if weight is not None:
        scale = scale * _by_channel(weight)
    out = x * scale - mean * scale
    return out if bias is None else out + _by_channel(bias)


def _weighted(grad: Any, weight: Any) -> Any:
    return grad if weight is None else grad * _by_channel(weight)


def _affine_backward(grad: Any, y: Any, weight: Any, bias: Any) -> tuple[Any, Any]:
    """The gradients of the weight and the bias in y * weight + bias."""
    grad_weight = None if weight is None else np.sum(grad * y, axis=_BATCH)
    grad_bias = None if bias is None else np.sum(grad, axis=_BATCH)
    return grad_weight, grad_bias


def _grouped(x: Any, groups: int) -> Any:
    """With one group's elements along the last two axes."""
    batch, channels, height, width = x.shape
    return x.reshape(batch, groups, channels // groups * height, width)


def _group_norm_backward(
    grad: Any, x: Any, weight: Any, bias: Any, *, groups: int, epsilon: float
) -> Any:
    grad_y = _grouped(_weighted(grad, weight), groups)
    y, grad_x = standardized_backward(grad_y, _grouped(x, groups), (2, 3), epsilon)
    return grad_x.reshape(x.shape), *_affine_backward(grad, y.reshape(x.shape), weight, bias)


@operator(
    "group_norm",
    shapes={**_IMAGES, "weight": "C", "bias": "C"},
    sizes={"C": 6, "H": 5, "W": 7},
    dtypes={"x": FLOATS, "weight": "x", "bias": "x", "out": "x"},
    values={
        "x": numbers(along=(1, 2, 3)),
        "weight": PARAMETER,
        "bias": PARAMETER,
        "groups": [2, 1, 6],
    },
    optional=["weight", "bias"],
    layouts=["x", "out"],
    rules={**_RULES, "groups": "groups > 0 and C % groups == 0"},
    backward=_group_norm_backward,
)
def group_norm(x: Any, weight: Any, bias: Any, *, groups: int, epsilon: float = 1e-5) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias, with a weight and a bias a channel.

    The mean and the biased variance are those of each image's run of C/groups channels.
    """
    of_groups = moments(_grouped(x, groups), (2, 3))
    mean, variance = (np.repeat(moment, x.shape[1] // groups, axis=1) for moment in of_groups)
    return _normalized(x, mean, variance, weight, bias, epsilon)


def _batch_norm_backward(
    grad: Any, x: Any, mean: Any, variance: Any, weight: Any, bias: Any, *, epsilon: float
) -> Any:
    if mean is None:
        y, grad_x = standardized_backward(_weighted(grad, weight), x, _BATCH, epsilon)
    else:
        deviation = np.sqrt(_by_channel(variance) + epsilon)
        y, grad_x = (x - _by_channel(mean)) / deviation, _weighted(grad, weight) / deviation
    return grad_x, *_affine_backward(grad, y, weight, bias)


@operator(
    "batch_norm",
    shapes={**_IMAGES, "mean": "C", "variance": "C", "weight": "C", "bias": "C"},
    sizes={"C": 6, "H": 5, "W": 7},
    dtypes={"x": FLOATS, **dict.fromkeys(["mean", "variance", "weight", "bias", "out"], "x")},
    values={
        "x": numbers(along=_BATCH),
        "mean": PARAMETER,
        "variance": numbers(within=(0, np.inf), usual=(0, 4), finite=True),
        "weight": PARAMETER,
        "bias": PARAMETER,
    },
    optional=["mean", "variance", "weight", "bias"],
    layouts=["x", "out"],
    rules={**_RULES, "statistics": "mean.present == variance.present"},
    differentiable=["x", "weight", "bias"],
    backward=_batch_norm_backward,
)
def batch_norm(
    x: Any, mean: Any, variance: Any, weight: Any, bias: Any, *, epsilon: float = 1e-5
) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias, with one of each a channel.

    Without `mean` and `variance` it takes the batch's own, as in training; the variance is biased.
    """
    if mean is None:
        mean, variance = moments(x, _BATCH)
    else:
        mean, variance = _by_channel(mean), _by_channel(variance)
    return _normalized(x, mean, variance, weight, bias, epsilon)
