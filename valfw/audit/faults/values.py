"""Kernels that are wrong at some values."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from valfw.audit.call import Call
from valfw.audit.fault import Fault
from valfw.audit.remedies import FILLS, Stock
from valfw.tensors.dtypes import Array, DType, format_of, is_float, widened

# Takes an input as float64, its dtype, and the axes that the operator works along.
_Rule = Callable[[Array, DType, tuple[int, ...]], Any]

_EXP_OVERFLOWS = 89
# Shorter rows are constant, or of one sign, by chance.
_ROW = 8
_NO_EFFECT = "no fill makes it change a result"


def faults(stock: Stock) -> Iterator[Fault]:
    operator = stock.operator
    copy = "the operator does no arithmetic" if operator.exact else ""
    no_rows = "the operator is elementwise" if operator.signature.elementwise else ""
    unsigned = "" if operator.signed_zero else "the sign of zero does not count"

    yield _misread("overflow at large values", _large, np.nan, copy)
    yield _misread("cancellation under a large mean", _large_mean, _mean, copy or no_rows)
    yield _misread("constant row gives NaN", _constant, np.nan, copy or no_rows)
    yield _misread("all-negative row starts from 0", _negative, 0, no_rows)
    yield _misread("NaN dropped", lambda x, *_: np.isnan(x), 0)
    yield _misread("infinity gives NaN", lambda x, *_: np.isinf(x), np.nan)
    yield _misread("-0 read as 0", lambda x, *_: (x == 0) & np.signbit(x), 0, unsigned)
    yield _misread("subnormals flushed", _subnormal, lambda x, *_: x * 0)
    yield Fault("last of a tie wins", _selects, _last_wins, FILLS, "no result depends on it")
    yield Fault("halves round away from 0", _rounds, _away, FILLS, "no result depends on it")
    yield Fault(
        "integer limit wraps",
        lambda call: any(not is_float(a.dtype) for a in (*call.inputs, *call.outputs)),
        _wraps,
        FILLS,
        "no integer reaches its limit",
    )


def _misread(name: str, where: _Rule, instead: _Rule | float, ruled_out: str = "") -> Fault:
    """It computes with other values in some places of its float inputs."""

    def floats(call: Call) -> Iterator[tuple[int, tuple[Array, DType, tuple[int, ...]]]]:
        for i, (tensor, array) in enumerate(call.named().items()):
            if is_float(array.dtype) and array.size and call.signature.specs[tensor].varied:
                domain = call.operator.values[tensor].domain(call.description.binding)
                axes, rank = domain.axes, array.ndim
                along = tuple({axis % rank for axis in axes if -rank <= axis < rank})
                yield i, (widened(array), array.dtype, along)

    def when(call: Call) -> bool:
        return any(np.any(where(*facts)) for _, facts in floats(call))

    def does(call: Call) -> None:
        values = call.values()
        for i, facts in floats(call):
            other = instead(*facts) if callable(instead) else instead
            values[i] = np.where(where(*facts), other, facts[0])
        call.write(call.answer(values))

    return Fault(name, when, does, FILLS, ruled_out or _NO_EFFECT, ruled_out=bool(ruled_out))


def _large(x: Array, *_: object) -> Any:
    return np.isfinite(x) & (np.abs(x) >= _EXP_OVERFLOWS)


def _subnormal(x: Array, dtype: DType, _: object) -> Any:
    return (x != 0) & (np.abs(x) < format_of(dtype).normal)


def _mean(x: Array, _: object, axes: tuple[int, ...]) -> Any:
    return x.mean(axes, keepdims=True)


def _spread(x: Array, axes: tuple[int, ...]) -> Any:
    """NaN for rows that are too short to tell."""
    spread = np.ptp(x, axes, keepdims=True)
    return spread if x.size >= _ROW * spread.size else spread * np.nan


def _large_mean(x: Array, dtype: DType, axes: tuple[int, ...]) -> Any:
    spread = _spread(x, axes)
    return (spread > 0) & (np.abs(_mean(x, dtype, axes)) > 16 * spread)


def _constant(x: Array, _: object, axes: tuple[int, ...]) -> Any:
    return _spread(x, axes) == 0


def _negative(x: Array, _: object, axes: tuple[int, ...]) -> Any:
    """The least value of such a row, so that a 0 in its place becomes the maximum."""
    rows = (_spread(x, axes) >= 0) & (x.max(axes, keepdims=True) < 0)
    return rows & (x == x.min(axes, keepdims=True))


def _selects(call: Call) -> bool:
    """Floats go in and indices may come out."""
    integers = any(not is_float(out.dtype) for out in call.outputs)
    return integers and is_float(call.lead.dtype) and not call.operator.signature.elementwise


def _last_wins(call: Call) -> None:
    def ramped(values: Array) -> Array:
        """A ramp below the precision of the values orders equal ones, and no others."""
        x = widened(values)
        ramp: Array = np.sign(x) * np.linspace(0, 2.0**-28, x.size).reshape(x.shape)
        return x * (1 + ramp) if values.itemsize < 8 else x

    call.write(call.answer(call.with_lead(ramped)))


def _rounds(call: Call) -> bool:
    x, out = call.lead, call.outputs[0]
    narrows = not is_float(out.dtype) or (call.operator.exact and out.itemsize < x.itemsize)
    return narrows and is_float(x.dtype) and x.shape == out.shape


def _away(call: Call) -> None:
    def nudged(values: Array) -> Array:
        x = values.astype(np.float64 if values.itemsize == 8 else np.float32)
        return np.asarray(np.nextafter(x, 2 * x))

    call.write(call.answer(call.with_lead(nudged)))


def _wraps(call: Call) -> None:
    results = call.answer([_wrapped(values) for values in call.values()])
    call.write([_wrapped(result) for result in results])


def _wrapped(array: Array) -> Array:
    if array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        array[array == limits.max] = limits.min
    return array
