"""The scale and zero point of a quantised tensor: as its row says, or else to fit its values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valfw.dtype_table import TABLE
from valfw.errors import BadRow
from valfw.tensors.dtypes import Array, integer_range
from valfw.tensors.info import TensorInfo
from valfw.tensors.quant import Quant, usable_range

Range = tuple[float, float]

# Of a result's values, so many at each end saturate.
_SATURATING_PERCENT = 2


def around_input(usual: Range, position: int) -> Range:
    """Wider on one side, so that no two inputs share a scale, and no zero point is 0."""
    low, high = min(usual[0], 0), max(usual[1], 0)
    return low - (high - low) * (0.17 + 0.29 * position), high


def around_result(result: Array) -> Range:
    finite = result[np.isfinite(result)]
    if not finite.any():
        return -1, 1
    low, high = np.percentile(finite, [_SATURATING_PERCENT, 100 - _SATURATING_PERCENT])
    if low == high == 0:
        low, high = finite.min(), finite.max()
    low, high = min(low, 0), max(high, 0)
    return min(low, -0.07 * high), max(high, -0.07 * low)


def quant_for(
    name: str, info: TensorInfo, written: Mapping[str, Any], fitting: Range, symmetric: bool
) -> Quant:
    """Raises BadRow."""
    least, most = usable_range(info.dtype)
    low, high = fitting
    if symmetric or TABLE[info.dtype_name].bits > 8:
        scale, zero_point = max(-low, high) / most, 0
    else:
        scale = (high - low) / (most - least)
        zero_point = least + round(-low / scale) if scale else 0
    scale = min(max(scale, 1e-30), 1e30)
    # A scale that is written alone means symmetric quantisation.
    zero_point = written.get("zero_point", 0 if "scale" in written else zero_point)
    _require_zero_point(name, info, zero_point)
    if "axis" not in written:
        return Quant(float(np.float32(written.get("scale", scale))), zero_point)
    if not -info.ndim <= written["axis"] < info.ndim:
        raise BadRow(f"{name} has rank {info.ndim}, so its quant has no axis {written['axis']}")
    axis = written["axis"] % info.ndim
    channels = info.shape[axis]
    # Neighbours differ, and so do channels that lie a whole number of vectors apart.
    scales = written.get("scale", scale * 2 ** (np.arange(channels) * 0.618 % 1 - 0.5))
    for given in (scales, zero_point):
        if np.ndim(given) and len(given) != channels:
            raise BadRow(f"{name}'s quant has {len(given)} numbers for {channels} channels")
    return Quant(
        np.full(channels, scales, np.float32), np.full(channels, zero_point, np.int32), axis
    )


def quant_of_bias(name: str, bias: TensorInfo, factors: list[Quant]) -> Quant:
    """It is added to a sum of products of integers, and so has their scale."""
    first, second = (np.float32(factor.scale) for factor in factors)
    if all(factor.axis is None for factor in factors):
        return Quant(float(first * second), 0)
    if any(scale.ndim and scale.shape != bias.shape[-1:] for scale in (first, second)):
        raise BadRow(f"the channels of its factors are not those of {name}; give {name}.quant")
    return Quant(first * second, np.zeros(bias.shape[-1], np.int32), bias.ndim - 1)


def _require_zero_point(name: str, info: TensorInfo, zero_point: Any) -> None:
    least, most = integer_range(info.dtype)
    for value in zero_point if isinstance(zero_point, list) else [zero_point]:
        if not least <= value <= most:
            raise BadRow(f"{name} is {info.dtype_name}, which cannot hold the zero point {value}")
