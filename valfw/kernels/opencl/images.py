"""Launches the kernels of windows.cl and crop_resize.cl."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.kernels.opencl.arguments import permuted, with_strides, working
from valfw.kernels.opencl.launch import launch
from valfw.tensors.dtypes import Array

Pair = tuple[int, int]


def _channels_first(layout: str, *images: View) -> list[View]:
    return [permuted(image, (0, 3, 1, 2)) if layout == "NHWC" else image for image in images]


def _sides(
    x: View, out: View, window: Sequence[int], stride: Pair, padding: Pair, dilation: Pair = (1, 1)
) -> list[Array]:
    """The structs `Side`, down and across."""
    sides = zip(x.shape[2:], out.shape[2:], window, stride, padding, dilation, strict=True)
    return [np.array(side, np.int64) for side in sides]


def conv2d(
    x: View,
    weight: View,
    bias: View,
    out: View,
    *,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> None:
    x, out = _channels_first(layout, x, out)
    filters, channels, *window = weight.shape
    tensors = (
        *with_strides(x),
        *with_strides(weight),
        bias,
        *bias.element_strides,
        *with_strides(out),
    )
    sides = _sides(x, out, window, stride, padding, dilation)
    launch("conv2d", out.size, *tensors, *sides, out.size, channels, filters // groups, groups)


def _pool(
    x: View,
    out: View,
    window: Pair,
    stride: Pair,
    padding: Pair,
    layout: str,
    *,
    average: bool,
    count_padding: bool = False,
) -> None:
    x, out = _channels_first(layout, x, out)
    # float32 holds every 8-bit integer, which saves a compilation.
    work = np.float32 if x.dtype.itemsize == 1 else working(x.dtype)
    sizes = *_sides(x, out, window, stride, padding), out.size, out.shape[1]
    launch(
        "pool",
        out.size,
        *with_strides(x),
        *with_strides(out),
        *sizes,
        average,
        count_padding,
        work=work,
    )


def max_pool2d(
    x: View, out: View, *, window: Pair, stride: Pair, padding: Pair, ceil_mode: bool, layout: str
) -> None:
    """The shape of `out` says all that `ceil_mode` does."""
    _pool(x, out, window, stride, padding, layout, average=False)


def avg_pool2d(
    x: View,
    out: View,
    *,
    window: Pair,
    stride: Pair,
    padding: Pair,
    ceil_mode: bool,
    count_include_pad: bool,
    layout: str,
) -> None:
    _pool(x, out, window, stride, padding, layout, average=True, count_padding=count_include_pad)


def crop_resize(
    x: View,
    boxes: View,
    box_index: View,
    out: View,
    *,
    crop_size: tuple[int, int],
    method: str,
    extrapolation: float,
) -> None:
    args: list[Any] = []
    for view in x, boxes, box_index, out:
        args += view, *view.element_strides
    pixels = math.prod(out.shape[:3])
    # A device's own division may be 2.5 ULP off, so the kernel builds on these.
    reciprocals = np.float32(1) / np.array(crop_size, np.float32)
    sizes = pixels, *x.shape[1:], *crop_size, *reciprocals
    options = method == "bilinear", extrapolation
    launch("crop_resize", pixels, *args, *sizes, *options, work=np.float32)
