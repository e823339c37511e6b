"""Activation functions."""

import math
from collections.abc import Callable

import numpy as np

from valfw.kernels.numpy.erf import erf
from valfw.kernels.numpy.slabs import slabs, widen
from valfw.tensors.dtypes import Array


def _map(function: Callable[[Array], Array], x: Array, out: Array) -> None:
    for slab in slabs(x.shape):
        out[slab] = function(widen(x[slab]))


def sigmoid(x: Array, out: Array) -> None:
    _map(lambda v: np.reciprocal(np.exp(-v) + 1), x, out)


def relu(x: Array, out: Array) -> None:
    _map(lambda v: np.where(v < 0, 0, v), x, out)


def leaky_relu(x: Array, out: Array, *, alpha: float) -> None:
    _map(lambda v: np.maximum(v, 0) + alpha * np.minimum(v, 0), x, out)


def clamp(x: Array, out: Array, *, low: float | None, high: float | None) -> None:
    def limited(values: Array) -> Array:
        for limit, is_past in ((low, np.less), (high, np.greater)):
            if limit is not None:
                held = values.dtype.type(limit)
                values = np.where(is_past(values, held), held, values)
        return values

    _map(limited, x, out)


def silu(x: Array, out: Array) -> None:
    _map(lambda v: v / (1 + np.exp(-v)), x, out)


def gelu(x: Array, out: Array) -> None:
    _map(lambda v: v * ((erf(v * math.sqrt(0.5)) + 1) * 0.5), x, out)


def gelu_tanh(x: Array, out: Array) -> None:
    # (1 + tanh(u)) / 2 is the sigmoid of 2u.
    slope = 2 * math.sqrt(2 / math.pi)
    _map(lambda v: v / (1 + np.exp(-slope * v * (1 + 0.044715 * v * v))), x, out)


def elu(x: Array, out: Array, *, alpha: float) -> None:
    _map(lambda v: np.maximum(v, 0) + alpha * np.expm1(np.minimum(v, 0)), x, out)


def hard_swish(x: Array, out: Array) -> None:
    _map(lambda v: v * (np.clip(v + 3, 0, 6) / 6), x, out)


def softplus(x: Array, out: Array, *, beta: float, threshold: float) -> None:
    _map(lambda v: np.where(beta * v > threshold, v, np.logaddexp(0, beta * v) / beta), x, out)
