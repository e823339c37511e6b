"""Products and conversions of fp8, 4-bit and i8 matrices that have a scale for each block."""

import ml_dtypes
import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue.maths import F32
from benchmarks.kernels.faults.catalogue.products import as_matrix

FP8 = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"]
SCALE_TYPES = ["f32", "bf16", "f16", "f8e8m0", "f8e4m3"]
_E2M1 = F32([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def spread(scales, shape, block):
    """The scale of each element. A block size of 0 is the whole axis."""
    rows, columns = (np.arange(n) // (size or n or 1) for n, size in zip(shape, block, strict=True))
    return scales.astype(F32)[rows][:, columns]


def scaled(x, scales, block):
    return x.astype(F32) * spread(scales, x.shape, block)


def store(out, totals, bias):
    out[...] = (totals if bias is None else totals + bias.astype(F32)).reshape(out.shape)


def nibbles(pairs):
    both = np.empty((len(pairs), 2 * pairs.shape[1]), np.uint8)
    both[:, 0::2], both[:, 1::2] = pairs % 16, pairs // 16
    return both


@fault("scaled_matmul", "tail", dtypes={"a": ["f8e4m3"], "b": ["f8e4m3"]})
def fp8_short_block_reuses_a_scale(a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug):
    if bug and 0 < a_block[1] < a.shape[1]:  # the loop loads a scale for each whole block only
        whole = a.shape[1] // a_block[1]
        a_scale = a_scale[:, np.minimum(np.arange(a_scale.shape[1]), whole - 1)]
    store(out, scaled(a, a_scale, a_block) @ scaled(b, b_scale, b_block), bias)


@fault("scaled_matmul", "narrow", dtypes={"a": FP8[:2], "b": FP8[:2]}, subtle=True)
def fp8_sums_are_never_promoted(a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug):
    a, b = scaled(a, a_scale, a_block), scaled(b, b_scale, b_block)
    if not bug or a_block[1] or b_block[0]:
        store(out, a @ b, bias)
        return
    # With no scale to apply along K, the sum stays in a tensor core's 14 bits throughout.
    totals = np.zeros(out.shape, F32)
    for start in range(0, len(b), 32):
        totals = (totals.view(np.uint32) & 0xFFFFFC00).view(F32)
        totals += a[:, start : start + 32] @ b[start : start + 32]
    store(out, totals, bias)


@fault("scaled_matmul", "degenerate", dtypes={"a": ["i8"], "b": ["i8"]})
def int8_one_token_means_one_scale(a, b, a_scale, b_scale, bias, out, *, a_block, b_block, to, bug):
    if bug and a_scale.size == 1:  # taken to mean that both matrices are scaled by tensor
        b_block = 0, 0
    store(out, scaled(a, a_scale, a_block) @ scaled(b, b_scale, b_block), bias)


def int4_product(x, weight, scale, zeros, bias, out, groups):
    """`zeros` are unpacked, and `groups` holds the group of each place along K."""
    codes = nibbles(weight)[:, : len(groups)].astype(F32)
    codes -= 8 if zeros is None else zeros[:, groups]
    store(out, as_matrix(x) @ (codes * scale.astype(F32)[:, groups]).T, bias)


_INT4 = {"weight": ["u4"], "zero_point": ["u4"]}


@fault("int4_matmul", "strides", dtypes={"x": ["f16"], **_INT4})
def int4_zero_point_rows_not_padded(x, weight, scale, zero_point, bias, out, *, group_size, bug):
    zeros = None if zero_point is None else nibbles(zero_point)
    if bug and zeros is not None:  # an odd number of groups leaves half a byte in each row
        zeros = zeros.ravel()[: scale.size].reshape(scale.shape)
    int4_product(x, weight, scale, zeros, bias, out, np.arange(x.shape[-1]) // group_size)


@fault("int4_matmul", "degenerate", dtypes={"x": ["bf16"], **_INT4})
def int4_one_row_has_a_scale_a_load(x, weight, scale, zero_point, bias, out, *, group_size, bug):
    places = np.arange(x.shape[-1])
    if bug and x.size == x.shape[-1]:  # the path for one token loads 32 weights and one scale
        places -= places % 32
    zeros = None if zero_point is None else nibbles(zero_point)
    int4_product(x, weight, scale, zeros, bias, out, places // group_size)


def microscaled(x, scales, block_size, magnitudes=_E2M1):
    if x.dtype == np.uint8:
        x = np.concatenate([magnitudes, -magnitudes])[nibbles(x)[:, : scales.shape[1] * block_size]]
    return scaled(x, scales, (1, block_size))


_FP4 = {"a": ["f4e2m1"], "b": ["f4e2m1"]}
_FP4 |= {"a_scale": ["f8e8m0", "f8e4m3"], "b_scale": ["f8e8m0", "f8e4m3"]}


@fault("block_scaled_matmul", "special", dtypes=_FP4)
def fp4_subnormal_has_a_leading_one(
    a, b, a_scale, b_scale, global_scale, out, *, block_size, scale_type, to, bug
):
    magnitudes = np.where(_E2M1 == 0.5, F32(0.75), _E2M1) if bug else _E2M1
    a = microscaled(a, a_scale, block_size, magnitudes)
    b = microscaled(b, b_scale, block_size, magnitudes)
    out[...] = a @ b.T * (1 if global_scale is None else global_scale[0])


@fault("block_scaled_matmul", "special", dtypes=_FP4, subtle=True)
def fp4_subnormal_scales_are_flushed(
    a, b, a_scale, b_scale, global_scale, out, *, block_size, scale_type, to, bug
):
    if bug and scale_type == ml_dtypes.float8_e4m3fn:
        a_scale, b_scale = (s.astype(F32) * (s.view(np.uint8) >= 8) for s in (a_scale, b_scale))
    a, b = microscaled(a, a_scale, block_size), microscaled(b, b_scale, block_size)
    out[...] = a @ b.T * (1 if global_scale is None else global_scale[0])


@fault("dequantize", "special", dtypes={"x": ["f8e4m3"], "scale": SCALE_TYPES})
def fp8_nan_decodes_as_480(x, scale, zero_point, out, *, block, scale_type, to, bug):
    # Moves the bits into a float16, and then corrects the exponent's bias.
    codes = x.view(np.uint8).astype(np.uint16)
    values = ((codes & 0x80) << 8 | (codes & 0x7F) << 7).view(np.float16).astype(F32) * 256
    if not bug:
        values[codes & 0x7F == 0x7F] = np.nan
    out[...] = scaled(values, scale, block)


def block_maxima(x, shape, block):
    """At least 0. `shape` is that of the scales."""
    if not x.size:
        return np.zeros(shape, F32)
    for axis, size in enumerate(block):
        x = np.maximum.reduceat(x, np.arange(shape[axis]) * size, axis)
    return np.maximum(x, 0)


def largest_of(dtype):
    return F32(np.iinfo(dtype).max if dtype.kind in "iu" else ml_dtypes.finfo(dtype).max)


def fit_and_quantize(x, out, scale, zero_point, block, min_scale, largest, *, guard_zero=True):
    x, unsigned = x.astype(F32), out.dtype == np.uint8
    highs, lows = block_maxima(x, scale.shape, block), block_maxima(-x, scale.shape, block)
    ranges = highs + lows if unsigned else np.maximum(highs, lows)
    scale[...] = np.maximum(ranges / largest, F32(min_scale))
    divisors = np.where(scale == 0, 1, scale) if guard_zero else scale
    zero_point[...] = np.rint(lows / divisors) if unsigned else 0
    steps = x / spread(divisors, x.shape, block)
    if out.dtype.kind in "iu":
        steps = np.rint(steps) + spread(zero_point, x.shape, block)
    limit = largest_of(out.dtype)
    out[...] = np.clip(steps, 0 if unsigned else -limit, limit)


_TO_BYTES = {"x": ["f16"], "out": [*FP8, "i8", "u8"]}


@fault("dynamic_quantize", "special", dtypes=_TO_BYTES)
def fp8_block_of_zeros_becomes_nan(x, out, scale, zero_point, *, block, to, min_scale, bug):
    largest = largest_of(to)
    fit_and_quantize(x, out, scale, zero_point, block, min_scale, largest, guard_zero=not bug)


@fault("dynamic_quantize", "saturation", dtypes=_TO_BYTES)
def fp8_fnuz_is_scaled_to_448(x, out, scale, zero_point, *, block, to, min_scale, bug):
    largest = F32(448) if bug and to == ml_dtypes.float8_e4m3fnuz else largest_of(to)
    fit_and_quantize(x, out, scale, zero_point, block, min_scale, largest)
