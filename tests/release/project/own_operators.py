"""The project's operators."""

from typing import Literal

import numpy as np

import valfw


@valfw.operator("rms_norm")
def rms_norm(x, weight, *, epsilon: float = 1e-6):
    if x.ndim == 0 or weight.shape != x.shape[-1:]:
        raise ValueError("weight is (x.shape[-1],)")
    return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + epsilon) * weight


@valfw.operator("peak", outputs=("value", "index", "positive"))
def peak(x, *, axis: int = -1):
    return np.max(x, axis), np.argmax(x, axis), np.max(x, axis) > 0


@valfw.operator("fast_sin", bound=lambda x: 2.0**-10 + 1e-7 * np.abs(x))
def fast_sin(x):
    return np.sin(x)


@valfw.operator("fast_sincos", outputs=("sin", "cos"), bound=lambda x: (2.0**-10, 2.0**-10))
def fast_sincos(x):
    return np.sin(x), np.cos(x)


def any_maximum(x, out, *, axis):
    chosen = np.take_along_axis(x, np.expand_dims(out, axis), axis)
    return np.array_equal(chosen, x.max(axis, keepdims=True), equal_nan=True)


@valfw.operator("any_argmax", check=any_maximum)
def any_argmax(x, *, axis: int = -1):
    return np.argmax(x, axis)


@valfw.operator("take")
def take(x, index):
    return x[index]


@valfw.operator("pool")
def pool(
    x,
    *,
    axes: tuple[int, ...],
    crop: tuple[int, int] = (0, 0),
    reduction: Literal["sum", "mean"] = "sum",
    limit: float | None = None,
    through: np.dtype,
    keepdims: bool = False,
    times: int = 1,
    label: str = "",
):
    """Every type that an attribute can have. `through` and `label` are hints for the kernel."""
    x = x[crop[0] : len(x) - crop[1]]
    x = x if limit is None else np.minimum(x, limit)
    return times * (np.sum if reduction == "sum" else np.mean)(x, axes, keepdims=keepdims)
