"""The host's side of tensor.cl: the dtype and the axes of a tensor."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.errors import Unsupported
from valfw.tensors.dtypes import Array, DType

MAX_RANK = 8

# As in tensor.cl.
_DTYPES = "float32 float64 float16 bfloat16 int8 uint8 int16 uint16 int32 uint32 int64 uint64"


@cache
def dtype_code(dtype: DType) -> int:
    return _DTYPES.split().index("uint8" if dtype.kind == "b" else dtype.name)


def working(dtype: DType) -> Any:
    """The scalar type that kernels compute in. There is a program for each of these three."""
    if dtype.kind in "iub":
        return np.int64
    return np.float64 if dtype == np.float64 else np.float32


def bits(view: View) -> View:
    """Copies need only the width, and leave each NaN as it is."""
    return view._replace(dtype=np.dtype(f"u{view.dtype.itemsize}"))


def broadcast(view: View, shape: Sequence[int]) -> View:
    strides = [
        0 if size == 1 else step for size, step in zip(view.shape, view.strides, strict=True)
    ]
    return view._replace(shape=tuple(shape), strides=(*[0] * (len(shape) - view.ndim), *strides))


def permuted(view: View, order: Sequence[int]) -> View:
    return view._replace(
        shape=tuple(view.shape[axis] for axis in order),
        strides=tuple(view.strides[axis] for axis in order),
    )


def with_strides(view: View) -> tuple[View, Array]:
    """A tensor of rank 4, and its struct `Strides`."""
    return view, np.array(view.element_strides, np.int64)


def axes_of(view: View, order: Iterable[int] | None = None) -> Array:
    """The struct `Axes` for all axes, or for those in `order`, outermost first.

    Axes that continue each other are merged: each one left costs a division an element.
    """
    merged: list[int] = []
    for axis in reversed([*(range(view.ndim) if order is None else order)]):
        size, stride = view.shape[axis], view.strides[axis] // view.dtype.itemsize
        if merged and stride == merged[-2] * merged[-1]:
            merged[-2] *= size
        elif size != 1:
            merged += size, stride
    rank = max(len(merged) // 2, 1)
    if rank > MAX_RANK:
        raise Unsupported(f"more than {MAX_RANK} axes that do not merge")
    return np.array([rank, *merged, *[0] * (2 * MAX_RANK - len(merged))], np.int64)
