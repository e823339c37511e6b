"""Kernels that are right for moderate numbers: special values, limits and start values."""

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.plain import BF16, F32, peak, saturate, wide


@fault("pow", "special", dtypes=["f32"])
def pow_half_is_sqrt(x, y, out, *, scale, shift, bug):
    base, y = plain.pow_operands(x, y, scale, shift)
    out[...] = np.sqrt(base) if bug and y.size == 1 and y == 0.5 else plain.power(base, y)


@fault("pow", "special", dtypes=["f16", "bf16"])
def pow_spreads_every_nan(x, y, out, *, scale, shift, bug):
    base, y = plain.pow_operands(x, y, scale, shift)
    out[...] = np.where(bug & np.isnan(y), np.nan, plain.power(base, y))


@fault("pow", "special", dtypes=["f64"])
def pow_parity_from_an_int32(x, y, out, *, scale, shift, bug):
    base, y = plain.pow_operands(x, y, scale, shift)
    result = plain.power(base, y)
    # The conversion saturates at 2**31 - 1, which is odd.
    out[...] = np.where(bug & (base < 0) & (y >= 2**31), -np.abs(result), result)


@fault("argmax", "special", dtypes=["bf16", "f64"])
def argmax_passes_over_nan(x, out, *, axis, bug):
    x = wide(x)
    out[...] = np.argmax(np.fmax(x, -np.inf) if bug else x, axis)


@fault("max_pool2d", "special", dtypes=["f32"])
def max_pool2d_uses_fmax(x, out, *, bug, **attributes):
    out[...] = plain.max_pool2d(x, larger=np.fmax if bug else np.maximum, **attributes)


@fault("log", "special", **DENSE_F32)
def log_misreads_subnormals(x, out, *, bug):
    tiny = np.finfo(F32).tiny
    out[...] = np.log(np.where(bug & (x > 0) & (x < tiny), (x + tiny) / 2, x))


@fault("sqrt", "special", dtypes=["f32"])
def sqrt_from_rsqrt(x, out, *, bug):
    kept = x == 0 if bug else (x == 0) | (x == np.inf)
    out[...] = np.where(kept, x, x * (1 / np.sqrt(x.astype(float))).astype(F32))


@fault("add", "special", dtypes=["f32", "bf16"])
def add_starts_from_zero(a, b, out, *, bug):
    out[...] = (0.0 if bug else -0.0) + wide(a) + wide(b)


@fault("mul", "special", dtypes=["f32", "f64"])
def mul_by_scalar_zero_is_memset(a, b, out, *, bug):
    out[...] = 0 if bug and b.size == 1 and not b.any() else plain.mul(a, b)


@fault("exp", "special", dtypes=["f16", "f32"])
def exp_clamp_swallows_nan(x, out, *, bug):
    out[...] = np.exp((np.fmax if bug else np.maximum)(wide(x), -200))


@fault("cast", "special", **DENSE_F32)
def cast_bf16_carries_into_nan(x, out, *, to, bug):
    if bug and to == BF16:  # wrong only for NaNs with some payloads
        bits = x.view(np.uint32)
        x = np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(F32)
    out[...] = plain.cast(x, to=to)


@fault("cast", "special", dtypes=["f16"])
def cast_flushes_half_subnormals(x, out, *, to, bug):
    out[...] = plain.cast(np.where(bug & (np.abs(x) < 2**-14), x * 0, x), to=to)


@fault("softmax", "special", dtypes=["f32", "bf16"])
def softmax_online_masked_first_block(x, out, *, axis, bug):
    x = np.moveaxis(wide(x), axis, -1)
    first = peak(x[..., :16])
    # Rescaling the first block's sum takes exp(-inf - -inf) unless that is guarded.
    np.moveaxis(out, axis, -1)[...] = plain.softmax(x) + (first - first if bug else 0)


@fault("gelu", "special", dtypes=["f16"])
def gelu_shortcut_loses_minus_zero(x, out, *, bug):
    out[...] = np.where(x == 0, 0 if bug else x, plain.gelu(x))


@fault("max_pool2d", "saturation", dtypes=["i8", "bf16"])
def max_pool2d_starts_at_zero(x, out, *, bug, **attributes):
    out[...] = np.maximum(plain.max_pool2d(x, **attributes), 0 if bug else plain.lowest(x))


@fault("max_pool2d", "saturation", dtypes=["f64"])
def max_pool2d_starts_at_the_lowest_finite(x, out, *, bug, **attributes):
    start = np.finfo(float).min if bug else -np.inf
    out[...] = np.maximum(plain.max_pool2d(x, **attributes), start)


@fault("quantize", "saturation", dtypes=["f32"])
def quantize_symmetric_range(x, out, *, bug, **attributes):
    result = plain.quantize(x, **attributes)
    out[...] = np.maximum(result.astype(int), -127) if bug else result


@fault("quantize", "saturation", **DENSE_F32)
def quantize_converts_before_clamping(x, out, *, scale, zero_point, to, bug):
    steps = np.rint(x / scale)
    if bug:  # what x86 gives for a float that no int32 holds
        steps = np.where(steps >= 2**31, -(2**31), steps)
    out[...] = saturate(steps + zero_point, to)


@fault("add", "saturation", dtypes=["i8", "u8"], **DENSE)
def add_vector_path_saturates(a, b, out, *, bug):
    vector = bug and a.shape == b.shape and a.size >= 32
    out[...] = saturate(a.astype(int) + b, a.dtype) if vector else plain.add(a, b)


@fault("argmax", "saturation", dtypes=["u64"])
def argmax_compares_as_signed(x, out, *, axis, bug):
    out[...] = plain.argmax(x.astype(np.int64) if bug else x, axis=axis)


@fault("argmax", "saturation", dtypes=["i16", "f32"])
def argmax_index_starts_at_minus_one(x, out, *, axis, bug):
    never_beaten = (x == plain.lowest(x)).all(axis)
    out[...] = np.where(never_beaten, -1 if bug else 0, plain.argmax(x, axis=axis))


@fault("exp", "saturation", **DENSE_F32)
def exp_overflows_early(x, out, *, bug):
    out[...] = np.where(x > (88.3762626647949 if bug else 89), np.inf, np.exp(x))


@fault("softmax", "saturation", dtypes=["f16"])
def softmax_maximum_starts_at_zero(x, out, *, axis, bug):
    e = np.exp(wide(x) - peak(wide(x), axis, 0 if bug else -np.inf))
    out[...] = e / e.sum(axis, keepdims=True)


@fault("cast", "saturation", dtypes=["f32", "f64"])
def cast_half_overflows_early(x, out, *, to, bug):
    if bug and to == np.float16:  # up to 65,520 should round down
        x = np.where(np.abs(x) > 65504, x * np.inf, x)
    out[...] = plain.cast(x, to=to)
