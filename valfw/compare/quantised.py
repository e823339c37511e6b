"""The results that pass for a quantised output: the reference's, in steps of its scale."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from valfw.bounds.ranges import Range
from valfw.compare.expected import Expected, ExpectedIntegers
from valfw.model.failure import Likeness
from valfw.model.tolerance import Allowance
from valfw.tensors.dtypes import BY_NAME, Array, DType, format_of, integer_range
from valfw.tensors.info import TensorInfo
from valfw.tensors.quant import Quant, in_steps, usable_range, zero_points

# What float32 loses, relative to the integers, in dequantising and in quantising again.
_CONVERSIONS = 8 * format_of(BY_NAME["f32"]).eps
_MOST_FROM_INPUTS = 1 / 8
# Rounding before a shift adds up to a quarter of a step. A multiplier of 11 bits adds the rest.
_ROUNDING_TWICE, _FIXED_POINT = 1 / 4, 3 / 8
# Truncation errs by half a step on average, and rounding twice by a quarter at the most.
_LARGEST_MEAN_ERROR, _FEWEST_FOR_A_MEAN = 3 / 8, 64
_FEWEST_FOR_A_PATTERN = 8


def margin(output: Quant, inputs: Iterable[TensorInfo], fixed_point: bool) -> float:
    """How far from a tie, in steps, a result may still be rounded either way.

    A kernel may fold the inputs' zero points into one constant, and cancel it later.
    """
    reach = sum(
        usable_range(info.dtype)[1] * float(np.max(info.quant.scale, initial=0))
        for info in inputs
        if info.quant and info.dtype_name != "qi32"
    )
    finest = float(np.min(output.scale, initial=np.inf))
    return min(_CONVERSIONS * reach / finest, _MOST_FROM_INPUTS) + _FIXED_POINT * fixed_point


def expected_steps(
    real: Expected, dtype: DType, quant: Quant, margin: float, allowance: Allowance | None
) -> ExpectedIntegers:
    """`real` is what a kernel in float32 would be held to."""
    shape, values = real.values.shape, in_steps(real.values, quant)

    @cache
    def every_range() -> Range:
        ends = (real.values, real.values)
        if real.range:
            ends = real.range(np.arange(values.size))
        low, high = (in_steps(end.reshape(shape), quant) for end in ends)
        size = np.abs(np.nan_to_num(values, posinf=0, neginf=0)) + abs(zero_points(shape, quant))
        slack = margin + _CONVERSIONS * size
        return np.reshape(low - slack, -1), np.reshape(high + slack, -1)

    def around(index: Array) -> Range:
        low, high = every_range()
        return low[index], high[index]

    return ExpectedIntegers(
        values, dtype, around, True, allowance=allowance, unspecified=real.unspecified
    )


def biased(got: Array, expected: Expected, quant: Quant) -> Array | None:
    """The misrounded elements, if the errors lean one way. One step of tolerance would hide it."""
    index = np.flatnonzero(_telling(expected))
    values, first = np.unique(expected.values.reshape(-1)[index], return_index=True)
    index = index[first]  # equal values round alike, so each counts once
    errors = got.reshape(-1)[index] - values
    if index.size < _FEWEST_FOR_A_MEAN or np.abs(errors).max() <= 0.51 + _ROUNDING_TWICE:
        return None
    outwards = np.sign(values - zero_points(got.shape, quant).reshape(-1)[index])
    if max(abs(errors.mean()), abs((errors * outwards).mean())) <= _LARGEST_MEAN_ERROR:
        return None
    misrounded: Array = _telling(expected) & (np.abs(got - expected.values) > 0.5).reshape(-1)
    return misrounded


def _telling(expected: Expected) -> Array:
    """Where a result neither saturates nor is left open."""
    values, (least, most) = expected.values.reshape(-1), integer_range(expected.dtype)
    telling: Array = (values > least) & (values < most)
    if expected.unspecified:
        telling &= ~expected.unspecified(np.arange(values.size))
    return telling


def likeness(got: Array, expected: Expected, wrong: Array, quant: Quant) -> Likeness | None:
    """The slips that are particular to quantised kernels. Every array has the output's shape."""
    least, most = integer_range(expected.dtype)
    bad, good = got[wrong].astype(np.float64), expected.values[wrong]
    zero_point = zero_points(got.shape, quant)[wrong]
    if least < 0 and (bad == least + 1).all() and (good < least + 1).all():
        return Likeness("clamped", amount=least + 1)
    if np.unique(good).size < _FEWEST_FOR_A_PATTERN:
        return None
    # Down, towards 0, or towards the zero point. A whole number may come out just short of itself.
    for outwards in (1, np.sign(good), np.sign(good - zero_point)):
        lost = (good - bad) * outwards
        if ((lost > 0) & (lost < 1.001)).all():
            return Likeness("truncated")
    if zero_point.all() and (np.abs(bad - np.clip(good - zero_point, least, most)) < 1).all():
        return Likeness("without zero point")
    if ((good < least) | (good > most)).all() and np.unique(bad).size > 2:
        return Likeness("wrapped")
    return None
