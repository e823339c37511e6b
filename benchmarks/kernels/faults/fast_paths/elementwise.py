"""Faults of the unary and binary elementwise operators."""

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, in_body, misalignment, raw
from benchmarks.kernels.plain import F32, Array

UNALIGNED = {"memory": ["contiguous", "offset"]}
FORWARDS = {"memory": ["contiguous", "padded", "stepped"]}
PLANS: dict[tuple[object, ...], tuple[bool, ...]] = {}


@fault("exp", "saturation", dtypes=["f32", "f64"], **DENSE)
def exp_f64_shares_float_cutoffs(x: Array, out: Array, *, bug: bool) -> None:
    result = plain.exp(x)
    out[...] = np.where(x > 88.73, np.inf, np.where(x < -104, 0, result)) if bug else result


@fault("exp", "overflow", **DENSE_F32)
def exp_vector_power_of_two_reaches_infinity(x: Array, out: Array, *, bug: bool) -> None:
    # 2^128 is built on its own, though the polynomial would bring the product back in range.
    early = in_body(x, 8) & (np.rint(x * F32(1.442695)) >= 128) & bug
    out[...] = np.where(early, np.inf, plain.exp(x))


@fault("exp", "stray write", dtypes=["f16", "f32"], **DENSE)
def exp_f16_stores_last_pair_whole(x: Array, out: Array, *, bug: bool) -> None:
    out[...] = plain.exp(x)
    if bug and x.itemsize == 2 and x.size % 2:
        raw(out, 1, out.size)[...] = 1


@fault("log", "special", **DENSE_F32)
def log_vector_body_clamps_subnormals(x: Array, out: Array, *, bug: bool) -> None:
    tiny = np.finfo(F32).tiny
    out[...] = plain.log(np.where(in_body(x, 16) & (x > 0) & (x < tiny) & bug, tiny, x))


@fault("log", "special", dtypes=["f32"], **FORWARDS)
def log_strided_path_tests_sign_bit(x: Array, out: Array, *, bug: bool) -> None:
    strided = bug and not x.flags.c_contiguous
    out[...] = np.where(np.signbit(x) & strided, np.nan, plain.log(x))


@fault("log", "stray read", dtypes=["f32"], **UNALIGNED)
def log_last_vector_backs_up_before_short_input(x: Array, out: Array, *, bug: bool) -> None:
    if x.size % 8 and (bug or x.size > 8):
        raw(x, 8, x.size - 8).copy()
    out[...] = plain.log(x)


@fault("sqrt", "special", **DENSE_F32)
def sqrt_by_rsqrt_masks_zero_but_not_infinity(x: Array, out: Array, *, bug: bool) -> None:
    out[...] = np.where(in_body(x, 4) & (x == np.inf) & bug, np.nan, plain.sqrt(x))


