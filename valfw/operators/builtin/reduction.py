"""Sums, products of matrices, and argmax."""

from typing import Any

import numpy as np

from valfw.names import DTYPES, FLOATS
from valfw.operators.contract import Described, Rule
from valfw.operators.define import AXES, AXIS, broadcast, contract
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import is_float
from valfw.tensors.info import TensorInfo


def _reduced(x: TensorInfo, axes: tuple[int, ...], keepdims: bool = False) -> list[int]:
    gone = {axis % x.ndim for axis in axes}
    return [1 if i in gone else n for i, n in enumerate(x.shape) if keepdims or i not in gone]


def _accumulator(x: TensorInfo) -> Any:
    return x.dtype if is_float(x.dtype) else "i32"


@contract(
    AXES,
    output=lambda d: TensorInfo(_reduced(d.x, d.axes, d.keepdims), _accumulator(d.x)),
    dtypes=(*FLOATS, "i8", "u8", "i16", "u16"),
    symmetric=True,
    domain=lambda _, d: Domain(span=0.75, axes=d.axes),
)
def reduce_sum(x: Any, *, axes: tuple[int, ...], keepdims: bool = False) -> Any:
    """The sum over `axes`; 0 if they are empty. Integers sum into i32, and wrap."""
    total = np.sum(x, axis=axes, keepdims=keepdims)
    return total if is_float(x.dtype) else total.astype(np.int32)


@contract(
    AXIS,
    Rule("empty_axis", "the axis is not empty", lambda d: d.x.shape[d.axis] > 0),
    output=lambda d: TensorInfo(_reduced(d.x, (d.axis,)), "i64"),
    dtypes=DTYPES,
    exact=True,
    domain=lambda _, d: Domain(span=1, axes=(d.axis,)),
)
def argmax(x: Any, *, axis: int = -1) -> Any:
    """The index of the first maximum along `axis`, as i64. NaN is the largest."""
    return np.argmax(x, axis=axis).astype(np.int64)


def _product(d: Described) -> TensorInfo:
    batch = np.broadcast_shapes(d.a.shape[:-2], d.b.shape[:-2])
    return TensorInfo((*batch, d.a.shape[-2], d.b.shape[-1]), _accumulator(d.a))


@contract(
    Rule("rank", "a and b have rank 2 or more", lambda d: min(d.a.ndim, d.b.ndim) >= 2),
    Rule("inner", "a is (..., M, K), b is (..., K, N)", lambda d: d.a.shape[-1] == d.b.shape[-2]),
    Rule(
        "broadcast",
        "the batch dimensions broadcast",
        lambda d: broadcast(d.a.shape[:-2], d.b.shape[:-2]) is not None,
    ),
    output=_product,
    symmetric=True,
    dtypes=(*FLOATS, "i8", "u8"),
    domain=lambda name, _: Domain(span=0.38, axes=(-1 if name == "a" else -2,)),
)
def matmul(a: Any, b: Any) -> Any:
    """The matrix product, batch dimensions broadcast. K = 0 gives zeros; i8 and u8 give i32."""
    if is_float(a.dtype):
        return a @ b
    # float64 holds these sums exactly, and is far faster than NumPy's integer product.
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64).astype(np.int32)
