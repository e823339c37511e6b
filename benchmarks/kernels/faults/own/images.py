"""Kernels of a depthwise convolution, which work with the channels last."""

import numpy as np

from benchmarks.kernels.faults import fault

F32 = np.float32
NHWC = {"layouts": ["NHWC"]}


def bordered(x, pad):
    batch, height, width, channels = x.shape
    image = np.zeros((batch, height + 2 * pad, width + 2 * pad, channels), F32)
    image[:, pad : pad + height, pad : pad + width] = x
    return image


def convolve(image, weight, bias, out, stride, dilation, relu6):
    sums, (height, width) = np.zeros(out.shape, F32), out.shape[1:3]
    for i, j in np.ndindex(weight.shape[:2]):
        taps = image[:, i * dilation :: stride, j * dilation :: stride][:, :height, :width]
        sums += taps * weight[i, j].astype(F32)
    if bias is not None:
        sums += bias.astype(F32)
    out[...] = np.minimum(np.maximum(sums, 0), 6) if relu6 else sums


@fault("depthwise_conv", "attributes", dtypes=["f32"], **NHWC)
def depthwise_relu6_needs_a_bias(x, weight, bias, out, *, stride, pad, dilation, relu6, bug, **_):
    epilogue = bias is not None or not bug
    convolve(bordered(x, pad), weight, bias, out, stride, dilation, relu6 and epilogue)


@fault("depthwise_conv", "tail", dtypes=["f16"], **NHWC)
def depthwise_tail_rewinds_bias(x, weight, bias, out, *, stride, pad, dilation, relu6, bug, **_):
    if bug and bias is not None:
        tail = len(bias) % 16
        bias = np.concatenate([bias[: len(bias) - tail], bias[:tail]])
    convolve(bordered(x, pad), weight, bias, out, stride, dilation, relu6)


@fault("depthwise_conv", "attributes", dtypes=["f32"], sized=True, **NHWC)
def depthwise_3x3s2_not_dilated(x, weight, bias, out, *, stride, pad, dilation, relu6, bug, **_):
    special = weight.shape[:2] == (3, 3) and stride == 2 and len(weight[0, 0]) % 8 == 0
    convolve(bordered(x, pad), weight, bias, out, stride, 1 if bug and special else dilation, relu6)


@fault("depthwise_conv", "degenerate", dtypes=["f32"], **NHWC)
def depthwise_one_border_at_a_time(x, weight, bias, out, *, stride, pad, dilation, relu6, bug, **_):
    image, width = bordered(x, pad), x.shape[2]
    convolve(image, weight, bias, out, stride, dilation, relu6)
    if bug and width:  # a window over the left border is not checked against the right one
        image[:, :, pad + width :] = image[:, :, pad + width - 1, None]
        convolve(image, weight, bias, out[:, :, : -(-pad // stride)], stride, dilation, relu6)


@fault("depthwise_conv", "layout", dtypes=["f32"])
def depthwise_layout_is_guessed(x, weight, bias, out, *, stride, pad, dilation, relu6, layout, bug):
    # The layout is guessed from where the channels are, which fails if the width equals them.
    guessed = x.shape[3] == out.shape[3] == weight.shape[2] and x.shape == out.shape
    if layout == "NCHW" and not (bug and guessed and x.shape[1] == x.shape[3]):
        x, out = x.transpose(0, 2, 3, 1), out.transpose(0, 2, 3, 1)
    convolve(bordered(x, pad), weight, bias, out, stride, dilation, relu6)
