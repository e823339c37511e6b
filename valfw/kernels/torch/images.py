"""Convolution, pooling and resizing."""

from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import CUDA, Pair, backend, in_layout
from valfw.names import FLOATS

# torch lets cuDNN round to tf32 unless told otherwise, and documents that.
CONVOLUTION: dict[str, Any] = {"matmul_inputs": "tf32"} if CUDA else {}

# torch has two ways to find the nearest pixel, by coordinates and rounding.
_NEAREST = {
    ("asymmetric", "floor"): "nearest",
    ("half_pixel", "round_prefer_ceil"): "nearest-exact",
}


@backend.function("conv2d", grad=True, **CONVOLUTION)
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> Tensor:
    return in_layout(
        layout, x, lambda x: functional.conv2d(x, weight, bias, stride, padding, dilation, groups)
    )


@backend.function("conv_transpose2d", **CONVOLUTION)
def conv_transpose2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *,
    stride: Pair,
    padding: Pair,
    output_padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> Tensor:
    geometry = stride, padding, output_padding, groups, dilation
    return in_layout(layout, x, lambda x: functional.conv_transpose2d(x, weight, bias, *geometry))


@backend.function("max_pool2d", dtypes=FLOATS if CUDA else (*FLOATS, "i8", "u8"))
def max_pool2d(
    x: Tensor, *, window: Pair, stride: Pair, padding: Pair, ceil_mode: bool, layout: str
) -> Tensor:
    return in_layout(
        layout, x, lambda x: functional.max_pool2d(x, window, stride, padding, ceil_mode=ceil_mode)
    )


@backend.function("avg_pool2d", grad=True)
def avg_pool2d(
    x: Tensor,
    *,
    window: Pair,
    stride: Pair,
    padding: Pair,
    ceil_mode: bool,
    count_include_pad: bool,
    layout: str,
) -> Tensor:
    geometry = window, stride, padding, ceil_mode, count_include_pad
    return in_layout(layout, x, lambda x: functional.avg_pool2d(x, *geometry))


@backend.function(
    "resize",
    where=[
        "mode != 'linear' or coordinates != 'asymmetric'",
        f"mode != 'nearest' or [coordinates, rounding] in {[list(way) for way in _NEAREST]}",
    ],
)
def resize(
    x: Tensor, *, size: Pair, mode: str, coordinates: str, rounding: str, layout: str
) -> Tensor:
    interpolate = partial(functional.interpolate, size=size)
    if mode == "nearest":
        return in_layout(layout, x, partial(interpolate, mode=_NEAREST[coordinates, rounding]))
    corners = coordinates == "align_corners"
    return in_layout(layout, x, partial(interpolate, mode="bilinear", align_corners=corners))
