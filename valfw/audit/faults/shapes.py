"""Kernels that are wrong at some sizes."""

from collections.abc import Callable, Iterator

import numpy as np

from valfw.audit.call import Call
from valfw.audit.fault import Fault
from valfw.audit.remedies import BROADCAST, TAILS, Remedy, Stock, sized
from valfw.tensors.dtypes import Array, bits

_VECTOR, _TILE, _BLOCK, _GRID = 8, 32, 256, 65536
_MOST_REPEATED = 1 << 20
_NO_SHAPE = "no valid shape shows it"


def faults(stock: Stock) -> Iterator[Fault]:
    yield _cut_short("vector tail lost", _without_tail(_VECTOR), TAILS, innermost=True)
    tiles = sized("Tiles", (64, 257), "shapes.powers")
    yield _cut_short("block tail lost, past 256", _without_tail(_BLOCK), tiles)
    yield _cut_short("last whole tile lost", _short_of_whole_tiles, tiles)
    ones = sized("Ones", (1,), "shapes.ones")
    for name, axes in (("innermost", slice(-1, None)), ("outer", slice(-1))):
        yield Fault(f"{name} axis of size 1", _has_one(axes), _half, ones, _NO_SHAPE)
    yield Fault(
        "empty tensor divides by zero",
        lambda call: any(array.size == 0 for array in call.inputs),
        lambda call: [_BLOCK // array.size for array in call.inputs],
        sized("Empty", (0,), "shapes.empty"),
        "the operator refuses empty tensors",
    )
    yield Fault(
        "input not broadcast",
        lambda call: _unbroadcast(call) is not None,
        lambda call: call.write(call.answer(_unbroadcast(call) or ())),
        BROADCAST,
        "the operator does not broadcast",
        ruled_out=len(stock.operator.signature.inputs) < 2,
    )
    yield _cut_short("launch limit of 65,536", lambda n: min(n, _GRID), sized("Thin", (_GRID + 1,)))


def _without_tail(width: int) -> Callable[[int], int]:
    """Less than one whole `width` takes a path of its own, which is right."""
    return lambda n: n if n < width else n - n % width


def _short_of_whole_tiles(n: int) -> int:
    return n - 1 if n > 0 and n % _TILE == 0 else n


def _cut_short(
    name: str, reach: Callable[[int], int], remedy: Remedy, innermost: bool = False
) -> Fault:
    """Its loops stop at `reach` of an axis: the rest is not read, and not written."""

    def lost(array: Array) -> list[tuple[slice, ...]]:
        axes = list(enumerate(array.shape))
        if innermost:
            axes = axes[-1:]
        return [(*[slice(None)] * i, slice(reach(n), None)) for i, n in axes if reach(n) < n]

    def does(call: Call) -> None:
        seen = [array.copy() for array in call.inputs]
        for array in seen:
            for part in lost(array):
                array[part] = 0
        results = call.answer(call.values(seen))
        for result, out in zip(results, call.outputs, strict=True):
            for part in lost(out):
                result[part] = out[part]
        call.write(results)

    def when(call: Call) -> bool:
        return any(lost(array) for array in (*call.inputs, *call.outputs))

    return Fault(name, when, does, remedy, _NO_SHAPE)


def _has_one(axes: slice) -> Callable[[Call], bool]:
    return lambda call: 1 in call.lead.shape[axes]


def _half(call: Call) -> None:
    """It squeezes the axis away, miscounts the rest, and writes half of the output."""
    for out, result in zip(call.outputs, call.answer(), strict=True):
        bits(out).flat[: out.size // 2] = bits(result).flat[: out.size // 2]


def _unbroadcast(call: Call) -> list[Array] | None:
    """The inputs, with zeros where one of them should have repeated; None if none should."""
    values = call.values()
    for i, array in enumerate(values):
        for other in values:
            own = (1,) * (other.ndim - array.ndim) + array.shape
            theirs = (1,) * (array.ndim - other.ndim) + other.shape
            for axis, (n, m) in enumerate(zip(own, theirs, strict=True)):
                repeats = n == 1 and m > 1 and other.size > 0
                if repeats and 0 < array.size * m <= _MOST_REPEATED:
                    full = np.repeat(array.reshape(own), m, axis)
                    changed = [*values[:i], full, *values[i + 1 :]]
                    if _same_answer(call, changed):
                        np.moveaxis(full, axis, 0)[1:] = 0
                        return changed
    return None


def _same_answer(call: Call, values: list[Array]) -> bool:
    """An axis of 1 may mean something else, such as one channel."""
    try:
        if not call.fits(values):
            return False
        results = call.answer(values)
    except Exception:  # the reference's way to refuse is its own
        return False
    pairs = zip(results, call.answer(), strict=True)
    return all(np.array_equal(bits(a), bits(b)) for a, b in pairs)
