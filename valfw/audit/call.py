"""One call of a planted kernel: its arguments, and the right answer for them.

This is the one place where a kernel uses a reference. The suite is on trial here, not the kernel.
"""

import ctypes
import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from valfw.backends.base import Backend
from valfw.harness.description import Description
from valfw.model.case import Row
from valfw.operators.operator import Operator
from valfw.operators.parameters import as_row_value
from valfw.tensors.dtypes import Array, DType, Tensors, is_float, name_of, round_to
from valfw.tensors.info import TensorInfo
from valfw.tensors.packing import packed, unpacked_to
from valfw.tensors.quant import Quant, dequantised, quantised


class Call:
    """All that a kernel sees. It has no row, so no fault can depend on one."""

    def __init__(self, operator: Operator, tensors: Sequence[Array | None], keywords: Row) -> None:
        self.operator, self.signature = operator, operator.signature
        pairs = zip(self.signature.tensors, tensors, strict=False)
        self.tensors = {name: array for name, array in pairs if array is not None}
        # The inputs that are present; and the outputs, followed by the inputs that it updates.
        self.input_names = [name for name in self.signature.inputs if name in self.tensors]
        self.output_names = [name for name in self.signature.results if name in self.tensors]
        self.inputs = [self.tensors[name] for name in self.input_names]
        self.outputs = [self.tensors[name] for name in self.output_names]
        self.lead = self.tensors[self.signature.lead]
        self.attributes = {name: keywords[name] for name in self.signature.attributes}
        self.layout = keywords["layout"] if self.signature.has_layouts else None
        further = {name: keywords[name] for name in self.signature.optional_keywords}
        self.quant: dict[str, Quant] = further.get("quant", {})
        self.packed: dict[str, TensorInfo] = further.get("packed", {})

    def dtype(self, name: str) -> DType:
        """Of its elements: not of the bytes that they are packed in, and f32 if quantised."""
        if name in self.quant:
            return np.dtype(np.float32)
        return self.packed[name].dtype if name in self.packed else self.tensors[name].dtype

    @property
    def in_place(self) -> bool:
        outputs = self.outputs[: len(self.signature.outputs)]
        return any(np.may_share_memory(out, array) for out in outputs for array in self.inputs)

    def values(self, inputs: Sequence[Array] = ()) -> list[Array]:
        """Dense copies of the inputs, or of others like them, in the reference's NCHW order."""
        pairs = zip(self.input_names, inputs or self.inputs, strict=True)
        return [np.array(self.logical(name, array), order="C") for name, array in pairs]

    def with_lead(self, change: Callable[[Array], Array]) -> list[Array]:
        """The values, with those of the lead input changed."""
        pairs = zip(self.input_names, self.values(), strict=True)
        return [np.asarray(change(a)) if name == self.signature.lead else a for name, a in pairs]

    def named(self, values: Sequence[Array] = ()) -> Tensors:
        return dict(zip(self.input_names, values or self.values(), strict=True))

    def answer(self, values: Sequence[Array] = (), **attributes: Any) -> list[Array]:
        """The reference on `values`, rounded to the outputs' dtypes and in their layout."""
        return self.stored(self.operator.evaluate(self.named(values), self.attributes | attributes))

    @cached_property
    def description(self) -> Description:
        return self.describe(self.values())

    def describe(self, values: Sequence[Array], **attributes: Any) -> Description:
        row = {name: as_row_value(value) for name, value in (self.attributes | attributes).items()}
        row |= {f"{name}.present": name in self.tensors for name in self.signature.inputs}
        for name, array in self.named(values).items():
            row |= {f"{name}.shape": list(array.shape), f"{name}.dtype": name_of(array.dtype)}
        return Description(self.operator, row)

    def fits(self, values: Sequence[Array], **attributes: Any) -> bool:
        """Whether the answer can have the outputs' shapes. If not, it may be far too large."""
        description = self.describe(values, **attributes)
        if description.binding.refusal():
            return False
        declared = description.declared_outputs or {}
        actual = {name: self.logical(name, array).shape for name, array in self.tensors.items()}
        return all(info.shape == actual[name] for name, info in declared.items())

    def rounded(self, name: str, result: Array) -> Array:
        """In the dtype that the output is stored in, but not yet laid out or packed."""
        dtype = self.dtype(name)
        if is_float(result.dtype) and not is_float(dtype):
            result = np.rint(result)
        return round_to(np.asarray(result), dtype)

    def stored(self, results: Tensors) -> list[Array]:
        arrays = []
        for name, out in zip(self.output_names, self.outputs, strict=True):
            array = self.physical(name, self.rounded(name, results[name]))
            if name in self.quant:
                array = quantised(array, self.quant[name], out.dtype)
            arrays.append(np.array(packed(array) if name in self.packed else array, order="C"))
        return arrays

    def write(self, results: Sequence[Array] = ()) -> None:
        """Store these results, or the right ones."""
        for name, result in zip(self.output_names, results or self.answer(), strict=True):
            out = self.tensors[name]
            if result.shape != out.shape:
                raise ValueError(f"a result of {result.shape} does not fit {out.shape}")
            if name in self.signature.mutates:  # a NaN that is left alone keeps its payload
                np.copyto(out, result, where=~(np.isnan(out) & np.isnan(result)))
            else:
                out[...] = result

    def logical(self, name: str, array: Array) -> Array:
        """A tensor as the reference takes it."""
        if name in self.packed:
            array = unpacked_to(array, self.packed[name].shape, self.packed[name].dtype)
        if name in self.quant:
            array = dequantised(array, self.quant[name])
        return np.moveaxis(array, -1, -3) if self._channels_last(name, array) else array

    def physical(self, name: str, array: Array) -> Array:
        return np.moveaxis(array, -3, -1) if self._channels_last(name, array) else array

    def _channels_last(self, name: str, array: Array) -> bool:
        return self.layout == "NHWC" and self.signature.specs[name].has_layout and array.ndim >= 3


def plant(
    backend: Backend, operator: Operator, code: Callable[[Call], Any], returns: bool = False
) -> None:
    """Register `code` as a kernel that takes every row."""

    def kernel(*_tensors: Array | None, **_keywords: Any) -> Any:
        return code(Call(operator, _tensors, _keywords))

    # A kernel opts in to a keyword by naming it.
    tensors, keywords = inspect.signature(kernel).parameters.values()
    optional = operator.signature.optional_keywords
    named = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in optional]
    vars(kernel)["__signature__"] = inspect.Signature([tensors, *named, keywords])
    if returns:
        backend.function(operator.name)(kernel)
    else:
        backend.kernel(operator.name, inplace=bool(operator.signature.outputs))(kernel)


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
