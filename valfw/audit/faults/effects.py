"""Kernels whose arithmetic is right, and whose effects are not."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.array_utils import byte_bounds

from valfw.audit.call import Call, memory_at
from valfw.audit.fault import Fault
from valfw.audit.remedies import IN_PLACE, ORDINARY, TAILS, Stock, sized
from valfw.tensors.dtypes import Array, bits

_VECTOR = 8
HINT = "add a row whose results are not empty, and tighten check= or bound= if there is one"


def faults(stock: Stock) -> Iterator[Fault]:
    signature = stock.operator.signature

    def always(name: str, does: Callable[[Call], object], returns: bool = False) -> Fault:
        return Fault(name, _ordinary, does, ORDINARY, hint=HINT, returns=returns)

    yield Fault(
        "stray write after a tail",
        lambda call: call.outputs[0].size and np.atleast_1d(call.outputs[0]).shape[-1] % _VECTOR,
        _store_past_end,
        TAILS,
        "every output is whole vectors",
    )
    yield always("last element unwritten", _skip_last)
    yield always("output read first", _accumulate)
    if set(signature.inputs) - set(signature.mutates):
        yield always("input changed", _change_input)
    why = "no input matches the output"
    yield Fault("output cleared, in place", lambda call: call.in_place, _clear_first, IN_PLACE, why)
    yield always("stale result replayed", _replaying())
    why = "the output has one size"
    yield Fault("stale plan of the first size", _ordinary, _planning(), sized("Sizes", (37,)), why)
    yield always("race changes a last bit", _racing())
    if signature.outputs:
        yield always("wrong dtype", _other_dtype, returns=True)
        yield always("wrong shape", lambda call: [r[None] for r in _unrounded(call)], returns=True)
    for name in signature.results:
        yield always(f"constant {name}", _zeroing(name))


def _ordinary(call: Call) -> bool:
    return all(array.size for array in (*call.inputs, *call.outputs)) and not call.in_place


def _store_past_end(call: Call) -> None:
    call.write()
    # The first call of a case has no protected page, and the case ends there.
    memory_at(byte_bounds(call.outputs[0])[1], 1, call.outputs[0].dtype)[0] = 0


def _skip_last(call: Call) -> None:
    results = call.answer()
    bits(results[0]).flat[-1] = bits(call.outputs[0]).flat[-1]
    call.write(results)


def _accumulate(call: Call) -> None:
    for out, result in zip(call.outputs, call.answer(), strict=True):
        out += result


def _change_input(call: Call) -> None:
    call.write()
    read_only = [name for name in call.input_names if name not in call.signature.mutates]
    if read_only:
        bits(call.tensors[read_only[0]]).flat[0] ^= 1


def _clear_first(call: Call) -> None:
    call.outputs[0][...] = 0
    call.write()


def _replaying() -> Callable[[Call], None]:
    kept: dict[str, list[Array]] = {}

    def does(call: Call) -> None:
        key = str([(a.ctypes.data, a.shape, a.dtype) for a in (*call.inputs, *call.outputs)])
        call.write(kept.setdefault(key, call.answer()))

    return does


def _planning() -> Callable[[Call], None]:
    sizes: list[int] = []

    def does(call: Call) -> None:
        if not sizes:
            sizes.extend(out.size for out in call.outputs)
        for out, result, size in zip(call.outputs, call.answer(), sizes, strict=True):
            bits(out).flat[np.arange(size)] = bits(result).flat[np.arange(size)]

    return does


def _racing() -> Callable[[Call], None]:
    lost = itertools.cycle([False, False, True])

    def does(call: Call) -> None:
        call.write()
        bits(call.outputs[0]).flat[0] ^= next(lost)

    return does


def _unrounded(call: Call) -> list[Array]:
    results = call.operator.evaluate(call.named(), call.attributes)
    return [call.physical(name, results[name]) for name in call.signature.outputs]


def _other_dtype(call: Call) -> list[Array]:
    dtype = np.float32 if call.lead.dtype == np.float64 else np.float64
    return [result.astype(dtype) for result in _unrounded(call)]


def _zeroing(name: str) -> Callable[[Call], None]:
    def does(call: Call) -> None:
        call.write()
        if name in call.tensors:
            call.tensors[name][...] = 0

    return does
