"""Kernels that misread or miswrite quantised and packed tensors."""

from collections.abc import Callable, Iterator

import numpy as np

from valfw.audit.call import Call
from valfw.audit.fault import Fault
from valfw.audit.remedies import FILLS, Stock, precise
from valfw.names import PACKED, QUANTISED
from valfw.tensors.dtypes import BY_NAME, Array, integer_range
from valfw.tensors.integers import saturated
from valfw.tensors.quant import in_steps

_NO_EFFECT = "no result depends on it"


def faults(stock: Stock) -> Iterator[Fault]:
    """Only those that the dtypes of the suite's rows leave room for."""
    for dtype in (dtype for dtype in QUANTISED if dtype in stock.by_dtype):
        kinds = {"truncates": _truncates, "zero point dropped": _drops_zero_points}
        if dtype == "qu8":
            kinds["read as signed"] = _reads_signed
        else:
            kinds["least integer never written"] = _clamps_early
        for name, does in kinds.items():
            yield Fault(f"{name}, {dtype}", _leads(dtype), does, precise(dtype), _NO_EFFECT)
    dtypes = {dtype for row in stock.rows for dtype in stock.space.bind(row).known_dtypes.values()}
    if dtypes.intersection(PACKED):
        yield Fault("nibbles swapped", lambda call: call.packed, _swaps_nibbles, FILLS, _NO_EFFECT)


def _leads(dtype: str) -> Callable[[Call], bool]:
    return lambda call: call.signature.lead in call.quant and call.lead.dtype == BY_NAME[dtype]


def _requantise(call: Call, rounding: Callable[[Array], Array]) -> None:
    """Write the right results, with another `rounding` of their unrounded steps."""
    exact = call.operator.evaluate(call.named(), call.attributes)
    results = call.stored(exact)
    for i, name in enumerate(call.output_names):
        if quant := call.quant.get(name):
            steps = np.nan_to_num(in_steps(call.physical(name, exact[name]), quant))
            results[i] = saturated(rounding(steps), results[i].dtype)
    call.write(results)


def _truncates(call: Call) -> None:
    _requantise(call, np.floor)


def _clamps_early(call: Call) -> None:
    least = integer_range(call.lead.dtype)[0]
    _requantise(call, lambda steps: np.maximum(steps, least + 1))


def _drops_zero_points(call: Call) -> None:
    call.quant = {name: q._replace(zero_point=0 * q.zero_point) for name, q in call.quant.items()}
    call.write()


def _reads_signed(call: Call) -> None:
    seen = [array.view(np.int8) if array.dtype == np.uint8 else array for array in call.inputs]
    call.write(call.answer(call.values(seen)))


def _swaps_nibbles(call: Call) -> None:
    def swapped(names: list[str], arrays: list[Array]) -> list[Array]:
        pairs = zip(names, arrays, strict=True)
        return [a << 4 | a >> 4 if name in call.packed else a for name, a in pairs]

    results = call.answer(call.values(swapped(call.input_names, call.inputs)))
    call.write(swapped(call.output_names, results))
