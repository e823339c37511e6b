"""The values that an operator's input may hold."""

import math
from dataclasses import dataclass, replace

import numpy as np

from valfw.errors import BadRow
from valfw.tensors.dtypes import (
    Array,
    DType,
    format_of,
    integer_range,
    is_float,
    is_small_float,
    name_of,
    round_to,
    widened,
    width,
)
from valfw.tensors.quant import Quant, usable_range

# Ordinary values of qi32, which are about as large as one product of bytes.
_BIASES = (-8192, 8191)


@dataclass(frozen=True)
class Domain:
    # The range of the plain `uniform` fill, for floats.
    low: float = -2.0
    high: float = 2.0
    # The same for integers, both ends included. None is all that `limits` and the type allow.
    integers: tuple[int, int] | None = None
    # Every value lies in this closed range, so none is NaN.
    limits: tuple[float, float] | None = None
    # The share of the working type's exponent range that magnitudes keep to. The default
    # leaves room for a product of three, so that no formula overflows on the way.
    span: float = 0.3
    # No NaN, infinity or subnormal.
    ordinary: bool = False
    # Where inputs are multiplied together, what a subnormal loses depends on their order.
    subnormals: bool = True
    # The axes along which the operator reduces: structured fills lay their rows along them.
    axes: tuple[int, ...] = (-1,)
    # What the operator rounds to, if anything: a step, or a dtype. `ties` aims between two.
    rounds_to: float | DType | None = None

    def within(self, low: float, high: float) -> "Domain":
        """The part of it that lies in a closed range."""
        if self.limits:
            low, high = max(low, self.limits[0]), min(high, self.limits[1])
        usual = max(self.low, low), min(self.high, high)
        if usual[0] >= usual[1]:  # the usual range lies outside, so move it to the nearer end
            width = self.high - self.low
            start = low if low >= self.high else max(low, high - width)
            usual = start, min(high, start + width)
        return replace(self, low=usual[0], high=usual[1], limits=(low, high))

    def of_integers(self, quant: Quant, dtype: DType) -> "Domain":
        """For a quantised tensor: those that stand for numbers inside it, in every channel."""
        least, most = usable_range(dtype)
        low, high = (
            np.float64(end) / np.float64(quant.scale) + quant.zero_point
            for end in self.limits or (-np.inf, np.inf)
        )
        limits = float(np.max(low, initial=least)), float(np.min(high, initial=most))
        _held(*limits, dtype)
        return Domain(
            limits=limits, integers=_BIASES if width(dtype) == 32 else None, axes=self.axes
        )


def confined(data: Array, domain: Domain) -> Array:
    """The data within the domain's limits. Equal values stay equal, and so rows keep their form."""
    assert domain.limits
    low, high = _held(*domain.limits, data.dtype)
    if not is_float(data.dtype):
        clipped: Array = np.asarray(np.clip(widened(data), low, high)).astype(data.dtype)
        return clipped
    wide = data.astype(np.float64)
    # Such an end is there only to keep out infinities, and is no place to fold values to.
    is_open = max(-low, high) >= format_of(data.dtype).max
    if is_open:
        wide = np.where(np.isinf(wide) & ((wide < low) | (wide > high)), np.nan, wide)
    if not is_open and math.isfinite(high - low) and low < high:
        folded = low + (wide - low) % (high - low)
    else:
        folded = np.where(wide < low, 2 * low - wide, 2 * high - wide)
    folded = np.where(np.isinf(wide), wide, folded)
    folded = np.where(np.isnan(folded), (domain.low + domain.high) / 2, folded)
    inside = (wide >= low) & (wide <= high)
    return np.where(inside, data, round_to(np.clip(folded, low, high), data.dtype))


def _held(low: float, high: float, dtype: DType) -> tuple[float, float]:
    """The least and the greatest value of `dtype` in a range."""
    if is_small_float(dtype):
        every = np.arange(1 << width(dtype), dtype=np.uint8).view(dtype).astype(np.float64)
        inside = every[(every >= low) & (every <= high)]
        least, most = inside.min(initial=np.inf), inside.max(initial=-np.inf)
    elif is_float(dtype):
        ends = round_to(np.array([low, high], np.float64), dtype)
        inward = np.nextafter(ends, np.array([np.inf, -np.inf], dtype))
        least = float(inward[0] if float(ends[0]) < low else ends[0])
        most = float(inward[1] if float(ends[1]) > high else ends[1])
    else:
        lowest, highest = integer_range(dtype)
        least, most = math.ceil(max(low, lowest)), math.floor(min(high, highest))
    if least > most:
        raise BadRow(f"no value of {name_of(dtype)} lies between {low} and {high}")
    return least, most
