"""The results that pass for an output of fp8 or fp4."""

import numpy as np

from valfw.bounds.ranges import Range
from valfw.compare.expected import Expected
from valfw.tensors.dtypes import Array, facts_of, format_of, round_to, saturate_to


class ExpectedSmallFloats(Expected):
    """A result that is too large may saturate, as GPUs do, or overflow, as ml_dtypes does."""

    def rounded(self, values: Array) -> Array:
        return saturate_to(values, self.dtype)

    def limits(self, index: Array) -> Range:
        low, high = super().limits(index)
        facts, value = facts_of(self.dtype), self.values.reshape(-1)[index]
        lacking = np.zeros(value.shape, bool)
        if not facts.nan:
            lacking |= np.isnan(value)
        if not facts.signed:
            lacking |= value <= 0
        return np.where(lacking, -np.inf, low), np.where(lacking, np.inf, high)

    def open(self, low: Array, high: Array) -> Array:
        form = format_of(self.dtype)
        least = -form.max if facts_of(self.dtype).signed else form.subnormal
        anything: Array = (low <= least) & (high >= form.max)
        return anything

    def passes(self, got: Array, index: Array) -> tuple[Array, float]:
        passes, share = super().passes(got, index)
        if passes.all():
            return passes, share
        value, got = self.values.reshape(-1)[index].astype(np.float64), got.astype(np.float64)
        for end in self.range(index) if self.range else [value]:
            overflown = round_to(end, self.dtype).astype(np.float64)
            passes |= (got == overflown) | (np.isnan(got) & np.isnan(overflown))
        if self.range:  # an operator that only converts says itself what becomes of an infinity
            passes |= np.isinf(value) & (got == np.copysign(format_of(self.dtype).max, value))
        return passes & ~self._wrong_zero(got, value), share

    def _wrong_zero(self, got: Array, value: Array) -> Array:
        wrong: Array = (got == 0) & (np.signbit(got) != np.signbit(value))
        return wrong & (self.signed_zero and not self.range)
