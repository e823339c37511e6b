"""Norms of images, with a weight and a bias for each channel. References work in NCHW."""

from typing import Any

import numpy as np

from valfw import numbers, operator
from valfw.names import FLOATS
from valfw.operators.builtin.normalization import PARAMETER
from valfw.operators.builtin.rules import EPSILON

_IMAGES = {"x": "N C H W", "out": "N C H W"}
_RULES = {"rank": "x.ndim == 4", "epsilon": EPSILON}


def _by_channel(vector: Any) -> Any:
    return vector[:, None, None]


def _moments(x: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    """The mean and the biased variance."""
    mean = np.mean(x, axis=axes, keepdims=True)
    centred = x - mean
    return mean, np.mean(centred * centred, axis=axes, keepdims=True)


def _normalized(x: Any, mean: Any, variance: Any, weight: Any, bias: Any, epsilon: float) -> Any:
    """As one scale and one shift a channel, which kernels prefer, and which loses more."""
    scale = 1 / np.sqrt(variance + epsilon)
    if weight is not None:
        scale = scale * _by_channel(weight)
    out = x * scale - mean * scale
    return out if bias is None else out + _by_channel(bias)


def _group_moments(x: Any, groups: int) -> list[Any]:
    """Those of each channel's group, as (N, C, 1, 1)."""
    batch, channels, height, width = x.shape
    size = channels // groups
    moments = _moments(x.reshape(batch, groups, size * height, width), (2, 3))
    return [np.repeat(moment, size, axis=1) for moment in moments]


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
)
def group_norm(x: Any, weight: Any, bias: Any, *, groups: int, epsilon: float = 1e-5) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias, with a weight and a bias a channel.

    The mean and the biased variance are those of each image's run of C/groups channels.
    """
    mean, variance = _group_moments(x, groups)
    return _normalized(x, mean, variance, weight, bias, epsilon)


@operator(
    "batch_norm",
    shapes={**_IMAGES, "mean": "C", "variance": "C", "weight": "C", "bias": "C"},
    sizes={"C": 6, "H": 5, "W": 7},
    dtypes={"x": FLOATS, **dict.fromkeys(["mean", "variance", "weight", "bias", "out"], "x")},
    values={
        "x": numbers(along=(0, 2, 3)),
        "mean": PARAMETER,
        "variance": numbers(within=(0, np.inf), usual=(0, 4), finite=True),
        "weight": PARAMETER,
        "bias": PARAMETER,
    },
    optional=["mean", "variance", "weight", "bias"],
    layouts=["x", "out"],
    rules={**_RULES, "statistics": "mean.present == variance.present"},
)
def batch_norm(
    x: Any, mean: Any, variance: Any, weight: Any, bias: Any, *, epsilon: float = 1e-5
) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias, with one of each a channel.

    Without `mean` and `variance` it takes the batch's own, as in training; the variance is biased.
    """
    if mean is None:
        mean, variance = _moments(x, (0, 2, 3))
    else:
        mean, variance = _by_channel(mean), _by_channel(variance)
    return _normalized(x, mean, variance, weight, bias, epsilon)
