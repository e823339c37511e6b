"""Quantised tensors: an integer q stands for the number (q - zero_point) * scale."""

from typing import Any, NamedTuple

import numpy as np

from valfw.tensors.dtypes import Array, DType, integer_range
from valfw.tensors.integers import saturated

# float32 must tell neighbours apart, and a sum that starts from such a bias must not overflow.
_WIDEST = 1 << 22


class Quant(NamedTuple):
    """By channel, `scale` and `zero_point` are arrays with one number for each place on `axis`."""

    scale: Any
    zero_point: Any
    axis: int | None = None

    def _spread(self, rank: int) -> tuple[Any, Any]:
        """The scale and the zero point, ready to broadcast against a tensor."""
        if self.axis is None:
            return self.scale, self.zero_point
        shape = [-1 if axis == self.axis else 1 for axis in range(rank)]
        return self.scale.reshape(shape).astype(np.float64), self.zero_point.reshape(shape)


def usable_range(dtype: DType) -> tuple[int, int]:
    least, most = integer_range(dtype)
    return max(least, -_WIDEST), min(most, _WIDEST)


def dequantised(integers: Array, quant: Quant) -> Array:
    """As float32, from which `quantised` gives the same integers again."""
    scale, zero_point = quant._spread(integers.ndim)
    return np.asarray((integers.astype(np.float64) - zero_point) * scale, np.float32)


def in_steps(numbers: Array, quant: Quant) -> Array:
    """On the scale of the integers, but neither rounded nor saturated."""
    scale, zero_point = quant._spread(numbers.ndim)
    return np.asarray(numbers.astype(np.float64) / scale + zero_point)


def quantised(numbers: Array, quant: Quant, dtype: DType) -> Array:
    return saturated(np.nan_to_num(in_steps(numbers, quant)), dtype)


def zero_points(shape: tuple[int, ...], quant: Quant) -> Array:
    """That of each element."""
    return np.broadcast_to(quant._spread(len(shape))[1], shape)
