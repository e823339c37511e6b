"""Sums, products of matrices, and argmax."""

from typing import Any

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.names import FLOATS, NUMBERS
from valfw.operators.builtin.rules import AXES, AXIS
from valfw.tensors.dtypes import is_float


def _accumulator(x: TensorInfo) -> Any:
    return x.dtype if is_float(x.dtype) else "i32"


def _summed(x: TensorInfo, *, axes: tuple[int, ...], keepdims: bool) -> TensorInfo:
    gone = {axis % x.ndim for axis in axes}
    shape = [1 if i in gone else n for i, n in enumerate(x.shape) if keepdims or i not in gone]
    return TensorInfo(shape, _accumulator(x))


@operator(
    "reduce_sum",
    shapes={"x": "..."},
    dtypes=[*FLOATS, "i8", "u8", "i16", "u16"],
    values={"x": numbers(span=0.75)},
    rules={"axes": AXES},
    infer=_summed,
    wraps=True,
)
def reduce_sum(x: Any, *, axes: tuple[int, ...], keepdims: bool = False) -> Any:
    """The sum over `axes`; 0 if they are empty. Integers sum into i32, and wrap."""
    total = np.sum(x, axis=axes, keepdims=keepdims)
    return total if is_float(x.dtype) else total.astype(np.int32)


def _places(x: TensorInfo, *, axis: int) -> TensorInfo:
    return TensorInfo(_summed(x, axes=(axis,), keepdims=False).shape, "i64")


@operator(
    "argmax",
    shapes={"x": "..."},
    dtypes=NUMBERS,
    values={"x": numbers(span=1)},
    rules={"axis": AXIS, "empty_axis": "x.shape[axis] > 0"},
    infer=_places,
    exact=True,
)
def argmax(x: Any, *, axis: int = -1) -> Any:
    """The index of the first maximum along `axis`, as i64. NaN is the largest."""
    return np.argmax(x, axis=axis).astype(np.int64)


def _product(a: TensorInfo, b: TensorInfo) -> TensorInfo:
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return TensorInfo((*batch, a.shape[-2], b.shape[-1]), _accumulator(a))


@operator(
    "matmul",
    shapes={"a": "#... M K", "b": "#... K N"},
    dtypes={"a": [*FLOATS, "i8", "u8"], "b": "a"},
    values={"a": numbers(span=0.38), "b": numbers(span=0.38, along=(-2,))},
    rules={
        "rank": "a.ndim >= 2 and b.ndim >= 2",
        "inner": "a.shape[-1] == b.shape[-2]",
        "broadcast": "broadcastable(a.shape[:-2], b.shape[:-2])",
    },
    infer=_product,
    wraps=True,
)
def matmul(a: Any, b: Any) -> Any:
    """The matrix product, batch dimensions broadcast. K = 0 gives zeros; i8 and u8 give i32."""
    if is_float(a.dtype):
        return a @ b
    # float64 holds these sums exactly, and is far faster than NumPy's integer product.
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64).astype(np.int32)
