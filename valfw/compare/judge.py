"""Compares a result with what is expected, in blocks, cheapest test first."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from valfw.bounds.ranges import Range
from valfw.model.case import Allowance
from valfw.tensors.dtypes import Array, DType, bits, format_of, is_float, round_to, ulp

BLOCK = 1 << 14  # the scratch arrays stay in the processor's cache


@dataclass(frozen=True)
class Expected:
    """The right answer for one output. Its functions take flat indices."""

    values: Array
    dtype: DType
    # The range of right results before they are rounded. Without it, only `values` is right.
    range: Callable[[Array], Range] | None = None
    # A relative error that `range` is known to allow.
    floor: float = 0.0
    # The floor is near enough to the bound to say how much of that a kernel uses.
    floor_is_near: bool = True
    allowance: Allowance | None = None
    least_ulp: float = 0.0
    signed_zero: bool = False
    flush_to_zero: bool = False
    undefined: Callable[[Array], Array] | None = None

    def rounded(self, values: Array) -> Array:
        if not is_float(self.dtype) and is_float(values.dtype):
            values = np.rint(values)
        return round_to(values, self.dtype)

    def limits(self, index: Array) -> Range:
        """The least and greatest results that pass. From -inf to inf, NaN passes too."""
        # longdouble, because float64 cannot tell large 64-bit integers apart.
        wide: Any = np.float64 if is_float(self.dtype) else np.longdouble
        value = self.values.reshape(-1)[index]
        nearest = low = high = self.rounded(value).astype(wide)
        if self.range and is_float(self.dtype):
            low, high = (self.rounded(end).astype(wide) for end in self.range(index))
        elif self.range:
            low, high = (np.rint(end.astype(wide)) for end in self.range(index))
        if self.allowance or self.least_ulp:
            low, high = self._widened(value.astype(np.float64), nearest, low, high)
        if self.flush_to_zero and is_float(self.dtype):
            normal = format_of(self.dtype).normal
            low = np.where((low > 0) & (low < normal), 0.0, low)
            high = np.where((high < 0) & (high > -normal), 0.0, high)
        if self.undefined:
            anything = self.undefined(index)
            low, high = np.where(anything, -np.inf, low), np.where(anything, np.inf, high)
        return low, high

    def _widened(self, value: Array, nearest: Array, low: Array, high: Array) -> Range:
        finite = np.isfinite(value)
        step = np.where(finite, ulp(value, self.dtype), 0.0)
        if self.least_ulp:
            low = np.fmin(low, np.minimum(value, nearest) - self.least_ulp * step)
            high = np.fmax(high, np.maximum(value, nearest) + self.least_ulp * step)
        if extra := self.allowance:
            steps = extra.ulp * step
            reach = steps + np.where(finite, extra.rel * np.abs(value) + extra.abs, 0.0)
            if self.range or not is_float(self.dtype):
                low, high = low - reach, high + reach
            else:  # ULPs may count from the rounded answer; `rel` and `abs` get no such floor
                low = np.minimum(low - steps, value - reach)
                high = np.maximum(high + steps, value + reach)
        if is_float(self.dtype):  # a result within its bound of overflowing may be either
            low = np.where(self.rounded(low) == -np.inf, -np.inf, low)
            high = np.where(self.rounded(high) == np.inf, np.inf, high)
        return low, high


class Verdict(NamedTuple):
    # A flat mask of the wrong elements, if there are any.
    wrong: Array | None
    # The largest share of its allowed error that a right element used.
    used: float


def judge(got: Array, expected: Expected) -> Verdict:
    """`got` has the expected shape and dtype. Call it with NumPy's warnings off."""
    got, values = got.reshape(-1), expected.values.reshape(-1)
    quick = _Quick(expected, min(BLOCK, got.size))
    wrong, used = None, 0.0
    for start in range(0, got.size, BLOCK):
        block, right = got[start : start + BLOCK], values[start : start + BLOCK]
        index = quick.unsettled(block, right)
        if not index.size:
            continue
        passes, share = _within_limits(block[index], index + start, expected)
        used = max(used, share)
        if not passes.all():
            wrong = np.zeros(got.size, bool) if wrong is None else wrong
            wrong[index[~passes] + start] = True
    if wrong is not None and expected.allowance and expected.allowance.mismatch:
        finite = np.isfinite(got[wrong]).all() and np.isfinite(values[wrong]).all()
        if finite and wrong.sum() <= expected.allowance.mismatch * got.size:
            wrong = None
    near = expected.floor_is_near or not expected.floor
    return Verdict(wrong, max(used, quick.used * near))


def constant_passes(expected: Expected) -> bool:
    """Whether one value would pass at every element, so that the case proves little."""
    values = expected.values.reshape(-1)
    if values.size < 2:
        return False
    # Nearly always the first few elements already exclude each other.
    for stop in (min(64, values.size), values.size):
        low, high = expected.limits(np.arange(stop))
        closed = ~((low == -np.inf) & (high == np.inf))
        low, high = low[closed], high[closed]
        if not (np.isnan(low).all() or low.max() <= high.min()):
            return False
    return True


class _Quick:
    """The tests that need no bound: a small relative error, or the correctly rounded answer."""

    _NONE = np.empty(0, np.intp)

    def __init__(self, expected: Expected, size: int) -> None:
        self.expected = expected
        self.used = 0.0
        self.relative, self.absolute = expected.floor, 0.0
        if (extra := expected.allowance) and is_float(expected.dtype):
            self.relative += extra.rel + extra.ulp * format_of(expected.dtype).eps / 2
            self.absolute = extra.abs
        if self.relative or self.absolute:
            self.error, self.scale = np.empty(size), np.empty(size)

    def unsettled(self, got: Array, right: Array) -> Array:
        if not (self.relative or self.absolute):
            return self._misrounded(got, right)
        share = self.error[: got.size]
        share[...] = got
        share -= right
        if self.absolute:
            scale = np.abs(right, out=self.scale[: got.size])
            scale *= self.relative
            scale += self.absolute
            share /= scale
            limit = 1.0
        else:
            share /= right
            limit = self.relative
        worst = max(share.max(), -share.min())  # NaN if either is
        if worst < limit:
            self.used = max(self.used, float(worst / limit))
            return self._NONE
        index = np.flatnonzero(~(np.abs(share) < limit))
        unsettled: Array = index[self._misrounded(got[index], right[index])]
        return unsettled

    def _misrounded(self, got: Array, right: Array) -> Array:
        return np.flatnonzero(bits(got) != bits(self.expected.rounded(right)))


def _within_limits(got: Array, index: Array, expected: Expected) -> tuple[Array, float]:
    value = expected.values.reshape(-1)[index]
    nans = np.isnan(got) & np.isnan(value)
    if nans.all():  # only their payloads differ
        return nans, 0.0
    low, high = expected.limits(index)
    got = got.astype(low.dtype)
    passes = (got >= low) & (got <= high) | nans
    if expected.signed_zero and not got.all():
        # A few ULP of leeway reach across zero, but do not excuse its sign.
        ends = replace(expected, least_ulp=0).limits(index) if expected.least_ulp else (low, high)
        passes &= (got != 0) | (np.signbit(got) == np.signbit(ends)).any(axis=0)
    if not passes.all():
        passes |= (low == -np.inf) & (high == np.inf)
    nearest = expected.rounded(value).astype(low.dtype)
    share = (got - nearest) / (np.where(got > nearest, high, low) - nearest)
    return passes, float(np.fmax.reduce(share, where=passes, initial=0.0))
