"""Float operators on 8-bit tensors that have scales and zero points."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
    merged,
    nchw,
    silu,
    wide,
)
from benchmarks.kernels.faults.catalogue_third.images import average, resized


def parameters(quant, rank):
    shape = [1] * rank
    if quant.axis is not None:
        shape[quant.axis] = -1
    return (np.asarray(p, F32).reshape(shape) for p in (quant.scale, quant.zero_point))


def decoded(x, quant):
    scale, zero_point = parameters(quant, x.ndim)
    return (wide(x) - zero_point) * scale


def encoded(y, quant, dtype):
    scale, zero_point = parameters(quant, y.ndim)
    return np.clip(np.rint(y / scale) + zero_point, np.iinfo(dtype).min, np.iinfo(dtype).max)


@fault("leaky_relu", "narrow", dtypes=["qi8"], subtle=True)
def q_leaky_relu_slope_has_seven_bits(x, out, *, alpha, quant, bug):
    x, slope = decoded(x, quant["x"]), F32(round(alpha * 128) / 128 if bug else alpha)
    out[...] = encoded(np.where(x > 0, x, slope * x), quant["out"], out.dtype)


@fault("silu", "saturation", dtypes=["qi8", "qu8"])
def q_silu_table_stops_one_short(x, out, *, quant, bug):
    result = encoded(silu(decoded(x, quant["x"])), quant["out"], out.dtype)
    out[...] = np.where(x == np.iinfo(x.dtype).max, 0, result) if bug else result


@fault("sub", "degenerate", dtypes=["qi8"])
def q_sub_scalar_first_swaps_data_only(a, b, out, *, quant, bug):
    of_a, of_b = quant["a"], quant["b"]
    if bug and a.size == 1 < b.size and of_a.axis is None and of_b.axis is None:
        of_a, of_b = of_b, of_a
    out[...] = encoded(decoded(a, of_a) - decoded(b, of_b), quant["out"], out.dtype)


@fault("avg_pool2d", "attributes", dtypes=["qu8"])
def q_avg_pool_border_buffer_is_zero_bytes(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, quant, bug
):
    scale, zero_point = parameters(quant["x"], 4)
    border = float((-zero_point * scale).flat[0]) if bug and x.size else 0
    image, sides = nchw(decoded(x, quant["x"]), layout), nchw(out, layout).shape[2:]
    means = np.empty(out.shape, F32)
    nchw(means, layout)[...] = average(
        image, sides, window, stride, padding, count_include_pad, border=border
    )
    out[...] = encoded(means, quant["out"], out.dtype)


@fault("linear", "narrow", dtypes=["qi8"], sized=True)
def q_linear_weight_sums_packed_as_int16(x, weight, bias, out, *, quant, bug):
    y = decoded(x, quant["x"]) @ decoded(weight, quant["weight"]).T
    if bug and quant["x"].axis is None and quant["weight"].axis in (None, 0):
        # The input's zero point is taken out by the sums of the weight's rows.
        lost = weight.sum(1, np.int64) - weight.sum(1, np.int16)
        y += lost * (quant["x"].zero_point * quant["x"].scale * quant["weight"].scale)
    if bias is not None:
        y += decoded(bias, quant["bias"])
    out[...] = encoded(y, quant["out"], out.dtype)


@fault("concat", "attributes", dtypes=["qu8"])
def q_concat_third_input_keeps_second_zero_point(a, b, c, out, *, axis, quant, bug):
    parts = [decoded(a, quant["a"]), decoded(b, quant["b"])]
    if c is not None:
        of_c = quant["c"]
        if bug and of_c.axis is None and quant["b"].axis is None:
            of_c = of_c._replace(zero_point=quant["b"].zero_point)
        parts.append(decoded(c, of_c))
    out[...] = encoded(np.concatenate(parts, axis), quant["out"], out.dtype)


@fault("reduce_mean", "rounding", dtypes=["qu8", "qi8"], subtle=True)
def q_mean_rounded_in_input_steps_first(x, out, *, axes, keepdims, quant, bug):
    mean = merged(decoded(x, quant["x"]), axes).mean(-1).reshape(out.shape)
    if bug and quant["x"].axis is None:
        mean = np.rint(mean / F32(quant["x"].scale)) * F32(quant["x"].scale)
    out[...] = encoded(mean, quant["out"], out.dtype)


@fault("resize", "rounding", dtypes=["qu8"], subtle=True)
def q_resize_row_buffer_holds_bytes(
    x, out, *, size, mode, coordinates, rounding, layout, quant, bug
):
    y = resized(nchw(decoded(x, quant["x"]), layout), 3, size[1], mode, coordinates, rounding)
    if bug and quant["x"].axis is None:
        y = np.rint(y / F32(quant["x"].scale)) * F32(quant["x"].scale)
    result = np.empty(out.shape, F32)
    nchw(result, layout)[...] = resized(y, 2, size[0], mode, coordinates, rounding)
    out[...] = encoded(result, quant["out"], out.dtype)
