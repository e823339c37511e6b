"""Operators that copy, and those that follow indices."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import COMMON, Axes, Pair, backend, in_layout, needs_torch

_PAD_MODES = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}


@backend.function("channel_shuffle", dtypes=COMMON)
def channel_shuffle(x: Tensor, *, groups: int, layout: str) -> Tensor:
    batch = x if x.ndim == 4 else x[None]
    result = in_layout(layout, batch, lambda x: torch.channel_shuffle(x, groups))
    return result if x.ndim == 4 else result[0]


@backend.kernel("transpose")
def transpose(x: Tensor, out: Tensor, *, perm: Axes) -> None:
    out.copy_(x.permute(perm))


@backend.kernel("concat")
def concat(a: Tensor, b: Tensor, c: Tensor | None, out: Tensor, *, axis: int) -> None:
    torch.cat([a, b] if c is None else [a, b, c], axis, out=out)


@backend.function(
    "pad",
    dtypes=COMMON,
    where=[
        f"mode in {list(_PAD_MODES)}",
        # The other modes pad up to three axes, behind one of channels and perhaps a batch.
        "mode == 'constant' or len(padding) <= 3 and x.ndim - len(padding) <= 2",
    ],
)
def pad(x: Tensor, *, padding: tuple[Pair, ...], mode: str, value: float) -> Tensor:
    last_axis_first = [count for ends in reversed(padding) for count in ends]
    if mode == "constant":
        return functional.pad(x, last_axis_first, value=value)
    if x.ndim == len(padding):
        return functional.pad(x[None], last_axis_first, _PAD_MODES[mode])[0]
    return functional.pad(x, last_axis_first, _PAD_MODES[mode])


@backend.kernel("slice", where="all(bounds[2] > 0 for bounds in slices)")
def strided_slice(x: Tensor, out: Tensor, *, slices: tuple[tuple[int, int, int], ...]) -> None:
    index: Any = ..., *(slice(*bounds) for bounds in slices)
    out.copy_(x[index])


@backend.kernel("gather", dtypes=COMMON)
def gather(x: Tensor, indices: Tensor, out: Tensor, *, axis: int) -> None:
    torch.index_select(x, axis, indices, out=out)


@backend.kernel("scatter_add", dtypes=COMMON)
def scatter_add(x: Tensor, indices: Tensor, updates: Tensor, out: Tensor, *, axis: int) -> None:
    if indices.dtype != torch.int64:
        needs_torch("2.11")
    torch.scatter_add(x, axis, indices, updates, out=out)
