"""A value, and the range in which a careful kernel's version of it lies."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from valfw.bounds.precision import Precision
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, DType, format_of, is_float, round_to, width

LARGEST = float(np.finfo(np.float64).max)


class Interval(NamedTuple):
    """While nothing has been rounded, `low` and `high` are `value` itself.

    An element that a kernel may or may not make NaN is *open*: there, `low` or `high` is NaN and
    the value is not, or the other way round, or they are -inf and inf. Integers have no NaN, so
    their open elements span the dtype.
    """

    value: Array
    low: Array
    high: Array
    # How many terms were summed, and the sum of their sizes (None: the value's own size).
    # A kernel may start the sum from a term that the reference adds later.
    terms: int | Array = 1
    mass: Array | None = None
    # Set for whole numbers made by sums and products alone: a limit on every partial result.
    # While it fits the working type, the value is exact in any order of evaluation.
    whole: float | None = None

    @property
    def exact(self) -> bool:
        return self.low is self.value and self.high is self.value

    @property
    def tame(self) -> bool:
        """A quick test. If it holds, the ends are finite and nothing is open."""
        return math.isfinite(np.vdot(self.low, self.high))

    def open(self) -> Array:
        missing = np.isnan(self.value)
        unsure: Array = (missing != np.isnan(self.low)) | (missing != np.isnan(self.high))
        unsure |= (self.low == -np.inf) & (self.high == np.inf)
        return unsure

    def radius(self) -> Array:
        """The farther end's distance. It is not finite where anything may come out."""
        distance = np.maximum(self.high - self.value, self.value - self.low)
        if self.tame:
            return np.asarray(distance)
        certain = (self.low == self.high) | np.isnan(self.value)
        return np.where(certain & ~self.open(), 0.0, distance)

    def floats(self) -> "Interval":
        """The same numbers as float64."""
        if self.value.dtype == self.low.dtype == self.high.dtype == np.float64:
            return self
        value = self.value.astype(np.float64)
        if self.exact:
            return self._replace(value=value, low=value, high=value)
        low, high = self.low.astype(np.float64), self.high.astype(np.float64)
        return self._replace(value=value, low=low, high=high)


def real(numbers: Any) -> Array:
    """An array of a dtype that can be tracked."""
    array = np.asarray(numbers)
    if is_float(array.dtype) or array.dtype.kind in "biu":
        return array
    if array.dtype != object:  # which is what `np.frompyfunc` gives
        raise Untracked(f"it computes in {array.dtype}")
    return array.astype(np.float64)


def exactly(value: Array) -> Interval:
    """An input. Most data show at their first element that they are not whole."""
    whole = None
    if value.size and float(value.flat[0]).is_integer() and (np.rint(value) == value).all():
        whole = max(-float(value.min()), float(value.max()))
    return Interval(value, value, value, whole=whole if whole != math.inf else None)


def constant(value: Any, precision: Precision) -> Interval:
    """A number or plain array in a reference, which a kernel holds in its working type."""
    if type(value) in (int, float) and value:  # a cache cannot tell -0.0 from 0.0
        return _number(value, precision)
    array = real(value)
    if array.dtype != np.float64 or precision.double or (array.astype(np.float32) == array).all():
        return exactly(array)
    _, low, high, *_ = rounded(array, array, array, 1, precision)
    held = array.astype(np.float32) == array
    return Interval(array, np.where(held, array, low), np.where(held, array, high))


@lru_cache(maxsize=256, typed=True)
def _number(value: float, precision: Precision) -> Interval:
    return constant(np.asarray(value), precision)


def rounded(value: Array, low: Array, high: Array, ulps: float, precision: Precision) -> Interval:
    """Add one step's error to float64 ends: `ulps` of the working type, underflow and overflow."""
    form = precision.format
    relative = ulps * form.eps
    tiny = max(ulps * form.subnormal, precision.tiny)
    return Interval(
        value, _pushed(low, -relative, -tiny, form.max), _pushed(high, relative, tiny, form.max)
    )


def _pushed(end: Array, relative: float, tiny: float, largest: float) -> Array:
    """One end, moved outwards: up if `tiny` is positive, else down."""
    result = np.abs(end, out=np.empty(end.shape))
    near_zero = result <= 2 * abs(tiny)
    result *= relative
    result += tiny
    result += end
    if np.count_nonzero(near_zero):  # rounding keeps the sign
        crossed = near_zero & (np.signbit(result) != np.signbit(end))
        result[crossed] = np.copysign(0.0, -tiny)
    if not math.sqrt(np.vdot(result, result)) < largest:
        np.copyto(result, end, where=np.isinf(end))
        result[result > largest if tiny > 0 else result < -largest] = tiny * np.inf
    return result


def opened(interval: Interval, where: Array) -> Interval:
    """Leave elements open."""
    if not np.count_nonzero(where):
        return interval
    dtype = interval.value.dtype
    least: Any
    most: Any
    if is_float(dtype):
        least = np.where(np.isnan(interval.value), -np.inf, np.nan)
        most = -least
    else:
        least, most = (False, True) if dtype.kind == "b" else _extremes(dtype)
    low, high = np.where(where, least, interval.low), np.where(where, most, interval.high)
    return interval._replace(low=low, high=high)


