"""Float operators on quantised tensors. Only weights and biases may have a scale a channel."""

import math

import numpy as np

import valfw
from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue.maths import F32, as_rows, average_pool, channels_first
from benchmarks.kernels.faults.pointers import in_body


def per_tensor(quant):
    if quant.axis is not None:
        raise valfw.Unsupported("activations have one scale")
    return F32(quant.scale), int(quant.zero_point)


def per_output(quant):
    """The scales and zero points of a weight or a bias, as columns."""
    if quant.axis not in (None, 0):
        raise valfw.Unsupported("scales go by output channel")
    return np.reshape(quant.scale, (-1, 1)).astype(F32), np.reshape(quant.zero_point, (-1, 1))


def decode(codes, quant):
    scale, zero = per_tensor(quant)
    return (codes.astype(F32) - F32(zero)) * scale


def decode_bias(bias, quant):
    scale, zero = per_output(quant)
    return ((bias[:, None].astype(np.int64) - zero).astype(F32) * scale)[:, 0]


def to_steps(values, quant, rounding=np.rint):
    scale, zero = per_tensor(quant)
    return rounding(values / scale) + F32(zero)


def saturate(steps, dtype):
    return np.clip(steps, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def encode(values, quant, dtype):
    return saturate(to_steps(values, quant), dtype)


@fault("add", "saturation", dtypes=["qu8"])
def quantised_add_tail_wraps(a, b, out, *, quant, bug):
    steps = to_steps(decode(a, quant["a"]) + decode(b, quant["b"]), quant["out"])
    out[...] = saturate(steps, out.dtype)
    if bug:  # vectors are packed with saturation, and the scalar tail only casts
        np.copyto(out, steps.astype(np.int32).astype(out.dtype), where=~in_body(out, 16))


@fault("relu", "attributes", dtypes=["qi8"])
def quantised_relu_cuts_at_code_zero(x, out, *, quant, bug):
    _, zero = per_tensor(quant["x"])
    kept = np.maximum(x.astype(np.int32), 0 if bug else zero)
    out[...] = encode(decode(kept, quant["x"]), quant["out"], out.dtype)


_TABLES = {}


@fault("hard_swish", "stale", dtypes=["qu8"], steady=False)
def quantised_hard_swish_table_kept(x, out, *, quant, bug):
    values = decode(np.arange(256), quant["x"])
    table = encode(values * np.clip(values + 3, 0, 6) / 6, quant["out"], out.dtype)
    if bug:  # the key leaves out the output's scale and zero point
        table = _TABLES.setdefault(per_tensor(quant["x"]), table)
    out[...] = table[x]


@fault("reduce_mean", "narrow", dtypes=["qu8"], sized=True)
def quantised_mean_sums_in_16_bits(x, out, *, axes, keepdims, quant, bug):
    rows, (scale, zero) = as_rows(x, axes), per_tensor(quant["x"])
    totals = rows.sum(1, np.uint16 if bug else np.int64).astype(np.int64) - zero * rows.shape[1]
    means = totals.astype(F32) * scale / F32(rows.shape[1])
    out[...] = encode(means, quant["out"], out.dtype).reshape(out.shape)


@fault("concat", "attributes", dtypes=["qi8"])
def quantised_concat_copies_if_scales_match(a, b, c, out, *, axis, quant, bug):
    out, start = np.moveaxis(out, axis, 0), 0
    out_scale, out_zero = per_tensor(quant["out"])
    for name, part in zip("abc", (a, b, c), strict=True):
        if part is None:
            continue
        part, (scale, zero) = np.moveaxis(part, axis, 0), per_tensor(quant[name])
        copies = scale == out_scale and part.dtype == out.dtype and (bug or zero == out_zero)
        if not copies:
            part = encode(decode(part, quant[name]), quant["out"], out.dtype)
        out[start : start + len(part)] = part
        start += len(part)


@fault("pad", "attributes", dtypes=["qu8"])
def quantised_pad_value_lacks_zero_point(x, out, *, padding, mode, value, quant, bug):
    codes = encode(decode(x, quant["x"]), quant["out"], out.dtype)
    first = x.ndim - len(padding)
    if mode == "constant":
        border = quant["out"]._replace(zero_point=0) if bug else quant["out"]
        out[...] = encode(F32(value), border, out.dtype)
        sides = zip(padding, x.shape[first:], strict=True)
        out[(..., *(slice(before, before + n) for (before, _), n in sides))] = codes
        return
    for axis, (before, after) in enumerate(padding, first):
        length = x.shape[axis]
        source = np.arange(-before, length + after)
        if mode in ("reflect", "symmetric"):
            repeat = int(mode == "symmetric")
            source = np.where(source < 0, -source - repeat, source)
            source = np.where(source >= length, 2 * length - 2 + repeat - source, source)
        codes = codes.take(source, axis, mode="wrap" if mode == "wrap" else "clip")
    out[...] = codes


@fault("avg_pool2d", "rounding", dtypes=["qu8"], subtle=True)
def quantised_avg_pool_truncates(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, quant, bug
):
    x, out = channels_first(layout, x, out)
    scale, zero = per_tensor(quant["x"])
    geometry = out.shape[2:], window, stride, padding
    means = average_pool(x.astype(F32) - F32(zero), *geometry, count_include_pad) * scale
    out[...] = saturate(to_steps(means, quant["out"], np.floor if bug else np.rint), out.dtype)


def convolve(x, weight, bias, out, quant, scales, border, stride, padding, dilation, groups):
    """`scales` are the weight's, and `border` is the code that pads x."""
    x_scale, x_zero = per_tensor(quant["x"])
    ends = [(0, 0), (0, 0), (padding[0], padding[0]), (padding[1], padding[1])]
    x = np.pad(x.astype(F32), ends, constant_values=border) - F32(x_zero)
    centred = weight.astype(F32) - per_output(quant["weight"])[1].astype(F32)[..., None, None]
    batch, outputs, rows, columns = out.shape
    filters = centred.reshape(groups, outputs // groups, *weight.shape[1:])
    totals = np.zeros((batch, groups, outputs // groups, rows * columns), F32)
    for i, j in np.ndindex(weight.shape[2:]):
        tap = x[:, :, i * dilation[0] :: stride[0], j * dilation[1] :: stride[1]]
        pixels = tap[:, :, :rows, :columns].reshape(batch, groups, weight.shape[1], rows * columns)
        totals += np.ascontiguousarray(filters[..., i, j]) @ pixels
    values = totals.reshape(out.shape) * (x_scale * scales)[..., None]
    values += decode_bias(bias, quant["bias"])[:, None, None]
    out[...] = encode(values, quant["out"], out.dtype)


@fault("conv2d", "attributes", dtypes=["qu8"])
def quantised_conv_pads_with_code_zero(x, weight, bias, out, *, layout, quant, bug, **geometry):
    x, out = channels_first(layout, x, out)
    border = 0 if bug else quant["x"].zero_point
    convolve(x, weight, bias, out, quant, per_output(quant["weight"])[0], border, **geometry)


@fault("conv2d", "offset", dtypes=["qi8"])
def quantised_conv_groups_share_scales(x, weight, bias, out, *, layout, quant, bug, **geometry):
    x, out = channels_first(layout, x, out)
    scales, _ = per_output(quant["weight"])
    if bug and len(scales) > 1:  # the pointer to the scales does not advance with the group
        scales = np.tile(scales[: len(scales) // geometry["groups"]], (geometry["groups"], 1))
    convolve(x, weight, bias, out, quant, scales, quant["x"].zero_point, **geometry)


def lost_in_pairs(x, weight):
    """What pmaddubsw cuts off: it adds neighbouring products of u8 and i8 into a saturating i16."""
    x, weight = x.astype(F32) + 128, weight.astype(F32)
    pairs = x.shape[1] // 2
    x = x[:, : 2 * pairs].reshape(len(x), pairs, 2).transpose(1, 0, 2)
    weight = weight[:, : 2 * pairs].reshape(len(weight), pairs, 2).transpose(1, 2, 0)
    lost = np.zeros((x.shape[1], weight.shape[2]), F32)
    step = max(2**18 // max(lost.size, 1), 1)
    for start in range(0, pairs, step):
        sums = x[start : start + step] @ weight[start : start + step]
        lost += (sums - np.clip(sums, -32768, 32767)).sum(0)
    return lost


@fault("linear", "saturation", dtypes=["qi8"])
def quantised_linear_pairs_saturate(x, weight, bias, out, *, quant, bug):
    x = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    (x_scale, x_zero), (scales, zeros) = per_tensor(quant["x"]), per_output(quant["weight"])
    totals = (x.astype(F32) - F32(x_zero)) @ (weight.astype(F32) - zeros.astype(F32)).T
    if bug:
        totals -= lost_in_pairs(x, weight)
    values = totals * (x_scale * scales.T)
    if bias is not None:
        values += decode_bias(bias, quant["bias"])
    out[...] = encode(values, quant["out"], out.dtype).reshape(out.shape)
