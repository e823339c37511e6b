"""Moves runs of elements between a strided tensor and a small tile of the working type.

A loop sees a tensor as an int64 array: its address, its kind, then the size and the stride of
each axis, innermost first. So neither rank, strides nor dtype cause another compilation.
Tiles are indexed unsigned, which spares numba's test for a negative index.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from valfw.kernels.numba.halves import from_bf16, from_f16, to_bf16, to_f16
from valfw.kernels.numba.launch import compiled
from valfw.tensors.dtypes import Array, DType

TILE = 1024

F32, F64, F16, BF16, I8, U8, I16, U16, I32, U32, I64, U64 = range(12)
_NAMES = "float32 float64 float16 bfloat16 int8 uint8 int16 uint16 int32 uint32 int64 uint64"


@cache
def _kind(dtype: DType) -> int:
    return _NAMES.split().index(dtype.name)


def describe(tensor: Array) -> Array:
    """The caller keeps `tensor` alive. Axes that continue each other merge into longer runs."""
    axes: list[int] = []
    for size, stride in zip(tensor.shape[::-1], tensor.strides[::-1], strict=True):
        step = stride // tensor.itemsize
        if axes and step == axes[-2] * axes[-1]:
            axes[-2] *= size
        elif size != 1:
            axes += size, step
    return np.array([tensor.ctypes.data, _kind(tensor.dtype), *(axes or (1, 0))], np.int64)


def _pointer_typing(context: Any, address: Any, scalar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    pointer = types.CPointer(scalar.instance_type)  # type: ignore[no-untyped-call]
    return pointer(address, scalar), emit


_pointer: Any = intrinsic(_pointer_typing)


@compiled
def _locate(tensor: Array, index: int) -> tuple[int, int]:
    """The offset of the element with a flat index, and how many are left in its run."""
    offset, left = 0, tensor[2] - index % tensor[2]
    for axis in range(2, len(tensor) - 2, 2):
        offset += index % tensor[axis] * tensor[axis + 1]
        index //= tensor[axis]
    return offset + index * tensor[-1], left


@compiled
def _read(source: Any, at: int, step: int, tile: Any, first: int, count: int) -> None:
    for i in range(count):
        tile[np.uint64(first + i)] = source[at + i * step]


@compiled
def _write(target: Any, at: int, step: int, tile: Any, first: int, count: int) -> None:
    for i in range(count):
        target[at + i * step] = tile[np.uint64(first + i)]


@compiled
def load(tensor: Array, start: int, count: int, tile: Array) -> None:
    """Fill `tile` with `count` elements, from the flat index `start` on."""
    address, kind, step = tensor[0], tensor[1], tensor[3]
    done = 0
    while done < count:
        at, run = _locate(tensor, start + done)
        run = min(run, count - done)
        if kind == F32:
            _read(_pointer(address, np.float32), at, step, tile, done, run)
        elif kind == F64:
            _read(_pointer(address, np.float64), at, step, tile, done, run)
        elif kind <= BF16:
            halves = _pointer(address, np.uint16)
            for i in range(run):
                bits = np.int64(halves[at + i * step])
                tile[np.uint64(done + i)] = from_f16(bits) if kind == F16 else from_bf16(bits)
        elif kind == I8:
            _read(_pointer(address, np.int8), at, step, tile, done, run)
        elif kind == U8:
            _read(_pointer(address, np.uint8), at, step, tile, done, run)
        elif kind == I16:
            _read(_pointer(address, np.int16), at, step, tile, done, run)
        elif kind == U16:
            _read(_pointer(address, np.uint16), at, step, tile, done, run)
        elif kind == I32:
            _read(_pointer(address, np.int32), at, step, tile, done, run)
        elif kind == U32:
            _read(_pointer(address, np.uint32), at, step, tile, done, run)
        else:
            _read(_pointer(address, np.int64), at, step, tile, done, run)
        done += run


@compiled
def store(tensor: Array, start: int, count: int, tile: Array) -> None:
    """The reverse of `load`. Floats are rounded to nearest, and integers wrap."""
    address, kind, step = tensor[0], tensor[1], tensor[3]
    done = 0
    while done < count:
        at, run = _locate(tensor, start + done)
        run = min(run, count - done)
        if kind == F32:
            _write(_pointer(address, np.float32), at, step, tile, done, run)
        elif kind == F64:
            _write(_pointer(address, np.float64), at, step, tile, done, run)
        elif kind <= BF16:
            halves = _pointer(address, np.uint16)
            for i in range(run):
                value = np.float32(tile[np.uint64(done + i)])
                halves[at + i * step] = to_f16(value) if kind == F16 else to_bf16(value)
        elif kind <= U8:
            _write(_pointer(address, np.int8), at, step, tile, done, run)
        elif kind <= U16:
            _write(_pointer(address, np.int16), at, step, tile, done, run)
        elif kind <= U32:
            _write(_pointer(address, np.int32), at, step, tile, done, run)
        else:
            _write(_pointer(address, np.int64), at, step, tile, done, run)
        done += run
