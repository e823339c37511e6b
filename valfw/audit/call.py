"""One call of a planted kernel: its arguments, and the right answer for them.

This is the one place where a kernel uses a reference. The suite is on trial here, not the kernel.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from valfw.backends.base import Backend
from valfw.operators.contract import Operator
from valfw.tensors.dtypes import Array, DType, is_float, round_to
from valfw.tensors.info import TensorInfo


class Call:
    """All that a kernel sees. It has no row, so no fault can depend on one."""

    def __init__(self, operator: Operator, tensors: Sequence[Array], keywords: dict[str, Any]):
        count = len(operator.signature.inputs)
        self.operator, self.inputs, self.outputs = operator, tensors[:count], tensors[count:]
        self.attributes = {name: keywords[name] for name in operator.signature.attributes}
        self.layout = keywords["layout"] if operator.signature.has_layouts else None

    @property
    def in_place(self) -> bool:
        return any(np.may_share_memory(self.outputs[0], array) for array in self.inputs)

    def values(self, inputs: Sequence[Array] = ()) -> list[Array]:
        """Dense copies of the inputs, or of others like them, in the reference's NCHW order."""
        pairs = zip(self.operator.signature.inputs, inputs or self.inputs, strict=True)
        return [np.array(self.logical(name, array), order="C") for name, array in pairs]

    def answer(self, values: Sequence[Array] = (), **attributes: Any) -> list[Array]:
        """The reference on `values`, rounded to the outputs' dtypes and in their layout."""
        results = self.operator.evaluate(values or self.values(), self.attributes | attributes)
        return self.stored(results)

    def fits(self, values: Sequence[Array], **attributes: Any) -> bool:
        """Whether the answer has the outputs' shapes. One that does not may be far too large."""
        infos = [TensorInfo(array.shape, array.dtype) for array in values]
        inferred = self.operator.infer(infos, self.attributes | attributes)
        outputs = map(self.logical, self.operator.signature.outputs, self.outputs)
        return [info.shape for info in inferred] == [out.shape for out in outputs]

    def stored(self, results: Sequence[Array]) -> list[Array]:
        names, rounded = self.operator.signature.outputs, []
        for name, result, out in zip(names, results, self.outputs, strict=True):
            whole = is_float(result.dtype) and not is_float(out.dtype)
            array = round_to(np.asarray(np.rint(result) if whole else result), out.dtype)
            rounded.append(np.array(self.physical(name, array), order="C"))
        return rounded

    def write(self, results: Sequence[Array] = ()) -> None:
        """Store these results, or the right ones."""
        for out, result in zip(self.outputs, results or self.answer(), strict=True):
            if result.shape != out.shape:
                raise ValueError(f"a result of {result.shape} does not fit {out.shape}")
            out[...] = result

    def logical(self, name: str, array: Array) -> Array:
        return np.moveaxis(array, -1, -3) if self._channels_last(name, array) else array

    def physical(self, name: str, array: Array) -> Array:
        return np.moveaxis(array, -3, -1) if self._channels_last(name, array) else array

    def _channels_last(self, name: str, array: Array) -> bool:
        signature = self.operator.signature
        follows = name == signature.inputs[0] or name in signature.outputs
        return self.layout == "NHWC" and follows and array.ndim >= 3


def plant(
    backend: Backend, operator: Operator, code: Callable[[Call], Any], returns: bool = False
) -> None:
    """Register `code` as a kernel that takes every row."""

    def kernel(*tensors: Array, **keywords: Any) -> Any:
        return code(Call(operator, tensors, keywords))

    if returns:
        backend.function(operator.name)(kernel)
    else:
        backend.kernel(operator.name, inplace=True)(kernel)


def memory_at(address: int, count: int, dtype: DType) -> Array:
    """What a pointer sees."""
    raw: Any = (ctypes.c_char * (count * dtype.itemsize)).from_address(address)
    return np.frombuffer(raw, dtype)


def extent(array: Array) -> tuple[Array, Array]:
    """The memory from an array's lowest address to its highest, and where a dense walk lands.

    The walk wraps around inside that memory, so that the fault costs no process.
    """
    low, high = byte_bounds(array)
    memory = memory_at(low, (high - low) // array.itemsize, array.dtype)
    first = (array.ctypes.data - low) // array.itemsize
    return memory, (first + np.arange(array.size).reshape(array.shape)) % memory.size
