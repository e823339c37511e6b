"""Kernels that are nearly right. Each dtype has its own, since each has its own tolerance."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from valfw.audit.call import Call
from valfw.audit.fault import Fault
from valfw.audit.remedies import Stock, precise
from valfw.compare.precision import Precision
from valfw.names import DTYPES, FLOATS
from valfw.operators.answer import Answer
from valfw.operators.contract import widened
from valfw.tensors.dtypes import BY_NAME, Array, is_float, name_of

# Significant bits of the next type below the one that a kernel must work in.
_NARROW = {"f16": 11, "bf16": 8, "f32": 11, "f64": 24}
_STEPS = 256


def faults(stock: Stock) -> Iterator[Fault]:
    operator = stock.operator
    for dtype in sorted(stock.by_dtype, key=DTYPES.index):
        when, remedy = _is(dtype), precise(dtype)
        if dtype in FLOATS:
            name, why = f"narrow accumulator, {dtype}", "no sum shows it"
            sumless = operator.exact or operator.elementwise
            yield Fault(name, when, _narrow_sums, remedy, why, ruled_out=sumless)
        if dtype in ("f32", "f64"):
            name, why = f"inputs lose precision, {dtype}", "no result depends on it"
            yield Fault(name, when, _narrow_inputs, remedy, why)
        why = "the operator's check= judges results" if operator.check else "any result passes"
        name = f"just outside auto, {dtype}"
        yield Fault(name, when, _just_outside, remedy, why, ruled_out=bool(operator.check))


def _is(dtype: str) -> Callable[[Call], bool]:
    return lambda call: call.inputs[0].dtype == BY_NAME[dtype]


def _shortened(values: Array, digits: int) -> Array:
    """Fewer significant bits with the same range, so that only precision is at stake."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits))


def _narrow_inputs(call: Call) -> None:
    digits = _NARROW[name_of(call.inputs[0].dtype)]
    values = [_shortened(widened(a), digits) if is_float(a.dtype) else a for a in call.values()]
    call.write(call.answer(values))


def _narrow_sums(call: Call) -> None:
    digits = _NARROW[name_of(call.inputs[0].dtype)]

    def accumulate(count: int, terms: Callable[[slice], Any]) -> Array:
        total, step = np.array(0.0), -(-count // _STEPS)
        for start in range(0, count, step):
            total = _shortened(total + terms(slice(start, start + step)), digits)
        return total

    class Narrow(np.ndarray[Any, Any]):
        """Goes through the unchanged reference, and rounds the partial sums on the way."""

        def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
            arrays = [_unwrapped(argument) for argument in arguments]
            if "out" in options:
                options["out"] = tuple(map(_unwrapped, options["out"]))
            result = getattr(ufunc, method)(*arrays, **options)
            x = np.asarray(arrays[0])
            if isinstance(result, tuple) or np.asarray(result).dtype != np.float64 or not x.size:
                return result
            if ufunc is np.add and method == "reduce" and options.get("where", True) is True:
                rows = _rows(x, options.get("axis", 0))
                total = accumulate(len(rows), lambda part: rows[part].sum(0))
                result = total.reshape(np.shape(result))
            elif ufunc is np.matmul and np.ndim(y := arrays[1]) > 1:
                result = accumulate(x.shape[-1], lambda part: x[..., part] @ y[..., part, :])
            return np.asarray(result).view(Narrow)

    operator = call.operator
    values = [widened(a).view(Narrow) if is_float(a.dtype) else a for a in call.values()]
    try:
        results = operator.call(operator.reference, values, call.attributes)
    except Exception:  # it cannot be planted in this reference, which is not the suite's merit
        call.write()
    else:
        call.write(call.stored([np.asarray(result) for result in results]))


def _unwrapped(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, np.ndarray) else value


def _rows(x: Array, axis: Any) -> Array:
    """A matrix whose columns are the sums' terms."""
    axes = [*range(x.ndim)] if axis is None else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(x, axes, range(len(axes)))
    return moved.reshape(-1, *moved.shape[len(axes) :])


def _just_outside(call: Call) -> None:
    """The largest result that has a bound misses it by one step."""
    answer = Answer(call.operator, call.values(), call.attributes)
    widths = {a.itemsize for a in (*call.inputs, *call.outputs) if is_float(a.dtype)}
    results = call.answer()
    for i, (name, result) in enumerate(zip(call.operator.signature.outputs, results, strict=True)):
        dtype = result.dtype
        expected = answer.expected(i, dtype, "auto", Precision(double=widths == {8}))
        _, high = expected.limits(np.arange(result.size))
        if is_float(dtype):
            beyond = high.astype(dtype)
            above = np.nextafter(beyond, np.array(np.inf, dtype))
            beyond = np.where(beyond.astype(high.dtype) > high, beyond, above)
            usable = np.isfinite(beyond)
        else:
            beyond, usable = (high + 1).astype(dtype), high < np.iinfo(dtype).max
        if usable.any():
            worst = np.where(usable, np.abs(high), -1).argmax()
            logical = call.logical(name, result)
            logical[np.unravel_index(worst, logical.shape)] = beyond[worst]
    call.write(results)
