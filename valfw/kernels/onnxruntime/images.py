"""Convolution, pooling and resizing."""

from typing import Any

import numpy as np

from valfw.kernels.onnxruntime.adapter import FLOATS, UP_TO_F32, Pair, backend
from valfw.kernels.onnxruntime.quantised import BYTES, Quants, operand, scaling
from valfw.kernels.onnxruntime.session import CONTRIB, run
from valfw.tensors.dtypes import Array


def _sliding(stride: Pair, padding: Pair, **further: Any) -> dict[str, Any]:
    return {"strides": stride, "pads": (*padding, *padding), **further}


@backend.kernel("conv2d", dtypes=[*UP_TO_F32, *BYTES], layouts=["NCHW"])
def conv2d(
    x: Array,
    weight: Array,
    bias: Array,
    out: Array,
    *,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
    quant: Quants,
) -> None:
    attributes = _sliding(stride, padding, dilations=dilation, group=groups)
    if quant:
        operands = [*operand(x, quant["x"]), *operand(weight, quant["weight"], channels=0)]
        run("QLinearConv", [*operands, *scaling(out, quant["out"]), bias], out, **attributes)
    else:
        run("Conv", [x, weight, bias], out, **attributes)


@backend.kernel("conv_transpose2d", dtypes=UP_TO_F32, layouts=["NCHW"])
def conv_transpose2d(
    x: Array,
    weight: Array,
    bias: Array | None,
    out: Array,
    *,
    stride: Pair,
    padding: Pair,
    output_padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> None:
    attributes = _sliding(stride, padding, dilations=dilation, group=groups)
    run("ConvTranspose", [x, weight, bias], out, output_padding=output_padding, **attributes)


@backend.kernel("max_pool2d", dtypes=[*FLOATS, "i8", "u8"], layouts=["NCHW"])
def max_pool2d(
    x: Array, out: Array, *, window: Pair, stride: Pair, padding: Pair, ceil_mode: bool, layout: str
) -> None:
    attributes = _sliding(stride, padding, kernel_shape=window, ceil_mode=int(ceil_mode))
    run("MaxPool", [x], out, **attributes)


@backend.kernel("avg_pool2d", dtypes=[*UP_TO_F32, *BYTES], layouts=["NCHW"])
def avg_pool2d(
    x: Array,
    out: Array,
    *,
    window: Pair,
    stride: Pair,
    padding: Pair,
    ceil_mode: bool,
    count_include_pad: bool,
    layout: str,
    quant: Quants,
) -> None:
    attributes = _sliding(stride, padding, kernel_shape=window, ceil_mode=int(ceil_mode))
    attributes["count_include_pad"] = int(count_include_pad)
    if quant:
        inputs = [*operand(x, quant["x"]), *scaling(out, quant["out"])]
        run(f"{CONTRIB}.QLinearAveragePool", inputs, out, **attributes)
    else:
        run("AveragePool", [x], out, **attributes)


@backend.kernel("resize", dtypes=UP_TO_F32)
def resize(
    x: Array, out: Array, *, size: Pair, mode: str, coordinates: str, rounding: str, layout: str
) -> None:
    run(
        "Resize",
        [x, None, None, np.array(out.shape, np.int64)],
        out,
        mode=mode,
        coordinate_transformation_mode=coordinates,
        nearest_mode=rounding,
    )
