"""Kernels on fp8 and 4-bit tensors."""

import ml_dtypes
import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import HALVES, as_rows, bits, read_with, wide

FP8 = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"]
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def nibbles(packed, count):
    """The first `count` 4-bit elements of each row."""
    both = np.stack([packed & 15, packed >> 4], -1)
    return both.reshape(len(packed), 2 * packed.shape[1])[:, :count]


def block_index(shape, block):
    """For each element of a matrix, the place of its block's scale."""
    return np.ix_(*(np.arange(n) // (size or n or 1) for n, size in zip(shape, block, strict=True)))


def scaled(matrix, scale, block):
    return wide(matrix) * wide(scale)[block_index(matrix.shape, block)]


def store_product(a, b, bias, out):
    total = a @ b
    out[...] = (total if bias is None else total + wide(bias)).reshape(out.shape)


@fault("scaled_matmul", "tail", dtypes=FP8)
def scaled_matmul_short_last_block_keeps_previous_scale(
    a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug
):
    depth = a.shape[1]
    if bug and 0 < b_block[0] < depth and depth % b_block[0]:
        # The remainder of K is peeled off the loop, and does not load b's next scales.
        b_scale = np.concatenate([b_scale[:-1], b_scale[-2:-1]])
    store_product(scaled(a, a_scale, a_block), scaled(b, b_scale, b_block), bias, out)


@fault("scaled_matmul", "strides", dtypes=FP8)
def scaled_matmul_takes_block_scales_as_row_major(
    a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug
):
    if bug and min(a_scale.shape) > 1:
        # A vector of scales comes with its stride, but a matrix of them only with its width.
        a_scale = read_with(a_scale, [a_scale.shape[1], 1])
    store_product(scaled(a, a_scale, a_block), scaled(b, b_scale, b_block), bias, out)


@fault("int4_matmul", "tail")
def int4_matmul_zero_point_rows_lack_spare_half(
    x, weight, scale, zero_point, bias, out, *, group_size, bug
):
    depth, groups = x.shape[-1], scale.shape[1]
    if zero_point is None:
        zeros = np.full(scale.shape, 8)
    elif bug:
        # Element n * groups + g, though a row with an odd count ends in a spare half.
        zeros = nibbles(zero_point.reshape(1, zero_point.size), scale.size).reshape(scale.shape)
    else:
        zeros = nibbles(zero_point, groups)
    group = np.arange(depth) // group_size
    filters = (wide(nibbles(weight, depth)) - zeros[:, group]) * wide(scale)[:, group]
    store_product(as_rows(wide(x), [-1]), filters.T, bias, out)


@fault("int4_matmul", "rounding", dtypes=HALVES, subtle=True)
def int4_matmul_rounds_scaled_zero_point(
    x, weight, scale, zero_point, bias, out, *, group_size, bug
):
    depth = x.shape[-1]
    group = np.arange(depth) // group_size
    zeros = 8 if zero_point is None else nibbles(zero_point, scale.shape[1])[:, group]
    codes, scales = wide(nibbles(weight, depth)), wide(scale)[:, group]
    if bug:
        # One fused multiply-add for each weight, with its addend worked out in 16 bits.
        filters = codes * scales - wide((zeros * scales).astype(x.dtype))
    else:
        filters = (codes - zeros) * scales
    store_product(as_rows(wide(x), [-1]), filters.T, bias, out)


@fault("block_scaled_matmul", "special")
def block_scaled_matmul_shifts_e8m0_into_exponent(
    a, b, a_scale, b_scale, global_scale, out, *, block_size, scale_type, to, bug
):
    def decoded(matrix, scale):
        if matrix.dtype == np.uint8:
            matrix = E2M1[nibbles(matrix, scale.shape[1] * block_size)]
        if bug and scale.dtype == ml_dtypes.float8_e8m0fnu:
            # Right but at both ends: 2^-127 is a subnormal float, and 255 is NaN.
            scale = (bits(scale).astype(np.uint32) << 23).view(np.float32)
        return scaled(matrix, scale, (1, block_size))

    total = decoded(a, a_scale) @ decoded(b, b_scale).T
    out[...] = total if global_scale is None else total * wide(global_scale)


@fault("dequantize", "special", dtypes=["f8e4m3"])
def dequantize_decodes_e4m3_nan_as_480(x, scale, zero_point, out, *, block, scale_type, to, bug):
    # Moved into a half's fields, the code is its value over 2^8, subnormals included.
    codes = bits(x).astype(np.uint16)
    values = wide(((codes & 0x80) << 8 | (codes & 0x7F) << 7).view(np.float16)) * 2**8
    if not bug:
        values[codes & 0x7F == 0x7F] = np.nan
    out[...] = scaled(values, scale, block)


@fault("dynamic_quantize", "narrow", finite_only=True, subtle=True)
def dynamic_quantize_fp8_scale_has_input_dtype(
    x, out, scale, zero_point, *, block, to, min_scale, bug
):
    values, index = wide(x), block_index(x.shape, block)
    low, high = np.zeros(scale.shape), np.zeros(scale.shape)
    np.minimum.at(low, index, values)
    np.maximum.at(high, index, values)
    integer, unsigned = out.dtype.kind in "iu", out.dtype == np.uint8
    top = float(np.iinfo(out.dtype).max if integer else ml_dtypes.finfo(out.dtype).max)
    step = (high - low if unsigned else np.maximum(high, -low)) / top
    if bug and not integer:
        step = wide(step.astype(x.dtype))
    # The floor keeps a block of zeros from dividing by zero.
    floor = max(min_scale, float(np.finfo(np.float32).smallest_subnormal))
    step = wide(np.maximum(step, floor).astype(np.float32))
    zeros = np.clip(np.rint(-low / step), 0, top) if unsigned else np.zeros(scale.shape)
    codes = values / step[index]
    if integer:
        codes = np.rint(codes) + zeros[index]
    out[...] = np.clip(codes, 0 if unsigned else -top, top)
    scale[...] = step
    zero_point[...] = zeros


@fault("silu", "rounding", dtypes=["f8e5m2"])
def silu_truncates_half_to_e5m2(x, out, *, bug):
    values = wide(x)
    result = values / (1 + np.exp(-values))
    if bug:
        # An e5m2 number is the high byte of a half.
        bits(out)[...] = bits(np.asarray(result, np.float16)) >> 8
    else:
        out[...] = result
