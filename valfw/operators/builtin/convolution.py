"""Convolutions, and the gradients of conv2d. References work in NCHW, whatever the layout."""

from typing import Any

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.model.patterns import Shape
from valfw.names import FLOATS
from valfw.operators.builtin.windows import WINDOWED, Pair, covering, padded, windows

_FACTOR = numbers(span=0.38, along=(1, 2, 3))


def _places(
    x: TensorInfo, window: Shape, stride: Pair, padding: Pair, dilation: Pair = (1, 1)
) -> list[int]:
    """How many times the window fits along H and along W."""
    sides = zip(x.shape[2:], window, stride, padding, dilation, strict=True)
    return [(n + 2 * pad - gap * (k - 1) - 1) // step + 1 for n, k, step, pad, gap in sides]


def _convolved(
    x: TensorInfo, weight: TensorInfo, bias: TensorInfo, *, groups: int, **window: Pair
) -> TensorInfo:
    sides = _places(x, weight.shape[2:], **window)
    return TensorInfo((x.shape[0], weight.shape[0], *sides), x.dtype)


def _filtered(pixels: Any, weight: Any, groups: int) -> Any:
    """The product of each window with each filter of its group."""
    o, c, kh, kw = weight.shape
    n, _, oh, ow, _, _ = pixels.shape
    patches = pixels.transpose(0, 1, 4, 5, 2, 3).reshape(n, groups, c * kh * kw, oh * ow)
    filters = weight.reshape(groups, o // groups, c * kh * kw)
    return (filters @ patches).reshape(n, o, oh, ow)


def _transposed(x: Any, weight: Any, sides: Shape, groups: int, **geometry: Pair) -> Any:
    """The transpose of a convolution of images with these sides."""
    c, f, kh, kw = weight.shape
    by_output = weight.reshape(groups, c // groups, f, kh, kw).swapaxes(1, 2)
    filters = by_output.reshape(groups * f, c // groups, kh, kw)
    return _filtered(covering(x, sides, (kh, kw), **geometry), filters, groups)


def _backward(
    grad_out: Any, x: Any, weight: Any, bias: Any, *, groups: int, **geometry: Pair
) -> tuple[Any, Any, Any]:
    n, o, oh, ow = grad_out.shape
    _, c, kh, kw = weight.shape
    image = padded(x, geometry["padding"], geometry["padding"], 0)
    pixels = windows(image, (kh, kw), geometry["stride"], geometry["dilation"])
    patches = pixels.transpose(1, 4, 5, 0, 2, 3).reshape(groups, c * kh * kw, n * oh * ow)
    by_filter = grad_out.swapaxes(0, 1).reshape(groups, o // groups, n * oh * ow)
    grad_weight = (by_filter @ patches.mT).reshape(weight.shape)
    grad_x = _transposed(grad_out, weight, x.shape[2:], groups, **geometry)
    return grad_x, grad_weight, np.sum(grad_out, axis=(0, 2, 3))


@operator(
    "conv2d",
    shapes={"x": "N C H W", "weight": "O C//groups KH KW", "bias": "O"},
    sizes={"KH": 3, "KW": 2},
    dtypes={"x": FLOATS, "weight": "x", "bias": "x"},
    values={
        **dict.fromkeys(["x", "weight", "bias"], _FACTOR),
        "stride": [(2, 1)],
        "padding": [(1, 2)],
        "dilation": [(1, 2)],
        "groups": [2],
    },
    layouts=["x", "out"],
    rules={
        **WINDOWED,
        "dilation": "min(dilation) >= 1",
        "weight_shape": ["weight.ndim == 4", "weight.shape[1] * groups == C", "min(KH, KW) >= 1"],
        "groups": "groups > 0 and O % groups == 0",
        "bias_shape": "bias.shape == [O]",
        "fits": [
            "dilation[0] * (KH - 1) < H + 2 * padding[0]",
            "dilation[1] * (KW - 1) < W + 2 * padding[1]",
        ],
    },
    infer=_convolved,
    biases={"bias": ["x", "weight"]},
    backward=_backward,
)
def conv2d(
    x: Any,
    weight: Any,
    bias: Any,
    *,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    groups: int = 1,
) -> Any:
    """Cross-correlation with zero padding on both sides.

    weight is (O, C/groups, KH, KW) in both layouts.
    """
    pixels = windows(padded(x, padding, padding, 0), weight.shape[2:], stride, dilation)
    return _filtered(pixels, weight, groups) + bias[:, None, None]


def _spread_sides(
    x: Any, weight: Any, stride: Pair, padding: Pair, output_padding: Pair, dilation: Pair
) -> Shape:
    axes = zip(
        x.shape[2:], weight.shape[2:], stride, padding, output_padding, dilation, strict=True
    )
    return tuple(
        (n - 1) * step + gap * (k - 1) + 1 - 2 * pad + extra for n, k, step, pad, extra, gap in axes
    )


def _spread(
    x: TensorInfo, weight: TensorInfo, bias: TensorInfo | None, *, groups: int, **window: Pair
) -> TensorInfo:
    sides = _spread_sides(x, weight, **window)
    return TensorInfo((x.shape[0], weight.shape[1] * groups, *sides), x.dtype)


@operator(
    "conv_transpose2d",
    shapes={"x": "N C H W", "weight": "C F KH KW", "bias": "F*groups"},
    sizes={"KH": 3, "KW": 2},
    dtypes={"x": FLOATS, "weight": "x", "bias": "x"},
    values={
        **dict.fromkeys(["x", "weight", "bias"], _FACTOR),
        "stride": [(2, 3)],
        "padding": [(1, 2)],
        "output_padding": [(1, 2)],
        "dilation": [(1, 2)],
        "groups": [2],
    },
    layouts=["x", "out"],
    rules={
        **WINDOWED,
        "dilation": "min(dilation) >= 1",
        "output_padding": [
            "0 <= output_padding[0] < max(stride[0], dilation[0])",
            "0 <= output_padding[1] < max(stride[1], dilation[1])",
        ],
        "weight_shape": ["weight.ndim == 4", "weight.shape[0] == C", "min(KH, KW) >= 1"],
        "groups": "groups > 0 and C % groups == 0",
        "fits": [
            "min(H, W) >= 1",
            "stride[0] * (H - 1) + dilation[0] * (KH - 1) + output_padding[0] >= 2 * padding[0]",
            "stride[1] * (W - 1) + dilation[1] * (KW - 1) + output_padding[1] >= 2 * padding[1]",
        ],
    },
    infer=_spread,
    biases={"bias": ["x", "weight"]},
)
def conv_transpose2d(
    x: Any,
    weight: Any,
    bias: Any = None,
    *,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    output_padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    groups: int = 1,
) -> Any:
    """The transpose of conv2d: each pixel adds its multiple of the filters, `stride` apart.

    `padding` is cut from both sides of the result, and `output_padding` added at the bottom and
    the right. weight is (C, F, KH, KW) in both layouts, for F output channels in each group.
    """
    sides = _spread_sides(x, weight, stride, padding, output_padding, dilation)
    out = _transposed(x, weight, sides, groups, stride=stride, padding=padding, dilation=dilation)
    return out if bias is None else out + bias[:, None, None]
