"""The results that pass for one output."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from valfw.bounds.ranges import Range
from valfw.model.tolerance import Allowance
from valfw.tensors.dtypes import Array, DType, format_of, integer_range, is_float, round_to, ulp
from valfw.tensors.integers import distance, saturated, widened_by


@dataclass(frozen=True, eq=False)
class Expected:
    """For floats. Its functions take flat indices."""

    values: Array
    dtype: DType
    # The range of right results before they are rounded. Without it, only `values` is right.
    range: Callable[[Array], Range] | None = None
    # The range of a few elements costs as much as that of all.
    range_is_dear: bool = False
    allowance: Allowance | None = None
    # The ULPs that pass whatever the range.
    least_ulp: float = 0.0
    signed_zero: bool = False
    flush_to_zero: bool = False
    unspecified: Callable[[Array], Array] | None = None
    # No result may lie outside it.
    within: tuple[float, float] | None = None
    # What judging has found out, for the other backends and memory forms that expect the same.
    memo: dict[Any, Any] = field(default_factory=dict)

    def rounded(self, values: Array) -> Array:
        return round_to(values, self.dtype)

    def limits(self, index: Array) -> Range:
        """The least and greatest results that pass, as float64."""
        value = self.values.reshape(-1)[index]
        nearest = low = high = self.rounded(value).astype(np.float64)
        if self.range:
            low, high = (self.rounded(end).astype(np.float64) for end in self.range(index))
        if self.allowance or self.least_ulp:
            low, high = self._widened(value.astype(np.float64), nearest, low, high)
        if self.flush_to_zero:
            normal = format_of(self.dtype).normal
            low = np.where((low > 0) & (low < normal), 0.0, low)
            high = np.where((high < 0) & (high > -normal), 0.0, high)
        if self.within:
            least, most = self.rounded(np.array(self.within, np.float64)).astype(np.float64)
            anything = self.open(low, high)
            low = np.where(anything, low, np.maximum(low, least))
            high = np.where(anything, high, np.minimum(high, most))
        if self.unspecified:
            anything = self.unspecified(index)
            low, high = np.where(anything, -np.inf, low), np.where(anything, np.inf, high)
        return low, high

    def open(self, low: Array, high: Array) -> Array:
        """Where these limits let anything pass, NaN too."""
        anything: Array = (low == -np.inf) & (high == np.inf)
        return anything

    def passes(self, got: Array, index: Array) -> tuple[Array, float]:
        """Which of these elements pass, and the largest share of its allowed error that one uses.

        The error is what the last rounding does not explain: a correctly rounded result has none.
        """
        value = self.values.reshape(-1)[index]
        nans = np.isnan(got) & np.isnan(value)
        if nans.all():  # only their payloads differ
            return nans, 0.0
        low, high = self.limits(index)
        got = got.astype(np.float64)
        passes = (got >= low) & (got <= high) | nans
        if self.signed_zero and not got.all():
            # A few ULP of leeway reach across zero, but do not excuse its sign.
            ends = replace(self, least_ulp=0).limits(index) if self.least_ulp else (low, high)
            passes &= (got != 0) | (np.signbit(got) == np.signbit(ends)).any(axis=0)
        if not passes.all():
            passes |= self.open(low, high)
        half_step = ulp(got, self.dtype) / 2
        allowed = np.abs(np.where(got > value, high, low) - value) + half_step
        share = (np.abs(got - value) - half_step) / allowed
        return passes, float(np.fmax.reduce(share, where=passes, initial=0.0))

    def _widened(self, value: Array, nearest: Array, low: Array, high: Array) -> Range:
        finite = np.isfinite(value)
        step = np.where(finite, ulp(value, self.dtype), 0.0)
        if self.least_ulp:
            low = np.fmin(low, np.minimum(value, nearest) - self.least_ulp * step)
            high = np.fmax(high, np.maximum(value, nearest) + self.least_ulp * step)
        if extra := self.allowance:
            steps = extra.ulp * step
            reach = steps + np.where(finite, extra.rel * np.abs(value) + extra.abs, 0.0)
            if self.range:
                low, high = low - reach, high + reach
            else:  # ULPs may count from the rounded answer; `rel` and `abs` get no such floor
                low = np.minimum(low - steps, value - reach)
                high = np.maximum(high + steps, value + reach)
        # A result within its bound of overflowing may be either finite or infinite.
        low = np.where(self.rounded(low) == -np.inf, -np.inf, low)
        return low, np.where(self.rounded(high) == np.inf, np.inf, high)


class ExpectedIntegers(Expected):
    """Its limits have the output's own dtype, since no float tells all 64-bit integers apart."""

    def rounded(self, values: Array) -> Array:
        if is_float(values.dtype):
            return saturated(np.nan_to_num(values, nan=0), self.dtype)
        return values.astype(self.dtype, copy=False)

    def limits(self, index: Array) -> Range:
        value = self.values.reshape(-1)[index]
        low = high = self.rounded(value)
        anything = np.isnan(value)
        if self.range:
            below, above = self.range(index)
            in_doubt = below != above
            low = np.where(in_doubt, saturated(np.nan_to_num(below), self.dtype), low)
            high = np.where(in_doubt, saturated(np.nan_to_num(above), self.dtype), high)
        reach: Array | float = self.least_ulp
        if extra := self.allowance:
            size = np.abs(np.nan_to_num(value.astype(np.float64)))
            reach = reach + extra.ulp + extra.rel * size + extra.abs
        if self.allowance or self.least_ulp:
            low, high = widened_by(low, high, reach)
        if self.within:
            least, most = saturated(np.array(self.within, np.float64), self.dtype)
            low, high = np.maximum(low, least), np.minimum(high, most)
        if self.unspecified:
            anything = anything | self.unspecified(index)
        least, most = self._ends
        return np.where(anything, least, low), np.where(anything, most, high)

    def open(self, low: Array, high: Array) -> Array:
        least, most = self._ends
        anything: Array = (low == least) & (high == most)
        return anything

    def passes(self, got: Array, index: Array) -> tuple[Array, float]:
        low, high = self.limits(index)
        passes = (got >= low) & (got <= high)
        nearest = self.rounded(self.values.reshape(-1)[index])
        allowed = distance(np.where(got > nearest, high, low), nearest) + 0.5
        share = (distance(got, nearest) - 0.5) / allowed
        return passes, float(np.max(share, where=passes & ~self.open(low, high), initial=0.0))

    @property
    def _ends(self) -> Array:
        return np.array(integer_range(self.dtype), self.dtype)