def _extremes(dtype: Any) -> Array:
    return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)


def hull(value: Array, candidates: Iterable[Array]) -> tuple[Array, Array]:
    """The least and greatest candidates, open where they disagree with `value` on NaN."""
    wide = np.float64 if is_float(value.dtype) else value.dtype
    low, high = value.astype(wide), value.astype(wide)
    missing = np.isnan(value)
    unsure = np.zeros(value.shape, bool) if np.count_nonzero(missing) else None
    zeros = wide is np.float64 and not value.all()
    for candidate in candidates:
        if zeros:  # minimum and maximum take -0 and 0 for equal
            sign = np.signbit(candidate)
            low_sign, high_sign = np.signbit(low) | sign, np.signbit(high) & sign
        np.minimum(low, candidate, out=low, casting="unsafe")
        np.maximum(high, candidate, out=high, casting="unsafe")
        if zeros:
            np.copysign(low, 0.5 - low_sign, out=low)
            np.copysign(high, 0.5 - high_sign, out=high)
        if unsure is not None:
            unsure |= missing & ~np.isnan(candidate)
    if unsure is not None:
        low[unsure], high[unsure] = -np.inf, np.inf
    return low, high


def as_operand(x: Interval, precision: Precision) -> Interval:
    """In float arithmetic, an integer that is too long for the working type is rounded."""
    floats = x.floats()
    if is_float(x.value.dtype) or width(x.value.dtype) < 32:
        return floats
    longest = 2 / precision.format.eps
    inexact = np.maximum(np.abs(floats.low), np.abs(floats.high)) > longest
    if not inexact.any():
        return floats
    _, low, high, *_ = rounded(floats.value, floats.low, floats.high, 1, precision)
    ends = np.where(inexact, low, floats.low), np.where(inexact, high, floats.high)
    return Interval(floats.value, *ends, whole=fitting(x.whole, precision))


def maybe_rounded(x: Interval, dtype: DType) -> Interval:
    """A kernel may have rounded it to `dtype`, or not. Doing so again adds nothing."""
    if not is_float(x.value.dtype) or width(dtype) == 64:
        return x
    if x.whole is not None and x.whole <= 2 / format_of(dtype).eps:
        return x
    value = x.floats().value
    low, high = (value, value) if x.whole is not None else x.floats()[1:3]
    below = round_to(low, dtype).astype(np.float64)
    if x.exact and np.array_equal(below, value, equal_nan=True):
        return x
    above = below if high is low else round_to(high, dtype).astype(np.float64)
    low, high = np.asarray(np.minimum(low, below)), np.asarray(np.maximum(high, above))
    return Interval(x.value, low, high, x.terms, x.mass)


def rounded_at_any_scale(x: Interval, precision: Precision) -> Interval:
    """A kernel may have rounded a multiple of it, so each end moves by the most that any does."""
    value, low, high, *_ = x.floats()
    ends = rounded(value, low, high, 0.5, precision)
    # No number moves by more than its own size, so a weight of 0 stays 0.
    step = precision.format.subnormal
    low = np.where(np.abs(low) < step, low - np.abs(low), ends.low)
    high = np.where(np.abs(high) < step, high + np.abs(high), ends.high)
    return Interval(value, low, high)


def converted(x: Interval, dtype: DType, precision: Precision) -> Interval:
    """`astype`, to anything but bool."""
    value = real(x.value.astype(dtype))
    if is_float(dtype) and not is_float(x.value.dtype):
        x = as_operand(x, precision)
    if x.exact or (x.whole is not None and not is_float(dtype)):
        result = Interval(value, value, value, whole=x.whole if dtype == np.float64 else None)
    else:
        result = Interval(value, x.low.astype(dtype), x.high.astype(dtype), x.terms, x.mass)
        result = result._replace(whole=x.whole if dtype == np.float64 else None)
    if dtype == np.float32 and precision.double:  # a float64 kernel need not follow it down
        return Interval(value, *hull(value, [x.low, x.high, result.low, result.high]))
    if is_float(dtype):
        return opened(result, x.open()) if is_float(x.value.dtype) and not x.exact else result
    if is_float(x.value.dtype):  # C leaves NaN and values out of range undefined
        least, most = map(float, _extremes(dtype))
        return opened(result, ~((x.low > least - 1) & (x.high < most + 1)) | np.isnan(x.value))
    return opened(result, (x.low != x.high) & ((result.low != x.low) | (result.high != x.high)))


def fitting(whole: float | None, precision: Precision) -> float | None:
    largest = 2.0**53 if precision.integers else 2 / precision.format.eps
    return whole if whole is not None and whole <= largest else None


def most_terms(x: Interval) -> int:
    return x.terms if isinstance(x.terms, int) else int(x.terms.max(initial=1))
