"""Exact arithmetic on integers of any width, which float64 cannot hold. It stops at the limits."""

from typing import Any

import numpy as np

from valfw.tensors.dtypes import Array, DType, integer_range, is_float


def saturated(values: Array, dtype: DType) -> Array:
    """Floats are rounded to nearest, and must not be NaN."""
    least, most = integer_range(dtype)
    whole = np.rint(values) if is_float(values.dtype) else values
    result = np.where(whole <= least, dtype.type(least), whole.astype(dtype))
    return np.where(whole >= most, dtype.type(most), result)


def distance(a: Array, b: Array) -> Array:
    """|a - b| as uint64, which holds every such difference."""
    larger, smaller = np.maximum(a, b).astype(np.uint64), np.minimum(a, b).astype(np.uint64)
    return np.asarray(np.subtract(larger, smaller))


def widened_by(low: Array, high: Array, reach: Any) -> tuple[Array, Array]:
    """The ends moved apart by the whole part of `reach`."""
    dtype, (least, most) = low.dtype, integer_range(low.dtype)
    steps = saturated(np.floor(np.asarray(reach, np.float64)), np.dtype(np.uint64))
    down = np.minimum(steps, distance(low, np.array(least, dtype)))
    up = np.minimum(steps, distance(high, np.array(most, dtype)))
    below, above = np.subtract(low.astype(np.uint64), down), np.add(high.astype(np.uint64), up)
    return np.asarray(below).astype(dtype), np.asarray(above).astype(dtype)
