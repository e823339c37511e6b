"""Kernels on integers with a scale and a zero point."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    as_rows,
    by_channel,
    nchw,
    transposed_conv,
    wide,
    window_counts,
    window_sums,
)

BYTES = ["qu8", "qi8"]


def per_tensor(*quants):
    return all(np.ndim(q.scale) == np.ndim(q.zero_point) == 0 for q in quants)


def parameters(quant, rank):
    """The scale and the zero point, shaped to broadcast against their tensor."""
    for value in (quant.scale, quant.zero_point):
        value = np.asarray(value, np.float64)
        yield value.reshape(-1, *[1] * (rank - 1 - quant.axis % rank)) if value.ndim else value


def real(codes, quant):
    scale, zero_point = parameters(quant, codes.ndim)
    return (wide(codes) - zero_point) * scale


def unsaturated(values, quant):
    scale, zero_point = parameters(quant, np.ndim(values))
    return np.rint(values / scale) + zero_point


def encode(values, quant, dtype):
    limits = np.iinfo(dtype)
    return np.clip(unsaturated(values, quant), limits.min, limits.max).astype(dtype)


def encode_image(image, out, quant, layout):
    """Stores an NCHW result. The axis of `quant` counts in the output's own layout."""
    values = np.empty(out.shape)
    nchw(values, layout)[...] = image
    out[...] = encode(values, quant, out.dtype)


@fault("clamp", "saturation", dtypes=BYTES)
def quantised_clamp_limits_wrap(x, out, *, low, high, quant, bug):
    result = encode(real(x, quant["x"]), quant["out"], out.dtype)
    for limit, apply in ((low, np.maximum), (high, np.minimum)):
        if limit is None:
            continue
        limit = np.full(out.shape, limit, np.float64)
        if bug:
            code = unsaturated(limit, quant["out"]).astype(np.int32).astype(out.dtype)
        else:
            code = encode(limit, quant["out"], out.dtype)
        result = apply(result, code)
    out[...] = result


@fault("elu", "saturation", dtypes=BYTES)
def quantised_elu_table_lacks_last_entry(x, out, *, alpha, quant, bug):
    def elu(codes):
        values = real(codes, quant["x"])
        values = np.where(values > 0, values, alpha * np.expm1(values))
        return encode(values, quant["out"], out.dtype)

    if not per_tensor(quant["x"], quant["out"]):
        out[...] = elu(x)
        return
    limits = np.iinfo(x.dtype)
    codes = np.arange(limits.min, limits.max if bug else limits.max + 1)
    table = np.zeros(256, out.dtype)
    table[: len(codes)] = elu(codes)
    out[...] = table[x.astype(np.int32) - limits.min]


@fault("sub", "degenerate", dtypes=BYTES)
def quantised_sub_swaps_operands_but_not_zero_points(a, b, out, *, quant, bug):
    qa, qb = quant["a"], quant["b"]
    if a.size == 1 < b.size and per_tensor(qa, qb):
        # The vector goes first and the scalar second, and negated scales undo the swap.
        first, second = (qa, qb) if bug else (qb, qa)
        vector = (wide(b) - first.zero_point) * -float(qb.scale)
        difference = vector - (wide(a) - second.zero_point) * -float(qa.scale)
    else:
        difference = real(a, qa) - real(b, qb)
    out[...] = encode(difference, quant["out"], out.dtype)


@fault("reduce_mean", "rounding", dtypes=BYTES, subtle=True)
def quantised_mean_rounds_to_input_step_first(x, out, *, axes, keepdims, quant, bug):
    rows = as_rows(real(x, quant["x"]), axes)
    mean = rows.sum(-1) / rows.shape[-1]
    if bug and per_tensor(quant["x"]):
        # The integer sum is divided before it is rescaled, which a finer output step shows.
        mean = real(unsaturated(mean, quant["x"]), quant["x"])
    out[...] = encode(mean.reshape(out.shape), quant["out"], out.dtype)


