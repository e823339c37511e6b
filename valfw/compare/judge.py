"""Compares a result with what is expected, in blocks, cheapest test first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from valfw.compare.expected import Expected
from valfw.model.case import Weakness
from valfw.tensors.dtypes import Array, bits, format_of, is_float

BLOCK = 1 << 14  # the scratch arrays stay in the processor's cache
LARGE = 4 * BLOCK
_SAMPLED = 256


class Verdict(NamedTuple):
    # A flat mask of the wrong elements, if there are any.
    wrong: Array | None
    # The largest share of its allowed error that a right element used. None if not worked out.
    used: float | None


def judge(got: Array, expected: Expected, measure: bool = True) -> Verdict:
    """`got` has the expected shape and dtype. Call it with NumPy's warnings off.

    Unless it is to `measure` the share of the allowed error, small errors need no bound.
    """
    if got.size > BLOCK:
        return _judge(got, expected, screened=got.size > LARGE or not measure)
    # The memory forms of a row, and often its backends, give the very same result.
    data = got.tobytes()
    if data not in expected.memo:
        verdict = _judge(got, expected, screened=not measure)
        if verdict.wrong is not None or not measure:
            return verdict
        expected.memo[data] = verdict.used
    return Verdict(None, expected.memo[data])


def _judge(got: Array, expected: Expected, screened: bool) -> Verdict:
    got, values = got.reshape(-1), expected.values.reshape(-1)
    screen = _Screen(expected, min(got.size, BLOCK) if screened else 0)
    wrong, used = None, 0.0
    for start in range(0, got.size, BLOCK):
        block = got[start : start + BLOCK]
        index = screen.unsettled(block, values[start : start + BLOCK], start)
        if not index.size:
            continue
        passes, share = expected.passes(block[index], index + start)
        used = max(used, share)
        if not passes.all():
            wrong = np.zeros(got.size, bool) if wrong is None else wrong
            wrong[index[~passes] + start] = True
    if wrong is not None and expected.allowance and expected.allowance.mismatch:
        finite = np.isfinite(got[wrong]).all() and np.isfinite(values[wrong]).all()
        if finite and wrong.sum() <= expected.allowance.mismatch * got.size:
            wrong = None
    if screen.worst is None:
        return Verdict(wrong, used)
    if expected.range and (expected.range_is_dear or got.size <= LARGE):
        return Verdict(wrong, None)
    index = np.array([screen.worst])
    return Verdict(wrong, max(used, expected.passes(got[index], index)[1]))


def weakness(expected: Expected) -> Weakness | None:
    """Why passing would prove little, if it would."""
    size = expected.values.size
    if not size:
        return None
    for index in _ever_more(expected.values):
        low, high = expected.limits(index)
        specified = ~expected.open(low, high)
        low, high = low[specified], high[specified]
        found: Weakness | None = None
        if 2 * low.size < index.size:
            found = "unspecified"
        elif size == 1:  # some constant is right, so ask for the one that a broken kernel gives
            found = "constant" if low[0] <= 0 <= high[0] else None
        elif np.isnan(low).all() or low.max() <= high.min():
            found = "constant"
        elif expected.allowance and (mismatch := expected.allowance.mismatch):
            zeros_fail = ~((low <= 0) & (high >= 0))
            found = "constant" if zeros_fail.sum() <= mismatch * index.size else None
        if not found or index.size == size:
            break
    return found


def _ever_more(values: Array) -> Iterator[Array]:
    """Flat indices. Nearly always a few elements already exclude each other."""
    sample = np.arange(0, values.size, max(1, values.size // _SAMPLED) | 1)
    yield sample
    if values.size > LARGE:  # the sample of a steep softmax is all zeros
        yield np.union1d(sample, [values.argmin(), values.argmax()])
    yield np.arange(values.size)


class _Screen:
    """The tests that need no bound: the correctly rounded result, or a small relative error."""

    _NONE = np.empty(0, np.intp)

    def __init__(self, expected: Expected, size: int) -> None:
        """`size` is that of a block, or 0 if only the correctly rounded result is to pass."""
        self._expected = expected
        # The flat index of the largest error that was let through as small.
        self.worst: int | None = None
        self._largest = 0.0
        self._relative = self._absolute = 0.0
        if size and is_float(expected.dtype):
            half_step = format_of(expected.dtype).eps / 2
            self._relative = expected.least_ulp * half_step
            if extra := expected.allowance:
                self._relative += extra.rel + extra.ulp * half_step
                self._absolute = extra.abs
            self._error, self._scale = np.empty(size), np.empty(size)

    def unsettled(self, got: Array, right: Array, start: int) -> Array:
        if not (self._relative or self._absolute):
            return self._misrounded(got, right)
        share = self._error[: got.size]
        share[...] = got
        share -= right
        if self._absolute:
            scale = np.abs(right, out=self._scale[: got.size])
            scale *= self._relative
            scale += self._absolute
            share /= scale
            limit = 1.0
        else:
            share /= right
            limit = self._relative
        np.abs(share, out=share)
        place = int(share.argmax())  # that of a NaN, if there is one
        index = self._NONE
        if not share[place] < limit:
            index = np.flatnonzero(~(share < limit))
            share[index] = 0
            place = int(share.argmax())
            index = index[self._misrounded(got[index], right[index])]
        if share[place] > self._largest:
            self._largest, self.worst = float(share[place]), start + place
        if within := self._expected.within:
            outside = (got < within[0]) | (got > within[1])
            if outside.any():
                return np.union1d(index, np.flatnonzero(outside))
        return index

    def _misrounded(self, got: Array, right: Array) -> Array:
        return np.flatnonzero(bits(got) != bits(self._expected.rounded(right)))
