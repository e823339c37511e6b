"""Error through a ufunc: evaluate it at the ends of its operands' ranges, then round."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from valfw.bounds.interval import (
    LARGEST,
    Interval,
    as_operand,
    fitting,
    hull,
    opened,
    real,
    rounded,
)
from valfw.bounds.precision import EXPONENTIALS, Precision
from valfw.tensors.dtypes import Array, is_float


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These round nothing.
_SELECTING = _names("negative positive conjugate absolute fabs maximum minimum fmax fmin")
EXACT = _SELECTING | _names("floor ceil rint trunc sign copysign heaviside floor_divide")
# Never falling in any operand, so the low ends give the low end.
_RISING = _names("""add maximum minimum floor ceil rint trunc sqrt cbrt exp exp2 expm1 log log2
log10 log1p logaddexp logaddexp2 tanh sinh arctan arcsinh arctanh erf erfinv ndtr ndtri log_ndtr
logit log_expit deg2rad rad2deg radians degrees""")
# Monotonic on each side of zero, so the ends and zero span the range.
_TURNING = _names("absolute fabs square cosh hypot power float_power")
_MONOTONIC = EXACT | _RISING | _TURNING
_MONOTONIC |= _names("subtract multiply divide reciprocal erfc ldexp left_shift right_shift")
# Their reference can overflow float64 itself, where a kernel written another way does not.
_GROWING = _names("exp exp2 expm1 sinh cosh multiply square add subtract")
# Kernels build these, and scipy's functions, from several steps: so the operands count as rounded.
_COMPOSED = _names("logaddexp logaddexp2")
_COMPOSED_ULPS = 4
# The constant log2(e) and the product with it are each rounded, and a power also takes a log.
_EXPONENT_ULPS = 3


def name_of(ufunc: Any) -> str:
    return str(ufunc.__name__.split()[0])  # frompyfunc appends " (vectorized)"


def apply(ufunc: Any, operands: Sequence[Interval], value: Any, precision: Precision) -> Interval:
    """`value` is the ufunc's result on the operands' values."""
    name = name_of(ufunc)
    value = real(value)
    if not is_float(value.dtype):
        return _discrete(ufunc, name, operands, value, precision)
    if name != "ldexp":  # whose exponent must stay an integer
        operands = [o if is_float(o.value.dtype) else as_operand(o, precision) for o in operands]
    if kept := _unchanged(name, operands):
        return Interval(value, value, value, whole=kept.whole)
    if (name == "multiply" and operands[0] is operands[1]) or (
        name == "power" and _is_constant(operands[1], 2)
    ):
        ufunc, name, operands = np.square, "square", operands[:1]
    precision = precision.within(value.dtype)
    if name in _COMPOSED or (name != "erf" and not hasattr(np, name)):
        operands = [_blurred(operand, precision) for operand in operands]

    low, high = _range(ufunc, name, operands, value)
    whole = fitting(_whole(name, operands), precision)
    if name in EXACT:
        return Interval(value, low, high, whole=whole)

    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    terms: int | Array = 1
    mass = None
    if name in ("add", "subtract"):
        low, high, terms, mass = _any_order(operands[0], operands[1], low, high, precision)
    elif name in ("divide", "reciprocal"):
        low, high = _quotient(operands[-1].floats(), low, high, precision)
    ulps = 0.0 if _scales_exactly(name, operands) else precision.ulps(name)
    _, low, high, *_ = rounded(value, low, high, ulps, precision)
    if precision.fast:
        low, high = _approximated(name, low, high, precision)
    if name in _GROWING and np.count_nonzero(overflowed := np.isinf(value)):
        for operand in operands:
            overflowed = overflowed & np.isfinite(operand.value)
        largest = LARGEST if value.dtype == np.float64 else precision.format.max
        low[overflowed & (low == np.inf)] = largest
        high[overflowed & (high == -np.inf)] = -largest
    result = Interval(value, low, high, terms, mass, whole)
    if precision.fast and name in ("subtract", "divide") and 1 in operands[1].value.shape:
        result = opened(result, _weightless(name, operands[0], value))
    if precision.opposed_infinities and name in ("add", "subtract"):
        a, b = (operand.value for operand in operands)
        return opened(result, np.isnan(value) & np.isinf(a) & np.isinf(b))
    return result


def _weightless(name: str, scores: Interval, value: Array) -> Array:
    """Where a softmax's row maximum, or then its row sum, makes NaN of a score with no weight.

    That needs a row that is all -inf, or holds +inf or NaN. Fused kernels leave the weight at 0.
    """
    spoiled: Array = np.isnan(value)
    if not spoiled.any():
        return spoiled
    if name == "subtract":
        return np.asarray(spoiled & (scores.value == -np.inf))
    return np.asarray(spoiled & (scores.open() | (scores.value == 0)))


def _approximated(name: str, low: Array, high: Array, precision: Precision) -> tuple[Array, Array]:
    """The ends of a result, with what a fast function loses beyond its allowance."""

    def moved(end: Array, way: int) -> Array:
        error: Any = precision.absolute_error(name)
        if name in EXPONENTIALS:
            size = np.abs(end)
            error = error + _EXPONENT_ULPS * precision.format.eps * size * np.abs(np.log(size))
        return np.asarray(end + way * np.where(np.isfinite(error), error, 0.0))

    if name not in EXPONENTIALS and not precision.absolute_error(name):
        return low, high
    return moved(low, -1), moved(high, 1)


def _discrete(
    ufunc: Any, name: str, operands: Sequence[Interval], value: Array, precision: Precision
) -> Interval:
    """A result of integers or truth values, in doubt only where an operand is."""
    whole = fitting(_whole(name, operands), precision)
    if all(operand.exact for operand in operands):
        return Interval(value, value, value, whole=whole)
    result = Interval(value, *hull(value, _corners(ufunc, name, operands)), whole=whole)
    doubt = np.zeros(value.shape, bool)
    for operand in operands:
        doubt |= operand.low < operand.high
        if is_float(operand.value.dtype) and not operand.tame:
            result = opened(result, operand.open())
    if name in ("equal", "not_equal"):
        a, b = operands
        return opened(result, doubt & (a.low <= b.high) & (b.low <= a.high))
    if value.dtype.kind == "b":
        return result
    if name not in _MONOTONIC or name.endswith("shift"):
        return opened(result, doubt)
    low, high = hull(
        value.astype(np.float64), _corners(ufunc, name, [o.floats() for o in operands])
    )
    return opened(result, doubt & ((low != result.low) | (high != result.high)))  # it may wrap


def _range(
    ufunc: Any, name: str, operands: Sequence[Interval], value: Array
) -> tuple[Array, Array]:
    inexact = [operand for operand in operands if not operand.exact]
    if not inexact:
        return value, value
    if name != "ldexp":  # whose exponent must stay an integer
        operands = [operand.floats() for operand in operands]
    tame = all(operand.tame for operand in inexact)
    if tame and (name in _RISING or name == "subtract"):
        sides = [(operand.low, operand.high) for operand in operands]
        if name == "subtract":
            sides[1] = sides[1][::-1]
        lows, highs = zip(*sides, strict=True)
        return real(ufunc(*lows)), real(ufunc(*highs))

    result = Interval(value, *hull(value, _corners(ufunc, name, operands)))
    if name in ("divide", "reciprocal", "floor_divide"):
        result = opened(result, _crosses_zero(operands[-1]))
    elif name in ("power", "float_power"):
        base, exponent = operands
        result = opened(result, _crosses_zero(base) & (exponent.low < 0))
        # A negative base takes its sign from the exponent's last bit.
        result = opened(result, (base.low < 0) & (exponent.low < exponent.high) & ~np.isnan(value))
    elif name not in _MONOTONIC:
        # It may turn, or jump, between the ends.
        reach = result.radius()
        unsure = ~np.isfinite(reach)
        for operand in operands:
            unsure = unsure | ~(operand.radius() < 0.5)
        if name == "tan":  # a pole
            unsure = unsure | (np.tan(operands[0].low) > np.tan(operands[0].high))
        result = opened(Interval(value, value - reach, value + reach), unsure)
    if not tame:  # what is open stays so, unless a sure NaN settles it
        unsure, settled = np.zeros(value.shape, bool), np.zeros(value.shape, bool)
        for operand in operands:
            anything = np.False_ if operand.exact else operand.open()
            unsure |= anything
            settled |= np.isnan(operand.value) & ~anything
        result = opened(result, unsure & ~(settled & np.isnan(value)))
    return np.asarray(result.low), np.asarray(result.high)


def _corners(ufunc: Any, name: str, operands: Sequence[Interval]) -> Iterator[Array]:
    def ends(operand: Interval) -> list[Array]:
        if operand.exact:
            return [operand.value]
        if name in _TURNING:
            return [operand.low, operand.high, np.minimum(np.maximum(operand.low, 0), operand.high)]
        return [operand.low, operand.high]

    return (real(ufunc(*corner)) for corner in itertools.product(*map(ends, operands)))


def _crosses_zero(x: Interval) -> Array:
    crosses: Array = (np.signbit(x.low) != np.signbit(x.high)) & (x.low < x.high)
    return crosses


def _blurred(x: Interval, precision: Precision) -> Interval:
    if not is_float(x.value.dtype):
        return x
    _, low, high, *_ = x.floats()
    return rounded(x.value, low, high, _COMPOSED_ULPS, precision)


def _any_order(
    a: Interval, b: Interval, low: Array, high: Array, precision: Precision
) -> tuple[Array, Array, int | Array, Array]:
    """A kernel may start a sum from the term that the reference adds last, such as a bias."""
    a, b = a.floats(), b.floats()
    left, right = (np.abs(x.value) if x.mass is None else x.mass for x in (a, b))
    terms = a.terms + b.terms
    if not isinstance(terms, int):
        terms = np.broadcast_to(terms, low.shape)
    if not isinstance(terms, int) or terms > 2:
        # What has cancelled out of a sum is charged at its worst case, and not doubled.
        size = ((left + np.abs(a.value)) * b.terms + (right + np.abs(b.value)) * a.terms) / 2
        extra = np.where(np.isfinite(size) & (terms > 2), size * precision.format.eps, 0.0)
        low, high = np.asarray(low - extra), np.asarray(high + extra)
    return low, high, terms, np.asarray(left + right)


def _quotient(
    divisor: Interval, low: Array, high: Array, precision: Precision
) -> tuple[Array, Array]:
    """The reciprocal of a huge divisor is subnormal, and hardware division makes it 0."""
    huge = np.maximum(np.abs(divisor.low), np.abs(divisor.high)) * precision.format.normal > 1
    if not np.count_nonzero(huge):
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


def _unchanged(name: str, operands: Sequence[Interval]) -> Interval | None:
    """The exact operand, if the step only adds 0 to it or scales it by 1."""
    if name in ("add", "subtract", "multiply", "divide"):
        a, b = operands
        if a.exact and _is_constant(b, 1 if name in ("multiply", "divide") else 0):
            return a
        if name == "multiply" and b.exact and _is_constant(a, 1):
            return b
    return None


def _is_constant(operand: Interval, number: float) -> bool:
    return operand.exact and operand.value.ndim == 0 and bool(operand.value == number)


def _scales_exactly(name: str, operands: Sequence[Interval]) -> bool:
    """Multiplying or dividing by a power of two rounds nothing."""
    factors = {"multiply": operands, "divide": operands[1:]}.get(name, ())
    return any(
        o.exact and o.value.ndim == 0 and abs(math.frexp(o.value)[0]) == 0.5 for o in factors
    )