@fault("sqrt", "offset", dtypes=["f32", "f64"], subtle=True, **UNALIGNED)
def sqrt_f64_alignment_prologue_calls_sqrtf(x: Array, out: Array, *, bug: bool) -> None:
    result = np.array(plain.sqrt(x)).reshape(-1)
    if bug:
        head = -misalignment(x, 32) % (32 // x.itemsize)
        result[:head] = np.sqrt(x.reshape(-1)[:head].astype(F32))
    out[...] = result.reshape(x.shape)


@fault("tanh", "strides", dtypes=["f32"])
def tanh_flat_loop_ignores_dimension_order(x: Array, out: Array, *, bug: bool) -> None:
    if bug and x.size and x.flags.forc and out.flags.forc:
        raw(out)[...] = plain.tanh(raw(x))
    else:
        out[...] = plain.tanh(x)


@fault("tanh", "description", dtypes=["f16", "f32"], function=True, **DENSE)
def tanh_f16_widening_gives_scalars_a_dimension(x: Array, *, bug: bool) -> Array:
    source = np.ascontiguousarray(x, F32) if bug and x.itemsize == 2 else x
    return np.asarray(plain.tanh(source)).astype(x.dtype)


@fault("sigmoid", "in place", inplace=True, **DENSE_F32)
def sigmoid_reflection_reads_overwritten_sign(x: Array, out: Array, *, bug: bool) -> None:
    result = plain.sigmoid(x)
    if bug:
        out[...] = lower = plain.sigmoid(np.asarray(-np.abs(x)))
        result = np.where(x > 0, 1 - lower, lower)
    out[...] = result


@fault("sigmoid", "tail", sized=True, **DENSE_F32)
def sigmoid_threads_drop_remainder_above_grain(x: Array, out: Array, *, bug: bool) -> None:
    done = x.size - x.size % 4 if bug and x.size > 32768 else x.size
    out.reshape(-1)[:done] = plain.sigmoid(x.reshape(-1)[:done])


@fault("gelu", "rounding", dtypes=["f32"], subtle=True, **FORWARDS)
def gelu_dense_f32_looks_up_f16_table(x: Array, out: Array, *, bug: bool) -> None:
    result = plain.gelu(x)
    if bug and x.flags.c_contiguous:
        table = plain.gelu(x.astype(np.float16)).astype(np.float16)
        result = np.where(np.abs(x) < 10, table, result)
    out[...] = result


@fault("gelu", "overflow", dtypes=["bf16", "f32"], **DENSE)
def gelu_bf16_halves_after_the_product(x: Array, out: Array, *, bug: bool) -> None:
    v = plain.wide(x)
    late = bug and x.itemsize == 2
    out[...] = v * (1 + plain.erf(v * 0.5**0.5)) / 2 if late else plain.gelu(x)


@fault("pow", "attributes", **DENSE_F32)
def pow_scalar_square_path_drops_shift(
    x: Array, y: Array, out: Array, *, scale: float, shift: float, bug: bool
) -> None:
    square = bug and y.size == 1 and y.item() == 2
    out[...] = plain.pow(x, y, scale=scale, shift=0.0 if square else shift)


@fault("pow", "special", dtypes=["f32", "f64"], **DENSE)
def pow_parity_from_saturated_int32(
    x: Array, y: Array, out: Array, *, scale: float, shift: float, bug: bool
) -> None:
    base, exponent = plain.pow_operands(x, y, scale, shift)
    result = plain.power(base, exponent)
    odd = (base < 0) & (exponent >= 2.0**31) & np.isfinite(exponent) & bug
    out[...] = np.where(odd, -np.abs(result), result)


@fault("pow", "in place", inplace=True, **DENSE_F32)
def pow_affine_pass_overwrites_aliased_exponent(
    x: Array, y: Array, out: Array, *, scale: float, shift: float, bug: bool
) -> None:
    if bug and (scale, shift) != (1, 0):
        out[...] = scale * x + shift
        out[...] = plain.pow(out, y)
    else:
        out[...] = plain.pow(x, y, scale=scale, shift=shift)


@fault("add", "in place", dtypes=["f32", "i32"], inplace=True, **DENSE)
def add_expands_a_into_output_that_is_b(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.shape != out.shape:
        out[...] = a
        a = out
    out[...] = plain.add(a, b)


@fault("add", "narrow", dtypes=["f32", "i32"], **DENSE)
def add_i32_scalar_operand_passes_through_float(
    a: Array, b: Array, out: Array, *, bug: bool
) -> None:
    if bug and b.dtype.kind == "i" and b.size == 1 and a.size > 1:
        b = b.astype(F32).astype(np.int64).astype(b.dtype)
    out[...] = plain.add(a, b)


@fault("add", "degenerate", **DENSE_F32)
def add_bias_path_takes_column_for_row(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.ndim > 1 and a.shape == out.shape and b.size == a.shape[-1]:
        b = b.reshape(-1)
    out[...] = plain.add(a, b)


@fault("add", "stale", steady=False, **DENSE_F32)
def add_broadcast_plan_keyed_on_output_shape(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and out.size:
        b = np.broadcast_to(b, out.shape)
        repeats = PLANS.setdefault(out.shape, tuple(step == 0 for step in b.strides))
        b = b[(..., *(slice(1 if repeat else None) for repeat in repeats))]
    out[...] = plain.add(a, b)


@fault("mul", "saturation", dtypes=["i8", "i16", "i32"], **DENSE)
def mul_i8_vector_body_packs_with_saturation(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    result = plain.mul(a, b)
    if bug and a.dtype == np.int8:
        packed = plain.saturate(a.astype(np.int16) * b, np.int8)
        result = np.where(in_body(out, 32), packed, result)
    out[...] = result


@fault("mul", "special", **DENSE_F32)
def mul_by_scalar_zero_clears_output(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    out[...] = 0 if bug and b.size == 1 and a.size > 1 and b.item() == 0 else plain.mul(a, b)


@fault("mul", "strides", dtypes=["f16", "f32"], **FORWARDS)
def mul_repeated_row_is_assumed_dense(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    row = b.ndim > 0 and 1 < b.size == b.shape[-1] < out.size
    out[...] = plain.mul(a, as_dense(b) if bug and row else b)
