"""Kernels that are nearly right. Each dtype has its own, since each has its own tolerance."""

from collections.abc import Callable, Iterator

import numpy as np

from valfw.audit.call import Call
from valfw.audit.fault import Fault
from valfw.audit.narrow import shortened, with_narrow_sums
from valfw.audit.remedies import Stock, precise
from valfw.bounds.precision import Precision
from valfw.compare.reference_result import ReferenceResult
from valfw.harness.data import data_for, describe
from valfw.names import DTYPES, FLOATS, QUANTISED
from valfw.tensors.dtypes import (
    BY_NAME,
    format_of,
    integer_range,
    is_float,
    is_small_float,
    name_of,
    saturate_to,
    widened,
)

# Significant bits of the next type below the one that a kernel must work in.
_NARROW = {"f16": 11, "bf16": 8, "f32": 11, "f64": 24}


def faults(stock: Stock) -> Iterator[Fault]:
    operator = stock.operator
    for dtype in sorted(stock.by_dtype.keys() - QUANTISED, key=DTYPES.index):
        when, remedy = _is(dtype), precise(dtype)
        if dtype in FLOATS:
            name, sumless = f"narrow accumulator, {dtype}", not _has_sums(stock, dtype)
            why = "the reference has no sum, mean or @" if sumless else "no sum shows it"
            yield Fault(name, when, _narrow_sums, remedy, why, ruled_out=sumless)
        if dtype in ("f32", "f64"):
            name, why = f"inputs lose precision, {dtype}", "no result depends on it"
            yield Fault(name, when, _narrow_inputs, remedy, why)
        why = "the operator's check= judges results" if operator.check else "any result passes"
        name = f"just outside auto, {dtype}"
        yield Fault(name, when, _just_outside, remedy, why, ruled_out=bool(operator.check))


def _is(dtype: str) -> Callable[[Call], bool]:
    return lambda call: not call.quant and call.dtype(call.signature.lead) == BY_NAME[dtype]


def _narrow_inputs(call: Call) -> None:
    digits = _NARROW[name_of(call.lead.dtype)]
    values = [shortened(widened(a), digits) if is_float(a.dtype) else a for a in call.values()]
    call.write(call.answer(values))


def _narrow_sums(call: Call) -> None:
    digits = _NARROW[name_of(call.lead.dtype)]
    results = with_narrow_sums(call.operator, call.named(), call.attributes, digits)
    call.write(call.stored(results) if results else ())


def _has_sums(stock: Stock, dtype: str) -> bool:
    description = describe(stock.operator, stock.by_dtype[dtype])
    inputs = data_for(description, seed=0).first.inputs
    return bool(with_narrow_sums(stock.operator, inputs, description.attributes, _NARROW[dtype]))


def _just_outside(call: Call) -> None:
    """The largest result that has a bound misses it by one step."""
    reference = ReferenceResult(call.operator, call.named(), call.attributes)
    precision = Precision.of([call.dtype(name) for name in call.tensors])
    right = call.operator.evaluate(call.named(), call.attributes)
    results = {name: np.array(call.rounded(name, right[name])) for name in call.output_names}
    for name, result in results.items():
        dtype = np.dtype(np.uint8) if result.dtype == np.bool_ else result.dtype
        _, high = reference.expected(name, dtype, "auto", precision).limits(np.arange(result.size))
        if is_float(dtype):
            beyond = saturate_to(high, dtype) if is_small_float(dtype) else high.astype(dtype)
            above = np.nextafter(beyond, np.array(format_of(dtype).max, dtype))
            beyond = np.where(beyond.astype(high.dtype) > high, beyond, above)
            usable = np.isfinite(beyond) & (beyond.astype(high.dtype) > high)
        else:
            beyond, usable = (high + 1).astype(dtype), high < integer_range(dtype)[1]
        if usable.any():
            worst = np.where(usable, np.abs(high.astype(np.float64)), -1).argmax()
            result[np.unravel_index(worst, result.shape)] = beyond[worst]
    call.write(call.stored(results))
