"""The two ways to follow rounding errors through the steps of a reference.

`WorstCase` keeps an interval around each value. `Sampled` keeps one value that a kernel might have.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from valfw.bounds import interval, pointwise, sums
from valfw.bounds.interval import Interval, maybe_rounded, real
from valfw.bounds.notes import note_narrowing, note_sum
from valfw.bounds.precision import Precision
from valfw.bounds.sampling import Sampler
from valfw.tensors.dtypes import Array, DType, format_of, is_float, may_flush, width

Reduce = Callable[[Array], Array]


class Rules(ABC):
    # Every interval is a single point.
    keeps_points = False

    def __init__(self, precision: Precision) -> None:
        self.precision = precision

    @abstractmethod
    def input(self, array: Array, dtype: DType) -> Interval:
        """`array` holds a tensor of `dtype`, with floats widened."""

    @abstractmethod
    def constant(self, value: Any) -> Interval: ...

    @abstractmethod
    def stored(self, x: Interval, dtype: DType) -> Interval:
        """A kernel may have rounded it to `dtype`."""

    def marked(self, x: Interval, dtype: DType, rescaled: bool) -> Interval:
        """The same, for an intermediate value that the reference passes to `maybe_rounded`."""
        return self.stored(x, dtype)

    @abstractmethod
    def apply(self, ufunc: Any, operands: Sequence[Interval], value: Any) -> Interval:
        """`value` is the ufunc's result on the operands' values."""

    @abstractmethod
    def total(self, add_up: Reduce, x: Interval, n: int) -> Interval: ...

    def scan(self, add_up: Reduce, x: Interval, n: int) -> Interval:
        """A running sum."""
        return self.total(add_up, x, n)

    @abstractmethod
    def product(self, multiply_up: Reduce, x: Interval, n: int) -> Interval: ...

    @abstractmethod
    def contraction(
        self, contract: Callable[..., Array], operands: Sequence[Interval], n: int
    ) -> Interval: ...

    def mean(self, quotient: Interval, n: int) -> Interval:
        """`quotient` is a sum of n terms, divided."""
        return quotient

    def converted(self, x: Interval, dtype: DType) -> Interval:
        return interval.converted(x, dtype, self.precision)

    def ordered(self, x: Interval) -> None:  # noqa: B027
        """A result is about to depend on which of these elements is the larger."""


class WorstCase(Rules):
    def input(self, array: Array, dtype: DType) -> Interval:
        x = interval.exactly(array)
        if self.precision.flush_to_zero and may_flush(dtype):
            subnormal = (np.abs(array) < format_of(dtype).normal) & (array != 0)
            if subnormal.any():
                zero = np.where(subnormal, array * 0, array)
                x = Interval(array, np.minimum(array, zero), np.maximum(array, zero))
        return self._held(x) if width(dtype) > 16 else x

    def constant(self, value: Any) -> Interval:
        return self._held(interval.constant(value, self.precision))

    def stored(self, x: Interval, dtype: DType) -> Interval:
        return maybe_rounded(x, dtype)

    def marked(self, x: Interval, dtype: DType, rescaled: bool) -> Interval:
        if rescaled:
            return _noted(x, interval.rounded_at_any_scale(x, self.precision.within(dtype)))
        return _noted(x, maybe_rounded(x, dtype))

    def apply(self, ufunc: Any, operands: Sequence[Interval], value: Any) -> Interval:
        result = pointwise.apply(ufunc, operands, value, self.precision)
        return result if pointwise.name_of(ufunc) in pointwise.EXACT else self._narrowed(result)

    def total(self, add_up: Reduce, x: Interval, n: int) -> Interval:
        note_sum(n)
        return self._narrowed(sums.total(add_up, x, n, self.precision))

    def product(self, multiply_up: Reduce, x: Interval, n: int) -> Interval:
        narrow = self.precision.narrow
        precision = self.precision if narrow is None else self.precision.within(narrow)
        return sums.product(multiply_up, x, n, precision)

    def contraction(
        self, contract: Callable[..., Array], operands: Sequence[Interval], n: int
    ) -> Interval:
        note_sum(n)
        return self._narrowed(sums.contraction(contract, operands, n, self.precision))

    def mean(self, quotient: Interval, n: int) -> Interval:
        # Not exact even on whole numbers: a kernel may keep a running mean, or divide each term.
        value, low, high, *_ = quotient
        lost = n * self.precision.tiny
        return Interval(value, np.where(low == 0, low, low - lost), np.asarray(high + lost))

    def _held(self, x: Interval) -> Interval:
        return x if self.precision.narrow is None else maybe_rounded(x, self.precision.narrow)

    def _narrowed(self, x: Interval) -> Interval:
        """A fast kernel may take its steps in another order, and so round other numbers."""
        narrow = self.precision.narrow
        if narrow is None or not is_float(x.value.dtype):
            return x
        if not self.precision.fast or x.exact or x.whole is not None:
            result = maybe_rounded(x, narrow)
        else:
            _, low, high, *_ = x.floats()
            ends = interval.rounded(x.value, low, high, 0.5, self.precision.within(narrow))
            result = x._replace(low=ends.low, high=ends.high)
        return _noted(x, result)


def _noted(x: Interval, narrowed: Interval) -> Interval:
    """`narrowed`, which is x after a rounding to 16 bits."""
    note_narrowing(not narrowed.tame and _infinite_ends(narrowed) > _infinite_ends(x))
    return narrowed


def _infinite_ends(x: Interval) -> int:
    return int(np.isinf(x.low).sum() + np.isinf(x.high).sum())


class Sampled(Rules):
    keeps_points = True

    def __init__(self, precision: Precision, sampler: Sampler) -> None:
        super().__init__(precision)
        self._sampler = sampler

    def input(self, array: Array, dtype: DType) -> Interval:
        wide = is_float(dtype) and width(dtype) > 16
        return _point(self._sampler.stored(array, self.precision.narrow) if wide else array)

    def constant(self, value: Any) -> Interval:
        array = real(value)
        if array.dtype != np.float64:
            return _point(array)
        narrow = self.precision.narrow
        return _point(
            self._sampler.stored(array, self.precision.dtype if narrow is None else narrow)
        )

    def stored(self, x: Interval, dtype: DType) -> Interval:
        return _point(self._sampler.stored(x.value, dtype)) if is_float(x.value.dtype) else x

    def apply(self, ufunc: Any, operands: Sequence[Interval], value: Any) -> Interval:
        name, value = pointwise.name_of(ufunc), real(value)
        floats = [operand.value for operand in operands if is_float(operand.value.dtype)]
        self._sampler.note(name, floats)
        if not is_float(value.dtype) or name in pointwise.EXACT:
            return _point(value)
        precision = self.precision.within(value.dtype)
        arguments = [self._sampler.operand(name, x.value, precision) for x in operands]
        # Constants may have been rounded since `value` was worked out.
        stale = any(
            a is not x.value or not a.ndim for a, x in zip(arguments, operands, strict=True)
        )
        exact = real(ufunc(*arguments)) if stale else value
        return _point(self._sampler.step(name, exact, precision).astype(value.dtype, copy=False))

    def total(self, add_up: Reduce, x: Interval, n: int) -> Interval:
        return _point(self._sampler.total(add_up, x.value, n, self.precision.within(x.value.dtype)))

    def scan(self, add_up: Reduce, x: Interval, n: int) -> Interval:
        return _point(self._sampler.scan(add_up, x.value, n, self.precision.within(x.value.dtype)))

    def product(self, multiply_up: Reduce, x: Interval, n: int) -> Interval:
        return _point(self._sampler.product(multiply_up(x.value), n, self.precision))

    def contraction(
        self, contract: Callable[..., Array], operands: Sequence[Interval], n: int
    ) -> Interval:
        dtype = np.result_type(*(operand.value.dtype for operand in operands))
        arrays = [operand.floats().value for operand in operands]
        return _point(self._sampler.contraction(contract, arrays, n, self.precision.within(dtype)))

    def converted(self, x: Interval, dtype: DType) -> Interval:
        if is_float(x.value.dtype) and not is_float(dtype):
            self.ordered(x)
        return _point(real(x.value.astype(dtype)))

    def ordered(self, x: Interval) -> None:
        self._sampler.note_jump([x.floats().value])


def _point(value: Any) -> Interval:
    array = np.asarray(value)
    return Interval(array, array, array)
