"""Convolutions. References work in NCHW, whatever the layout."""

from typing import Any

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.model.patterns import Shape
from valfw.names import FLOATS
from valfw.operators.builtin.windows import WINDOWED, Pair, padded, windows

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
    o, c, kh, kw = weight.shape
    pixels = windows(padded(x, padding, padding, 0), (kh, kw), stride, dilation)
    n, _, oh, ow, _, _ = pixels.shape
    patches = pixels.transpose(0, 1, 4, 5, 2, 3).reshape(n, groups, c * kh * kw, oh * ow)
    filters = weight.reshape(groups, o // groups, c * kh * kw)
    return (filters @ patches).reshape(n, o, oh, ow) + bias[:, None, None]


def _spread_sides(
    x: Any, weight: Any, stride: Pair, padding: Pair, output_padding: Pair, dilation: Pair
) -> list[int]:
    axes = zip(
        x.shape[2:], weight.shape[2:], stride, padding, output_padding, dilation, strict=True
    )
    return [
        (n - 1) * step + gap * (k - 1) + 1 - 2 * pad + extra for n, k, step, pad, extra, gap in axes
    ]


def _spread(
    x: TensorInfo, weight: TensorInfo, bias: TensorInfo | None, *, groups: int, **window: Pair
) -> TensorInfo:
    sides = _spread_sides(x, weight, **window)
    return TensorInfo((x.shape[0], weight.shape[1] * groups, *sides), x.dtype)


def _stuffed(x: Any, axis: int, step: int, first: int, length: int) -> Any:
    """An axis of `length` zeros, with the pixels `step` apart from the place `first` on."""
    pixel, between = np.divmod(np.arange(length) - first, step)
    is_pixel = (between == 0) & (pixel >= 0) & (pixel < x.shape[axis])
    with_zeros = padded(x, (0, 0), (1, 0) if axis == 2 else (0, 1), 0)
    return np.take(with_zeros, np.where(is_pixel, pixel, -1), axis)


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
    c, f, kh, kw = weight.shape
    for i, side in enumerate(_spread_sides(x, weight, stride, padding, output_padding, dilation)):
        reach = dilation[i] * (weight.shape[2 + i] - 1)
        x = _stuffed(x, 2 + i, stride[i], reach - padding[i], side + reach)
    by_output = weight.reshape(groups, c // groups, f, kh, kw).swapaxes(1, 2)
    filters = by_output.reshape(groups * f, c // groups, kh, kw)[..., ::-1, ::-1]
    bias = np.zeros(groups * f) if bias is None else bias
    return conv2d(x, filters, bias, dilation=dilation, groups=groups)
