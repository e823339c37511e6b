"""The host's side of tensor.cl: the macros for a dtype, and the axes of a tensor."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from valfw.backends.base import View
from valfw.errors import Unsupported
from valfw.tensors.dtypes import Array, DType

MAX_RANK = 8


@cache
def macros(dtype: DType) -> dict[str, str]:
    if dtype.kind in "iu":
        name = {1: "char", 2: "short", 4: "int", 8: "long"}[dtype.itemsize]
        work = "ulong" if dtype.itemsize == 8 else "uint"
        return {"INTEGER": "", "T": f"u{name}" if dtype.kind == "u" else name, "WORK": work}
    if dtype.itemsize == 2:
        return {dtype.name.upper(): "", "T": "ushort", "WORK": "float"}
    name = "double" if dtype.itemsize == 8 else "float"
    return {dtype.name.upper(): "", "T": name, "WORK": name}


def real(value: float, dtype: DType) -> np.generic:
    """An attribute in the working type of a float dtype."""
    return np.float64(value) if dtype.itemsize == 8 else np.float32(value)


def as_unsigned(view: View) -> View:
    """Copies and wrapping sums need only the width, so that fewer kernels are compiled."""
    return view._replace(dtype=np.dtype(f"u{view.dtype.itemsize}"))


def broadcast(view: View, shape: Sequence[int]) -> View:
    strides = [
        0 if size == 1 else step for size, step in zip(view.shape, view.strides, strict=True)
    ]
    return view._replace(shape=tuple(shape), strides=(*[0] * (len(shape) - view.ndim), *strides))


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