@fault("concat", "attributes", dtypes=BYTES)
def quantised_concat_copies_on_equal_scale_alone(a, b, c, out, *, axis, quant, bug):
    target = quant["out"]
    parts = [(t, quant[name]) for name, t in zip("abc", (a, b, c), strict=True) if t is not None]
    if not per_tensor(target, *(source for _, source in parts)):
        values = np.concatenate([real(*part) for part in parts], axis)
        out[...] = encode(values, target, out.dtype)
        return
    pieces = []
    for codes, source in parts:
        same = source.scale == target.scale and (bug or source.zero_point == target.zero_point)
        pieces.append(codes if same else encode(real(codes, source), target, out.dtype))
    out[...] = np.concatenate(pieces, axis)


@fault("avg_pool2d", "narrow", dtypes=BYTES, sized=True)
def quantised_avg_pool2d_sums_in_16_bits(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, quant, bug
):
    if out.size == 0:
        return
    source, image = quant["x"], nchw(x, layout)
    geometry = (nchw(out, layout).shape[2:], window, stride, padding)
    if per_tensor(source):
        sums = window_sums(image.astype(np.int64) - int(source.zero_point), *geometry)
        sums = wide(sums.astype(np.int16) if bug else sums) * source.scale
    else:
        sums = window_sums(nchw(real(x, source), layout), *geometry)
    counts = window_counts(image.shape[2:], *geometry, count_include_pad)
    encode_image(sums / counts, out, quant["out"], layout)


@fault("conv_transpose2d", "attributes", dtypes=BYTES)
def quantised_conv_transpose2d_upsamples_with_raw_zeros(
    x, weight, bias, out, *, stride, padding, output_padding, dilation, groups, layout, quant, bug
):
    image = nchw(real(x, quant["x"]), layout)
    # The pixels are spread out, so that a convolution of stride 1 does the rest.
    spread = [max((n - 1) * step + 1, 0) for n, step in zip(image.shape[2:], stride, strict=True)]
    gap = real(np.zeros(()), quant["x"]) if bug and per_tensor(quant["x"]) else 0.0
    upsampled = np.full((*image.shape[:2], *spread), gap)
    upsampled[:, :, :: stride[0], :: stride[1]] = image
    filters, size = real(weight, quant["weight"]), nchw(out, layout).shape[2:]
    result = transposed_conv(upsampled, filters, size, (1, 1), padding, dilation, groups)
    if bias is not None:
        result += by_channel(real(bias, quant["bias"]))
    encode_image(result, out, quant["out"], layout)


def lost_to_saturation(x, weight):
    """What the dot products lose if pairs of u8 by i8 products are added in saturating i16."""
    paired = x.shape[1] - x.shape[1] % 2
    unsigned = x[:, :paired].astype(np.int32) - np.iinfo(x.dtype).min
    signed = weight[:, :paired].astype(np.int32) - (np.iinfo(weight.dtype).min + 128)
    lost = np.zeros((len(x), len(weight)))
    for row, codes in enumerate(unsigned):
        pairs = codes[::2] * signed[:, ::2] + codes[1::2] * signed[:, 1::2]
        lost[row] = (pairs - np.clip(pairs, -(2**15), 2**15 - 1)).sum(-1)
    return lost


@fault("linear", "saturation", dtypes=BYTES)
def quantised_linear_pair_sums_saturate(x, weight, bias, out, *, quant, bug):
    qx, qw = quant["x"], quant["weight"]
    total = as_rows(real(x, qx), [-1]) @ real(weight, qw).T
    if bug and per_tensor(qx) and (per_tensor(qw) or qw.axis % 2 == 0):
        total -= lost_to_saturation(as_rows(x, [-1]), weight) * qx.scale * qw.scale
    if bias is not None:
        total += real(bias, quant["bias"])
    out[...] = encode(total.reshape(out.shape), quant["out"], out.dtype)
