"""Reductions, scans and selections along axes."""

from collections.abc import Callable

import numpy as np

from valfw.kernels.onnxruntime.adapter import FLOATS, Axes, backend
from valfw.kernels.onnxruntime.session import run
from valfw.tensors.dtypes import Array

_ORDERED = (*FLOATS, "i8", "u8", "i32", "i64")


def _reduction(op: str) -> Callable[..., None]:
    def kernel(x: Array, out: Array, *, axes: Axes, keepdims: bool) -> None:
        run(op, [x, np.array(axes, np.int64)], out, keepdims=int(keepdims))

    return kernel


backend.kernel("reduce_sum", dtypes=FLOATS)(_reduction("ReduceSum"))
backend.kernel("reduce_mean", dtypes=FLOATS)(_reduction("ReduceMean"))
backend.kernel("reduce_max", dtypes=_ORDERED)(_reduction("ReduceMax"))
backend.kernel("reduce_min", dtypes=_ORDERED)(_reduction("ReduceMin"))


@backend.kernel("argmax", dtypes=_ORDERED)
def argmax(x: Array, out: Array, *, axis: int) -> None:
    run("ArgMax", [x], out, axis=axis, keepdims=0)


@backend.kernel("argmin", dtypes=_ORDERED)
def argmin(x: Array, out: Array, *, axis: int) -> None:
    run("ArgMin", [x], out, axis=axis, keepdims=0)


@backend.kernel("topk", dtypes=[*_ORDERED, "i16"])
def topk(
    x: Array, values: Array, indices: Array, *, k: int, axis: int, largest: bool, sorted: bool
) -> None:
    inputs = [x, np.array([k], np.int64)]
    run("TopK", inputs, values, indices, axis=axis, largest=int(largest), sorted=int(sorted))


@backend.kernel("cumsum", dtypes=[*FLOATS, "i32", "i64"])
def cumsum(x: Array, out: Array, *, axis: int, exclusive: bool, reverse: bool) -> None:
    inputs = [x, np.array(axis, np.int64)]
    run("CumSum", inputs, out, exclusive=int(exclusive), reverse=int(reverse))
