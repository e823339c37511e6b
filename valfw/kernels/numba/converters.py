"""Copies of a strided run from one dtype to another, each compiled when it is first needed.

Loops call them by address. A direct call would make numba optimise the callee again in each loop.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from valfw.kernels.numba.halves import from_bf16, from_f16, round_to_odd, to_bf16, to_f16
from valfw.tensors.dtypes import DType

# The source's address and step, the target's address and step, and the number of elements.
_SIGNATURE = types.void(*[types.int64] * 5)


def _pointer_typing(context: Any, address: Any, scalar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    pointer = types.CPointer(scalar.instance_type)  # type: ignore[no-untyped-call]
    return pointer(address, scalar), emit


def _call_typing(context: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])  # type: ignore[no-untyped-call]
        prototype = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], prototype.as_pointer()), values)
        return context.get_dummy_value()

    five = types.UniTuple(types.int64, 5)  # type: ignore[no-untyped-call]
    return types.void(types.int64, five), emit


_pointer: Any = intrinsic(_pointer_typing)
call: Any = intrinsic(_call_typing)


def _stored(dtype: DType) -> Any:
    return np.uint16 if dtype.name in ("float16", "bfloat16") else np.dtype(dtype.name).type


@cache
def converter(source: DType, target: DType) -> Any:
    """A C function, which has an `address`.

    Floats are rounded to nearest. An integer wraps, unless it comes from a float: that saturates.
    """
    source_type, target_type = _stored(source), _stored(target)
    # numba drops the branches that these constants rule out.
    reads_f16, reads_bf16 = source.name == "float16", source.name == "bfloat16"
    writes_f16, writes_bf16 = target.name == "float16", target.name == "bfloat16"
    would_round_twice = source.name == "float64" and (writes_f16 or writes_bf16)
    saturates = source.kind == "f" and target.kind in "iu"
    low, high = (np.iinfo(target).min, np.iinfo(target).max) if saturates else (0, 0)

    def convert(start: int, step: int, target_start: int, target_step: int, count: int) -> None:
        values, results = _pointer(start, source_type), _pointer(target_start, target_type)
        for i in range(count):
            value = values[i * step]
            if would_round_twice:
                value = round_to_odd(value)
            if reads_f16:
                value = from_f16(value)
            elif reads_bf16:
                value = from_bf16(value)
            elif writes_f16:
                value = to_f16(value)
            elif writes_bf16:
                value = to_bf16(value)
            elif saturates:
                value = min(np.rint(value), high) if value > low else low
            results[i * target_step] = value

    # numba names both the symbol and the cache's file after this.
    convert.__qualname__ = f"{source.name}_to_{target.name}"
    return numba.cfunc(_SIGNATURE, cache=True, error_model="numpy")(convert)
