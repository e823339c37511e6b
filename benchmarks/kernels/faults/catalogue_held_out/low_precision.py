"""Products and conversions of fp8 and 4-bit matrices, with scales."""

import ml_dtypes
import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import F32, REALS, load

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], F32)


def nibbles(packed, width):
    halves = np.stack([packed & 15, packed >> 4], axis=-1)
    return halves.reshape(len(packed), 2 * packed.shape[1])[:, :width]


def spread(scale, shape, block):
    """The scale of each element."""
    rows, columns = (np.arange(n) // (b or max(n, 1)) for n, b in zip(shape, block, strict=True))
    return load(scale)[rows][:, columns]


def scaled_product(a, b, a_scale, b_scale, bias, a_block, b_block):
    sums = (a * spread(a_scale, a.shape, a_block)) @ (b * spread(b_scale, b.shape, b_block))
    return sums if bias is None else sums + load(bias)


@fault("scaled_matmul", "tail", dtypes=["f8e4m3"], sized=True)
def scaled_matmul_short_block_reuses_scale(
    a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug
):
    if bug and len(b_scale) > 1 and len(b) % b_block[0]:
        b_scale = np.concatenate([b_scale[:-1], b_scale[-2:-1]])
    out[...] = scaled_product(load(a), load(b), a_scale, b_scale, bias, a_block, b_block)


@fault("scaled_matmul", "special", dtypes=["f8e4m3"], subtle=True)
def scaled_matmul_widening_flushes_subnormals(
    a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug
):
    weights = load(b)
    if bug and b.dtype != np.int8:
        weights[np.abs(weights) < float(ml_dtypes.finfo(b.dtype).smallest_normal)] = 0
    out[...] = scaled_product(load(a), weights, a_scale, b_scale, bias, a_block, b_block)


def int4_product(x, weight, scale, zeros, bias, group_size, tile=1):
    group = np.arange(x.shape[-1]) // tile * tile // group_size
    levels = load(nibbles(weight, len(group))) - (8 if zeros is None else load(zeros)[:, group])
    sums = load(x) @ (levels * load(scale)[:, group]).T
    return sums if bias is None else sums + load(bias)


@fault("int4_matmul", "attributes", dtypes=REALS)
def int4_one_group_for_each_tile_of_64(x, weight, scale, zero_point, bias, out, *, group_size, bug):
    zeros = None if zero_point is None else nibbles(zero_point, scale.shape[1])
    out[...] = int4_product(x, weight, scale, zeros, bias, group_size, tile=64 if bug else 1)


@fault("int4_matmul", "saturation", dtypes=["f16", "bf16"])
def int4_zero_point_of_zero_wraps(x, weight, scale, zero_point, bias, out, *, group_size, bug):
    zeros = None if zero_point is None else nibbles(zero_point, scale.shape[1])
    if bug and zeros is not None:  # They are repacked as GPTQ has them, less one.
        zeros = ((zeros - 1) & 15) + 1
    out[...] = int4_product(x, weight, scale, zeros, bias, group_size)


def microscaled(x, scale, block_size):
    scales = np.repeat(load(scale), block_size, axis=1)
    return (E2M1[nibbles(x, scales.shape[1])] if x.dtype == np.uint8 else load(x)) * scales


@fault("block_scaled_matmul", "size band", dtypes=["f4e2m1", "f8e4m3"], sized=True)
def block_scales_swizzled_for_one_tile(
    a, b, a_scale, b_scale, global_scale, out, *, block_size, scale_type, to, bug
):
    if bug:
        a_scale = a_scale[np.arange(len(a_scale)) % 128]
    sums = microscaled(a, a_scale, block_size) @ microscaled(b, b_scale, block_size).T
    out[...] = sums if global_scale is None else sums * global_scale[0]


@fault("block_scaled_matmul", "overflow", dtypes=["f4e2m1"], subtle=True)
def global_scale_applied_to_stored_result(
    a, b, a_scale, b_scale, global_scale, out, *, block_size, scale_type, to, bug
):
    sums = microscaled(a, a_scale, block_size) @ microscaled(b, b_scale, block_size).T
    if bug:
        sums = load(sums.astype(to))
    out[...] = sums if global_scale is None else sums * global_scale[0]


@fault("dequantize", "tail", dtypes=["u4"])
def dequantize_odd_row_takes_spare_nibble(x, scale, zero_point, out, *, block, scale_type, to, bug):
    levels = load(nibbles(x, out.shape[1]))
    if bug and out.shape[1] % 2:
        levels[:, -1] = x[:, -1] >> 4
    if zero_point is not None:
        levels -= spread(nibbles(zero_point, scale.shape[1]), out.shape, block)
    out[...] = levels * spread(scale, out.shape, block)


@fault("dequantize", "special", dtypes=["f8e4m3"])
def dequantize_bit_shift_decodes_nan_as_480(
    x, scale, zero_point, out, *, block, scale_type, to, bug
):
    levels = load(x)
    if bug:
        bits = x.view(np.uint8).astype(np.uint16)
        levels = load(((bits & 128) << 8 | (bits & 127) << 7).view(np.float16)) * 256
    out[...] = levels * spread(scale, out.shape, block)


def block_maxima(x, shape, block):
    """The largest of each block and 0."""
    if not x.size:
        return np.zeros(shape, F32)
    for axis, size in enumerate(block):
        x = np.maximum.reduceat(x, np.arange(0, x.shape[axis], size or x.shape[axis]), axis)
    return np.maximum(x, 0)


@fault("dynamic_quantize", "attributes", dtypes=["f32"])
def dynamic_fp8_floor_applied_to_magnitude(x, out, scale, zero_point, *, block, to, min_scale, bug):
    y, whole = load(x), to.kind in "iu"
    most = F32(np.iinfo(to).max if whole else ml_dtypes.finfo(to).max)
    above, below = (block_maxima(t, scale.shape, block) for t in (y, -y))
    extent = above + below if to == np.uint8 else np.maximum(above, below)
    if bug and not whole:
        step = np.maximum(extent, F32(min_scale)) / most
    else:
        step = np.maximum(extent / most, F32(min_scale))
    scale[...] = step
    step = np.where(step == 0, 1, step)
    zeros = np.rint(below / step) if to == np.uint8 else np.zeros_like(step)
    levels = y / spread(step, y.shape, block)
    if whole:
        levels = np.rint(levels) + spread(zeros, y.shape, block)
    out[...], zero_point[...] = np.clip(levels, 0 if to == np.uint8 else -most, most), zeros
