"""A value, and the range in which a careful kernel's version of it lies."""

from typing import Any, NamedTuple

import numpy as np

from valfw.compare.precision import Precision
from valfw.tensors.dtypes import Array, is_float

LARGEST = float(np.finfo(np.float64).max)


class Interval(NamedTuple):
    """While nothing has been rounded, `low` and `high` are `value` itself.

    An element that a kernel may or may not make NaN is *open*: there, `low` or `high` is NaN and
    the value is not, or the other way round. That state spreads through arithmetic by itself.
    """

    value: Array
    low: Array
    high: Array
    # How many terms were summed. One more term may be added first, and then pays for all of them.
    terms: int = 1
    # Set for whole numbers made by sums and products alone: a limit on every partial result.
    # While it fits the working type, the value is exact in any order of evaluation.
    whole: float | None = None

    @property
    def exact(self) -> bool:
        return self.low is self.value and self.high is self.value

    def open(self) -> Array:
        unsure: Array = np.isnan(self.value) != np.isnan(self.low)
        unsure |= np.isnan(self.value) != np.isnan(self.high)
        return unsure

    def radius(self) -> Array:
        """The farther end's distance. It is not finite where anything may come out."""
        distance = np.maximum(self.high - self.value, self.value - self.low)
        certain = (self.low == self.high) | np.isnan(self.value) & ~self.open()
        return np.where(certain, 0.0, distance)


def exactly(value: Array) -> Interval:
    """An input. Most data show at their first element that they are not whole."""
    whole = None
    if value.size and value.flat[0] % 1 == 0 and (value % 1 == 0).all():
        whole = max(-float(value.min()), float(value.max()))
    return Interval(value, value, value, whole=whole)


def constant(value: Any, precision: Precision) -> Interval:
    """A number or plain array in a reference, which a kernel holds in its working type."""
    array = np.asarray(value)
    if array.dtype != np.float64 or precision.double or (array.astype(np.float32) == array).all():
        return exactly(array)
    return rounded(array, array, array, 1, precision)


def rounded(value: Array, low: Array, high: Array, ulps: float, precision: Precision) -> Interval:
    """Add one step's error: `ulps` of the working type, underflow and overflow."""
    form = precision.format
    relative = ulps * form.eps
    tiny = max(ulps * form.subnormal, precision.tiny)
    down = low * (1 - np.copysign(relative, low)) - tiny
    up = high * (1 + np.copysign(relative, high)) + tiny
    # Rounding keeps the sign.
    down = np.where(np.signbit(low), down, np.maximum(down, 0.0))
    up = np.where(np.signbit(high) & (up >= 0), -0.0, up)
    down[down < -form.max] = -np.inf
    up[up > form.max] = np.inf
    return Interval(value, down, up)


def opened(interval: Interval, where: Array) -> Interval:
    """Leave elements open."""
    if not where.any():
        return interval
    mark = np.where(np.isnan(interval.value), -np.inf, np.nan)
    low, high = np.where(where, mark, interval.low), np.where(where, -mark, interval.high)
    return interval._replace(low=low, high=high)


def hull(value: Array, candidates: list[Array]) -> tuple[Array, Array]:
    """The least and greatest candidates, open where they disagree with `value` on NaN."""
    low = high = value
    for candidate in candidates:
        low, high = np.minimum(low, candidate), np.maximum(high, candidate)
    if is_float(value.dtype) and (missing := np.isnan(value)).any():
        unsure = missing & ~np.logical_and.reduce([np.isnan(c) for c in candidates])
        low, high = np.where(unsure, -np.inf, low), np.where(unsure, np.inf, high)
    return np.asarray(low), np.asarray(high)


def fitting(whole: float | None, precision: Precision) -> float | None:
    return whole if whole is not None and whole <= 2 / precision.format.eps else None
