"""Reductions and scans along axes, and products of matrices."""

import math
from typing import Any

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.names import FLOATS, NUMBERS
from valfw.operators.builtin.backward import summed_to
from valfw.operators.builtin.rules import AXES, AXIS, Define
from valfw.tensors.dtypes import is_float


def _accumulator(x: TensorInfo) -> Any:
    return x.dtype if is_float(x.dtype) else "i32"


def _reduced(x: TensorInfo, *, axes: tuple[int, ...], keepdims: bool) -> TensorInfo:
    gone = {axis % x.ndim for axis in axes}
    shape = [1 if i in gone else n for i, n in enumerate(x.shape) if keepdims or i not in gone]
    return TensorInfo(shape, x.dtype)


def _summed(x: TensorInfo, *, axes: tuple[int, ...], keepdims: bool) -> TensorInfo:
    return TensorInfo(_reduced(x, axes=axes, keepdims=keepdims).shape, _accumulator(x))


def _sum_backward(grad: Any, x: Any, *, axes: tuple[int, ...], keepdims: bool) -> Any:
    return np.broadcast_to(grad if keepdims else np.expand_dims(grad, axes), x.shape)


@operator(
    "reduce_sum",
    shapes={"x": "..."},
    dtypes=[*FLOATS, "i8", "u8", "i16", "u16"],
    values={"x": numbers(span=0.75)},
    rules={"axes": AXES},
    infer=_summed,
    wraps=True,
    backward=_sum_backward,
)
def reduce_sum(x: Any, *, axes: tuple[int, ...], keepdims: bool = False) -> Any:
    """The sum over `axes`; 0 if they are empty. Integers sum into i32, and wrap."""
    total = np.sum(x, axis=axes, keepdims=keepdims)
    return total if is_float(x.dtype) else total.astype(np.int32)


def _statistic(name: str, dtypes: tuple[str, ...], span: float, **options: Any) -> Define:
    """Libraries disagree on that of no elements, so it is refused."""
    return operator(
        name,
        shapes={"x": "..."},
        dtypes=dtypes,
        values={"x": numbers(span=span)},
        rules={"axes": AXES, "empty_axis": "all(x.shape[axis] > 0 for axis in axes)"},
        infer=_reduced,
        **options,
    )


def _mean_backward(grad: Any, x: Any, *, axes: tuple[int, ...], keepdims: bool) -> Any:
    count = math.prod(x.shape[axis] for axis in axes)
    return _sum_backward(grad / count, x, axes=axes, keepdims=keepdims)


@_statistic("reduce_mean", FLOATS, span=0.75, backward=_mean_backward)
def reduce_mean(x: Any, *, axes: tuple[int, ...], keepdims: bool = False) -> Any:
    """The mean over `axes`, none of which is empty."""
    return np.mean(x, axis=axes, keepdims=keepdims)


@_statistic("reduce_max", NUMBERS, span=1, exact=True)
def reduce_max(x: Any, *, axes: tuple[int, ...], keepdims: bool = False) -> Any:
    """The maximum over `axes`, none of which is empty. NaN wins, and either zero will do."""
    return np.max(x, axis=axes, keepdims=keepdims)


@_statistic("reduce_min", NUMBERS, span=1, exact=True)
def reduce_min(x: Any, *, axes: tuple[int, ...], keepdims: bool = False) -> Any:
    """The minimum over `axes`, none of which is empty. NaN wins, and either zero will do."""
    return np.min(x, axis=axes, keepdims=keepdims)


def _cumsum_backward(grad: Any, x: Any, *, axis: int, exclusive: bool, reverse: bool) -> Any:
    return cumsum(grad, axis=axis, exclusive=exclusive, reverse=not reverse)


@operator(
    "cumsum",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": [*FLOATS, "i32", "i64", "u32", "u64"], "out": "x"},
    values={"x": numbers(span=0.75)},
    rules={"axis": AXIS},
    wraps=True,
    backward=_cumsum_backward,
)
def cumsum(x: Any, *, axis: int = -1, exclusive: bool = False, reverse: bool = False) -> Any:
    """Running sums along `axis`, from its end if `reverse`. Integers wrap.

    Each includes the element at its own place, unless `exclusive`.
    """
    step = -1 if reverse else 1
    terms = np.moveaxis(x, axis, 0)[::step]
    if exclusive:
        terms = np.concatenate([np.zeros_like(terms[:1]), terms[:-1]])
    return np.moveaxis(np.cumsum(terms, axis=0, dtype=x.dtype)[::step], 0, axis)


def _product(a: TensorInfo, b: TensorInfo) -> TensorInfo:
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return TensorInfo((*batch, a.shape[-2], b.shape[-1]), _accumulator(a))


def _matmul_backward(grad_out: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return summed_to(grad_out @ b.mT, a.shape), summed_to(a.mT @ grad_out, b.shape)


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
    backward=_matmul_backward,
    wraps=True,
)
def matmul(a: Any, b: Any) -> Any:
    """The matrix product, batch dimensions broadcast. K = 0 gives zeros; i8 and u8 give i32."""
    if is_float(a.dtype):
        return a @ b
    # float64 holds these sums exactly, and is far faster than NumPy's integer product.
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64).astype(np.int32)
