"""Kernels whose sums and formulas give out: overflow, narrow types and rounding."""

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import raw
from benchmarks.kernels.plain import BF16, F32, peak, saturate, wide


def half_away(x):
    return np.where(np.abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))


@fault("tanh", "overflow", **DENSE_F32)
def tanh_from_expm1(x, out, *, bug):
    e = np.expm1(2 * (x if bug else np.clip(x, -20, 20)))
    out[...] = e / (e + 2)


@fault("tanh", "overflow", dtypes=["f32", "f64"])
def tanh_cancels_near_zero(x, out, *, bug):
    out[...] = np.copysign(1 - 2 / (np.exp(2 * np.abs(x)) + 1), x) if bug else np.tanh(x)


@fault("softmax", "overflow", dtypes=["f64"], function=True)
def softmax_without_the_maximum(x, *, axis, bug):
    e = np.exp(x if bug else x - peak(x, axis))
    return e / e.sum(axis, keepdims=True)


@fault("softmax", "overflow", dtypes=["f32"])
def softmax_one_maximum_for_all_rows(x, out, *, axis, bug):
    e = np.exp(x - (peak(x[np.isfinite(x)], None) if bug else peak(x, axis)))
    out[...] = e / e.sum(axis, keepdims=True)


@fault("l2_normalize", "overflow", dtypes=["f16"])
def l2_normalize_squares_in_half(x, out, *, axes, epsilon, bug):
    squares = wide(x) ** 2
    if bug:
        squares = np.where(squares > 65504, np.inf, squares)
    out[...] = wide(x) / np.sqrt(np.maximum(squares.sum(axes, keepdims=True), epsilon))


@fault("sigmoid", "overflow", dtypes=["f32", "bf16"], function=True)
def sigmoid_from_tanh(x, *, bug):
    return np.asarray(0.5 + 0.5 * np.tanh(wide(x) / 2) if bug else plain.sigmoid(x), x.dtype)


@fault("reduce_sum", "narrow", dtypes=["i8", "u8"], sized=True)
def reduce_sum_bytes_in_16_bits(x, out, *, axes, keepdims, bug):
    out[...] = x.sum(axes, f"{x.dtype.kind}2" if bug else np.int32, keepdims=keepdims)


@fault("reduce_sum", "narrow", dtypes=["i16", "u16"], sized=True)
def reduce_sum_integers_in_float(x, out, *, axes, keepdims, bug):
    total = x.sum(axes, F32 if bug else np.int64, keepdims=keepdims)
    out[...] = total.astype(np.int64).astype(np.int32)


@fault("matmul", "narrow", dtypes=["i8"])
def matmul_pairs_saturate(a, b, out, *, bug):
    result = plain.matmul(a, b)
    if bug:  # a pair of products leaves 16 bits only when all four bytes are -128
        k = a.shape[-1] // 2 * 2
        left = (a[..., 0:k:2] == -128) & (a[..., 1:k:2] == -128)
        right = (b[..., 0:k:2, :] == -128) & (b[..., 1:k:2, :] == -128)
        result -= left.astype(np.int32) @ right.astype(np.int32)
    out[...] = result


@fault("matmul", "narrow", dtypes=["u8"], sized=True)
def matmul_bytes_through_sgemm(a, b, out, *, bug):
    kind = F32 if bug else np.float64
    out[...] = (a.astype(kind) @ b.astype(kind)).astype(np.int64)


@fault("add", "narrow", dtypes=["i64"])
def add_scalar_as_a_double(a, b, out, *, bug):
    out[...] = plain.add(a, b.astype(float).astype(b.dtype) if bug and b.size == 1 else b)


@fault("argmax", "narrow", dtypes=["i32", "u32"])
def argmax_compares_as_float(x, out, *, axis, bug):
    out[...] = plain.argmax(x.astype(F32) if bug else x, axis=axis)


@fault("argmax", "narrow", dtypes=["f16"], sized=True)
def argmax_index_in_the_data_type(x, out, *, axis, bug):
    out[...] = plain.argmax(x, axis=axis).astype(x.dtype if bug else np.int64)


@fault("gelu", "narrow", dtypes=["f64"])
def gelu_single_precision_constant(x, out, *, bug):
    out[...] = x / 2 * (1 + plain.erf(x * (float(F32(0.5**0.5)) if bug else 0.5**0.5)))


@fault("quantize", "rounding", dtypes=["f16"])
def quantize_rounds_half_away(x, out, *, scale, zero_point, to, bug):
    out[...] = saturate((half_away if bug else np.rint)(wide(x) / scale) + zero_point, to)


@fault("quantize", "rounding", **DENSE_F32)
def quantize_scalar_tail_uses_roundf(x, out, *, scale, zero_point, to, bug):
    steps, body = raw(x) / scale, x.size // 16 * 16
    rounded = [np.rint(steps[:body]), (half_away if bug else np.rint)(steps[body:])]
    raw(out)[:] = saturate(np.concatenate(rounded) + zero_point, to)


@fault("quantize", "rounding", dtypes=["f32"])
def quantize_multiplies_by_the_reciprocal(x, out, *, scale, zero_point, to, bug):
    out[...] = saturate(np.rint(x * (1 / F32(scale)) if bug else x / scale) + zero_point, to)


@fault("quantize", "rounding", **DENSE)
def quantize_shifts_before_rounding(x, out, *, scale, zero_point, to, bug):
    steps = wide(x) / scale
    out[...] = saturate(np.rint(steps + zero_point) if bug else np.rint(steps) + zero_point, to)


@fault("cast", "rounding", dtypes=["f32"])
def cast_bf16_ties_go_up(x, out, *, to, bug):
    if bug and to == BF16:
        x = np.where(np.isnan(x), x, ((x.view(np.uint32) + 0x8000) & 0xFFFF0000).view(F32))
    out[...] = plain.cast(x, to=to)


@fault("cast", "rounding", dtypes=["f64"], function=True)
def cast_rounds_twice(x, *, to, bug):
    return plain.cast(x.astype(F32) if bug and to == np.float16 else x, to=to)


@fault("argmax", "rounding", dtypes=["f32", "u8"])
def argmax_lanes_merge_in_lane_order(x, out, *, axis, bug):
    order = np.arange(x.shape[axis])
    if bug:
        order = np.argsort(order % 8, kind="stable")
    out[...] = order[plain.argmax(x.take(order, axis), axis=axis)]


@fault("crop_resize", "rounding", dtypes=["u8", "f32"])
def crop_resize_snaps_ties_to_even(x, boxes, box_index, out, *, bug, **attributes):
    snap = np.rint if bug else plain.snap
    out[...] = plain.crop_resize(x, boxes, box_index, snap=snap, **attributes)


@fault("crop_resize", "rounding", dtypes=["i16", "f16"])
def crop_resize_multiplies_first(x, boxes, box_index, out, *, bug, **attributes):
    place = (lambda i, extent, count: i * extent / F32(count)) if bug else plain.place
    out[...] = plain.crop_resize(x, boxes, box_index, place=place, **attributes)
