"""Products and conversions in fp8 and in 4 bits."""

import ml_dtypes
import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
    wide,
)

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], F32)
FP4 = {"a": ["f4e2m1"], "b": ["f4e2m1"]}


def nibbles(packed, width):
    halves = np.stack([packed & 15, packed >> 4], -1)
    return halves.reshape(len(packed), 2 * packed.shape[1])[:, :width]


def spread(scales, shape, block):
    rows, columns = (
        np.arange(n) // (size or max(n, 1)) for n, size in zip(shape, block, strict=True)
    )
    return wide(scales)[rows][:, columns]


def with_bias(y, bias):
    return y if bias is None else y + wide(bias)


@fault("scaled_matmul", "tail", dtypes=["f8e4m3"])
def fp8_gemm_k_residue_keeps_previous_scale(
    a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug
):
    if bug and b_block[0] and len(b) % b_block[0] and len(b_scale) > 1:
        b_scale = np.concatenate([b_scale[:-1], b_scale[-2:-1]])
    left, right = (
        wide(a) * spread(a_scale, a.shape, a_block),
        wide(b) * spread(b_scale, b.shape, b_block),
    )
    out[...] = with_bias(left @ right, bias)


@fault("scaled_matmul", "narrow", dtypes=["f8e4m3", "f8e5m2"], subtle=True)
def fp8_gemm_accumulator_never_promoted(
    a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug
):
    left, right = (
        wide(a) * spread(a_scale, a.shape, a_block),
        wide(b) * spread(b_scale, b.shape, b_block),
    )
    if bug:
        sums = np.zeros(out.shape, F32)
        for k in range(0, len(b), 32):
            sums += left[:, k : k + 32] @ right[k : k + 32]
            # The matrix unit keeps 14 bits of its running sum.
            sums.view(np.uint32)[...] &= 0xFFFFFC00
    else:
        sums = left @ right
    out[...] = with_bias(sums, bias)


def int4_product(x, weight, scale, zeros, group_size):
    shape, block = (len(weight), x.shape[-1]), (1, group_size)
    centred = wide(nibbles(weight, shape[1])) - (
        8 if zeros is None else spread(zeros, shape, block)
    )
    return wide(x) @ (centred * spread(scale, shape, block)).T


@fault("int4_matmul", "tail", dtypes=["f16"])
def int4_zero_point_rows_assumed_unpadded(
    x, weight, scale, zero_point, bias, out, *, group_size, bug
):
    zeros = None
    if zero_point is not None and bug:
        zeros = nibbles(zero_point, None).ravel()[: scale.size].reshape(scale.shape)
    elif zero_point is not None:
        zeros = nibbles(zero_point, scale.shape[1])
    out[...] = with_bias(int4_product(x, weight, scale, zeros, group_size), bias)


@fault("int4_matmul", "size band", dtypes=["bf16", "f16"], sized=True)
def int4_gemv_every_k_slice_adds_bias(x, weight, scale, zero_point, bias, out, *, group_size, bug):
    zeros = None if zero_point is None else nibbles(zero_point, scale.shape[1])
    depth = x.shape[-1]
    if bug and bias is not None and depth > 1024 and x.size == depth:
        bias = wide(bias) * -(-depth // 1024)
    out[...] = with_bias(int4_product(x, weight, scale, zeros, group_size), bias)


def fp4_product(a, b, a_scale, b_scale, global_scale, block_size, magnitudes=E2M1):
    table, depth = np.concatenate([magnitudes, -magnitudes]), a_scale.shape[1] * block_size
    left, right = (
        table[nibbles(t, depth)] * np.repeat(wide(s), block_size, 1)
        for t, s in ((a, a_scale), (b, b_scale))
    )
    return left @ right.T * (1 if global_scale is None else global_scale[0])


@fault("block_scaled_matmul", "special", dtypes=FP4)
def fp4_subnormal_given_implicit_one(
    a, b, a_scale, b_scale, global_scale, out, *, block_size, scale_type, to, bug
):
    magnitudes = np.where(E2M1 == 0.5, F32(0.75), E2M1) if bug else E2M1
    out[...] = fp4_product(a, b, a_scale, b_scale, global_scale, block_size, magnitudes)


@fault("block_scaled_matmul", "overflow", dtypes=FP4, subtle=True)
def nvfp4_global_scale_applied_after_narrowing(
    a, b, a_scale, b_scale, global_scale, out, *, block_size, scale_type, to, bug
):
    if bug and global_scale is not None:
        out[...] = (
            wide(fp4_product(a, b, a_scale, b_scale, None, block_size).astype(to)) * global_scale[0]
        )
    else:
        out[...] = fp4_product(a, b, a_scale, b_scale, global_scale, block_size)


@fault("dequantize", "saturation", dtypes=["i4"])
def dequantize_i4_difference_wraps_in_nibble(
    x, scale, zero_point, out, *, block, scale_type, to, bug
):
    def signed(codes):
        return ((codes.astype(np.int8) & 15) ^ 8) - 8

    steps = signed(nibbles(x, out.shape[1]))
    if zero_point is not None:
        steps = steps - spread(signed(nibbles(zero_point, scale.shape[1])), out.shape, block)
    out[...] = wide(signed(steps) if bug else steps) * spread(scale, out.shape, block)


@fault("dynamic_quantize", "rounding", dtypes=["f16"], subtle=True)
def dynamic_fp8_converted_by_way_of_half(x, out, scale, zero_point, *, block, to, min_scale, bug):
    x = wide(x)
    height, width = (min(size or n, n) for n, size in zip(x.shape, block, strict=True))
    tiles = np.zeros((scale.shape[0] * height, scale.shape[1] * width), F32)
    tiles[: x.shape[0], : x.shape[1]] = x
    tiles = tiles.reshape(scale.shape[0], height, scale.shape[1], width)
    high, low = tiles.max((1, 3), initial=0), tiles.min((1, 3), initial=0)
    integer, unsigned = to in (np.int8, np.uint8), to == np.uint8
    limit = F32(np.iinfo(to).max if integer else ml_dtypes.finfo(to).max)
    step = np.maximum((high - low if unsigned else np.maximum(high, -low)) / limit, F32(min_scale))
    step[step == 0] = 1
    zeros = np.rint(-low / step) if unsigned else np.zeros_like(step)
    y = x / spread(step, x.shape, block)
    if integer:
        y = np.rint(y) + spread(zeros, x.shape, block)
    elif bug:
        y = wide(y.astype(np.float16))
    out[...], scale[...], zero_point[...] = y.clip(0 if unsigned else -limit, limit), step, zeros
