"""Kernels that look for their elements in the wrong place."""

from collections.abc import Callable, Iterator

import numpy as np

from valfw.audit.call import Call, extent, memory_at
from valfw.audit.fault import Fault
from valfw.audit.remedies import MEMORY, Stock, with_column
from valfw.tensors.dtypes import Array

_VECTOR_BYTES = 16


def faults(stock: Stock) -> Iterator[Fault]:
    signature = stock.operator.signature
    for name in signature.inputs:
        yield _misplaced(f"strides of {name} ignored", _strided, _as_dense, only=name)
    for name in signature.outputs:
        yield _dense_output(name)
    yield _misplaced("negative stride ignored", lambda a: _has_stride(a, -1), _as_dense)
    yield _misplaced("stride of 0 ignored", lambda a: _has_stride(a, 0), _first_slice)
    yield _misplaced("offset rounded down to alignment", _misaligned, _from_aligned)
    for layout, other in (("NHWC", "NCHW"), ("NCHW", "NHWC")):
        yield _wrong_layout(layout, other, signature.has_layouts)


def _misplaced(
    name: str,
    affects: Callable[[Array], bool],
    read: Callable[[Array], Array],
    only: str | None = None,
) -> Fault:
    def affected(call: Call) -> list[bool]:
        pairs = zip(call.input_names, call.inputs, strict=True)
        return [only in (None, name) and a.size > 0 and affects(a) for name, a in pairs]

    def does(call: Call) -> None:
        seen = [read(a) if hit else a for a, hit in zip(call.inputs, affected(call), strict=True)]
        call.write(call.answer(call.values(seen)))

    return Fault(name, lambda call: any(affected(call)), does, MEMORY, "no memory form shows it")


def _strided(array: Array) -> bool:
    return not array.flags.c_contiguous


def _has_stride(array: Array, sign: int) -> bool:
    axes = zip(array.shape, array.strides, strict=True)
    return any(n > 1 and np.sign(stride) == sign for n, stride in axes)


def _misaligned(array: Array) -> bool:
    return array.flags.c_contiguous and array.ctypes.data % _VECTOR_BYTES > 0


def _as_dense(array: Array) -> Array:
    memory, walk = extent(array)
    return np.asarray(memory[walk])


def _first_slice(array: Array) -> Array:
    """Past the one slice that exists, the kernel finds zeros."""
    seen, first = np.zeros_like(array), tuple(slice(None if s else 1) for s in array.strides)
    seen[first] = array[first]
    return seen


def _from_aligned(array: Array) -> Array:
    address = array.ctypes.data // _VECTOR_BYTES * _VECTOR_BYTES
    return memory_at(address, array.size, array.dtype).reshape(array.shape)


def _dense_output(name: str) -> Fault:
    def does(call: Call) -> None:
        for output, result in zip(call.output_names, call.answer(), strict=True):
            out = call.tensors[output]
            if output == name:
                memory, walk = extent(out)
                memory[walk] = result
            else:
                out[...] = result

    return Fault(
        f"strides of {name} ignored",
        lambda call: name in call.tensors and _strided(call.tensors[name]),
        does,
        MEMORY,
        "no memory form shows it",
    )


def _wrong_layout(layout: str, other: str, has_layouts: bool) -> Fault:
    axes = (-1, -3) if layout == "NHWC" else (-3, -1)
    return Fault(
        f"{layout} output filled in {other} order",
        lambda call: call.layout == layout,
        lambda call: call.write([np.moveaxis(r, *axes).reshape(r.shape) for r in call.answer()]),
        with_column(layout, "layout", [layout]),
        "the operator has no layouts",
        ruled_out=not has_layouts,
    )
