"""Reductions, scans and selections along axes."""

import torch
from torch import Tensor

from valfw.kernels.torch.adapter import COMMON, Axes, backend
from valfw.names import FLOATS


@backend.kernel("reduce_sum")
def reduce_sum(x: Tensor, out: Tensor, *, axes: Axes, keepdims: bool) -> None:
    torch.sum(x, axes, keepdims, dtype=out.dtype, out=out)


@backend.kernel("reduce_mean")
def reduce_mean(x: Tensor, out: Tensor, *, axes: Axes, keepdims: bool) -> None:
    torch.mean(x, axes, keepdims, out=out)


@backend.kernel("reduce_max", dtypes=COMMON)
def reduce_max(x: Tensor, out: Tensor, *, axes: Axes, keepdims: bool) -> None:
    torch.amax(x, axes, keepdims, out=out)


@backend.kernel("reduce_min", dtypes=COMMON)
def reduce_min(x: Tensor, out: Tensor, *, axes: Axes, keepdims: bool) -> None:
    torch.amin(x, axes, keepdims, out=out)


@backend.kernel("argmax", dtypes=COMMON)
def argmax(x: Tensor, out: Tensor, *, axis: int) -> None:
    torch.argmax(x, axis, out=out)


@backend.kernel("argmin", dtypes=COMMON)
def argmin(x: Tensor, out: Tensor, *, axis: int) -> None:
    torch.argmin(x, axis, out=out)


@backend.kernel("topk", dtypes=COMMON)
def topk(
    x: Tensor, values: Tensor, indices: Tensor, *, k: int, axis: int, largest: bool, sorted: bool
) -> None:
    torch.topk(x, k, axis, largest, sorted, out=(values, indices))


@backend.kernel(
    "cumsum", dtypes=[*FLOATS, "i32", "i64"], where="not exclusive and not reverse", inplace=True
)
def cumsum(x: Tensor, out: Tensor, *, axis: int, exclusive: bool, reverse: bool) -> None:
    torch.cumsum(x, axis, dtype=out.dtype, out=out)
