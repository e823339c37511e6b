"""The first and the last step of a kernel that works on quantised tensors in integers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valfw.tensors.dtypes import Array, DType
from valfw.tensors.quant import Quant

# By tensor. It is empty in a call with floats.
Quants = Mapping[str, Quant]


def centred(x: Array, quant: Quant) -> Array:
    """The integers less their zero point, so that padding is 0."""
    shape = [-1 if axis == quant.axis else 1 for axis in range(x.ndim)]
    return x.astype(np.int32) - np.asarray(quant.zero_point, np.int32).reshape(shape)


def requantized(sums: Array, scale: Any, output: Quant, dtype: DType) -> Array:
    """Integers that stand for multiples of `scale`, in the output's steps. It rounds once."""
    multiplier = np.float32(scale) / np.float32(output.scale)
    steps = np.rint(sums.astype(np.float32) * multiplier) + output.zero_point
    saturated: Array = np.clip(steps, np.iinfo(dtype).min, np.iinfo(dtype).max)
    return saturated.astype(dtype)
