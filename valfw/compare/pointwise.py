"""Error through a ufunc: evaluate it at the ends of its operands' ranges, then round."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from valfw.compare.interval import LARGEST, Interval, fitting, hull, opened, rounded
from valfw.compare.precision import Precision
from valfw.tensors.dtypes import Array, format_of, is_float

# These round nothing.
_SELECTING = {"negative", "positive", "absolute", "fabs", "maximum", "minimum", "fmax", "fmin"}
_EXACT = _SELECTING | {"floor", "ceil", "rint", "trunc", "sign", "copysign", "heaviside"}
# Monotonic on each side of zero, so the ends and zero span the range.
_TURNING = {"absolute", "fabs", "square", "cosh", "hypot", "power", "float_power"}
_MONOTONIC = _EXACT | _TURNING | {"add", "subtract", "multiply", "divide", "reciprocal", "sqrt"}
_MONOTONIC |= {"exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "tanh", "erf", "erfc"}
# Their reference can overflow float64 itself, where a kernel written another way does not.
_GROWING = {"exp", "exp2", "expm1", "sinh", "cosh", "multiply", "square", "add", "subtract"}


def apply(ufunc: Any, operands: Sequence[Interval], value: Any, precision: Precision) -> Interval:
    """`value` is the ufunc's result on the operands' values."""
    name = ufunc.__name__.split()[0]  # frompyfunc appends " (vectorized)"
    value = _numeric(value)
    if name in ("add", "subtract", "multiply", "divide") and is_float(value.dtype):
        if _is_constant(operands[1], 1 if name in ("multiply", "divide") else 0):
            if operands[0].exact:
                return Interval(value, value, value, whole=operands[0].whole)
        elif name == "multiply" and _is_constant(operands[0], 1) and operands[1].exact:
            return Interval(value, value, value, whole=operands[1].whole)
    if (name == "multiply" and operands[0] is operands[1]) or (
        name == "power" and _is_constant(operands[1], 2)
    ):
        ufunc, name, operands = np.square, "square", operands[:1]

    low, high = _range(ufunc, name, operands, value)
    whole = fitting(_whole(name, operands), precision)
    if name in _EXACT or not is_float(value.dtype):
        return Interval(value, low, high, whole=whole)

    ulps = 0.0 if _scales_exactly(name, operands) else precision.ulps(name)
    if value.dtype != np.float64:  # the reference itself chose a narrower type
        ulps *= max(1, format_of(value.dtype).eps / precision.format.eps)
        low, high = low.astype(np.float64), high.astype(np.float64)
    terms = 1
    if name in ("add", "subtract"):
        terms = operands[0].terms + operands[1].terms
        if terms > 2:
            low, high = _any_order(operands[0], operands[1], low, high, precision)
    elif name in ("divide", "reciprocal"):
        low, high = _quotient(operands[-1], low, high, precision)
    result = rounded(value, low, high, ulps, precision)._replace(terms=terms, whole=whole)
    if name in _GROWING and (overflowed := np.isinf(value)).any():
        for operand in operands:
            overflowed = overflowed & np.isfinite(operand.value)
        result.low[overflowed & (result.low == np.inf)] = LARGEST
        result.high[overflowed & (result.high == -np.inf)] = -LARGEST
    return result


def _range(
    ufunc: Any, name: str, operands: Sequence[Interval], value: Array
) -> tuple[Array, Array]:
    if all(operand.exact for operand in operands):
        return value, value
    if name == "add":
        corners = [[o.low for o in operands], [o.high for o in operands]]
    else:
        corners = [[*c] for c in itertools.product(*(_ends(name, o) for o in operands))]
    low, high = hull(value, [_numeric(ufunc(*corner)) for corner in corners])
    result = Interval(value, low, high)
    if name in ("equal", "not_equal"):
        a, b = operands
        unsure = (a.low <= b.high) & (b.low <= a.high) & ((a.low < a.high) | (b.low < b.high))
        result = Interval(value, low & ~unsure, high | unsure)
    if not is_float(value.dtype):
        if value.dtype == bool:  # a comparison with what may be anything may go either way
            for unsure in (o.open() for o in operands if not o.exact):
                result = Interval(value, result.low & ~unsure, result.high | unsure)
    elif name in ("divide", "reciprocal"):
        result = opened(result, (operands[-1].low < 0) & (operands[-1].high > 0))
    elif name not in _MONOTONIC:
        # It may turn, or jump, between the ends.
        reach = result.radius()
        result = Interval(value, value - reach, value + reach)
        wide = np.zeros(value.shape, bool)
        for operand in operands:
            wide |= ~(operand.radius() < 0.5) if is_float(operand.value.dtype) else False
        result = opened(result, wide | ~np.isfinite(reach))
    return np.asarray(result.low), np.asarray(result.high)


def _ends(name: str, operand: Interval) -> list[Array]:
    if operand.exact:
        return [operand.value]
    ends = [operand.low, operand.high]
    if name in _TURNING:
        ends.append(np.clip(0, operand.low, operand.high))
    return ends


def _any_order(
    a: Interval, b: Interval, low: Array, high: Array, precision: Precision
) -> tuple[Array, Array]:
    """A kernel may start a sum from the term that the reference adds last, such as a bias."""
    size = np.abs(a.value) * b.terms + np.abs(b.value) * a.terms
    extra = np.where(np.isfinite(size), size * precision.format.eps, 0.0)
    return low - extra, high + extra


def _quotient(
    divisor: Interval, low: Array, high: Array, precision: Precision
) -> tuple[Array, Array]:
    """The reciprocal of a huge divisor is subnormal, and hardware division makes it 0."""
    huge = np.maximum(np.abs(divisor.low), np.abs(divisor.high)) * precision.format.normal > 1
    if not huge.any():
        return low, high
    return np.where(huge & (low > 0), 0.0, low), np.where(huge & (high < 0), -0.0, high)


def _whole(name: str, operands: Sequence[Interval]) -> float | None:
    limits = [operand.whole for operand in operands if operand.whole is not None]
    if len(limits) < len(operands):
        return None
    if name in ("add", "subtract"):
        return sum(limits)
    if name in ("multiply", "square"):
        return limits[0] * limits[-1]
    return max(limits) if name in _SELECTING else None


def _is_constant(operand: Interval, number: float) -> bool:
    return operand.exact and operand.value.ndim == 0 and bool(operand.value == number)


def _scales_exactly(name: str, operands: Sequence[Interval]) -> bool:
    """Multiplying or dividing by a power of two rounds nothing."""
    factors = {"multiply": operands, "divide": operands[1:]}.get(name, ())
    return any(
        o.exact and o.value.ndim == 0 and abs(math.frexp(o.value)[0]) == 0.5 for o in factors
    )


def _numeric(result: Any) -> Array:
    array = np.asarray(result)
    return array.astype(np.float64) if array.dtype == object else array
