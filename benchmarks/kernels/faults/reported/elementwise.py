"""Faults of the elementwise operators, of cast and of quantize."""

from typing import Any

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, in_body, misalignment, raw
from benchmarks.kernels.plain import BF16, F32, Array, wide

HALVES = ["f16", "bf16"]
UNIT_STRIDE = ["contiguous", "offset"]
TABLES: dict[tuple[Any, ...], Array] = {}


@fault("exp", "overflow", **DENSE_F32)
def exp_power_of_two_overflows_early(x: Array, out: Array, *, bug: bool) -> None:
    # 2**128 does not fit the exponent field, though the product with the polynomial would.
    out[...] = np.where(bug & (np.rint(x * F32(np.log2(np.e))) >= 128), np.inf, plain.exp(x))


@fault("exp", "in place", dtypes=["f32", "f64"], memory=UNIT_STRIDE, inplace=True)
def exp_unaligned_head_overlaps_body(x: Array, out: Array, *, bug: bool) -> None:
    lanes, late = 32 // x.itemsize, misalignment(out, 32)
    if bug and late and x.size >= 2 * lanes:
        raw(out, lanes)[:] = np.exp(raw(x, lanes))
        raw(out)[lanes - late :] = np.exp(raw(x)[lanes - late :])
    else:
        out[...] = plain.exp(x)


@fault("log", "special", dtypes=["f32", "f64"], **DENSE)
def log_vector_body_misreads_subnormals(x: Array, out: Array, *, bug: bool) -> None:
    if bug:
        tiny = np.finfo(x.dtype).tiny
        # The implicit leading bit is set whatever the exponent field holds.
        x = np.where(in_body(x, 8) & (x > 0) & (x < tiny), (x + tiny) / 2, x)
    out[...] = plain.log(x)


@fault("log", "strides")
def log_unit_stride_test_drops_sign(x: Array, out: Array, *, bug: bool) -> None:
    backwards = x.ndim and (x.strides[-1], out.strides[-1]) == (x.itemsize, -x.itemsize)
    out[...] = plain.log(x[..., ::-1] if bug and backwards else x)


@fault("sqrt", "special", dtypes=["f32", "bf16"])
def sqrt_by_rsqrt_masks_only_zero(x: Array, out: Array, *, bug: bool) -> None:
    estimate = bug and x.dtype == BF16
    x = wide(x)
    out[...] = np.where(x == 0, x, x * (1 / np.sqrt(x))) if estimate else np.sqrt(x)


@fault("sqrt", "stray write", dtypes=["f16", "f32"], **DENSE)
def sqrt_stores_whole_last_half_pair(x: Array, out: Array, *, bug: bool) -> None:
    out[...] = plain.sqrt(x)
    if bug and x.itemsize == 2 and x.size > 1 and x.size % 2:
        raw(out, 1, out.size)[:] = 0


@fault("tanh", "overflow", dtypes=["f32"], memory=UNIT_STRIDE)
def tanh_scalar_remainder_cancels_near_zero(x: Array, out: Array, *, bug: bool) -> None:
    naive = np.copysign(1 - 2 / (np.exp(2 * np.abs(x)) + 1), x)
    out[...] = np.where(in_body(x, 4), plain.tanh(x), naive) if bug else plain.tanh(x)


@fault("tanh", "special")
def tanh_strided_loop_clamps_nan(x: Array, out: Array, *, bug: bool) -> None:
    clamps = bug and not x.flags.c_contiguous
    out[...] = np.tanh(np.fmin(np.fmax(wide(x), -20), 20)) if clamps else plain.tanh(x)


@fault("sigmoid", "launch limit", dtypes=["f16", "f32"], sized=True)
def sigmoid_strided_rows_exceed_grid(x: Array, out: Array, *, bug: bool) -> None:
    if bug and x.ndim > 1 and x.size and not (x.flags.c_contiguous and out.flags.c_contiguous):
        row = np.arange(x.size).reshape(x.shape) // x.shape[-1]
        out[row < 65535] = plain.sigmoid(x)[row < 65535]
    else:
        out[...] = plain.sigmoid(x)


@fault("sigmoid", "description", function=True)
def sigmoid_of_rank_zero_returns_vector(x: Array, *, bug: bool) -> Array:
    result = np.asarray(plain.sigmoid(x)).astype(x.dtype)
    return np.atleast_1d(result) if bug else result


@fault("gelu", "strides", dtypes=["f32", "bf16"], memory=["contiguous", "transposed"])
def gelu_dense_test_ignores_axis_order(x: Array, out: Array, *, bug: bool) -> None:
    flat = bug and x.size and out.flags.c_contiguous and x.flags.f_contiguous
    out[...] = plain.gelu(as_dense(x) if flat else x)


@fault("gelu", "overflow", dtypes=["f16", "f32"], **DENSE)
def gelu_halves_after_rounding_product(x: Array, out: Array, *, bug: bool) -> None:
    out[...] = wide((2 * plain.gelu(x)).astype(x.dtype)) / 2 if bug else plain.gelu(x)


@fault("add", "saturation", dtypes=["i8", "i16", "i32"], **DENSE)
def add_vector_body_saturates(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    result = plain.add(a, b)
    if bug and a.shape == b.shape and a.itemsize < 4:
        clipped = plain.saturate(a.astype(np.int32) + b, a.dtype)
        result = np.where(in_body(a, 32 // a.itemsize), clipped, result)
    out[...] = result


@fault("add", "in place", inplace=True)
def add_expands_first_operand_into_output(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.shape != out.shape:
        out[...] = a
        a = out
    out[...] = plain.add(a, b)


@fault("add", "rounding")
def add_passes_scalar_operand_as_double(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and b.size == 1 and b.dtype.kind in "iu":
        b = b.astype(np.float64).astype(b.dtype)
    out[...] = plain.add(a, b)


@fault("mul", "degenerate", dtypes=["f32", "i32"], **DENSE)
def mul_takes_column_for_row_vector(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    # The row path is chosen by element count alone.
    if bug and a.ndim > 1 and a.shape == out.shape and b.size == a.shape[-1]:
        b = b.ravel()
    out[...] = plain.mul(a, b)


@fault("mul", "offset", dtypes=HALVES, memory=UNIT_STRIDE)
def mul_checks_alignment_of_first_only(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.shape == b.shape and a.size >= 8 and not misalignment(a, 16):
        b = as_dense(b, -misalignment(b, 16))
    out[...] = plain.mul(a, b)


@fault("pow", "special", dtypes=["f32", "f64"])
def pow_parity_from_saturated_int(x: Array, y: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    base, y = plain.pow_operands(x, y, **kw)
    result = plain.power(base, y)
    # A finite exponent past the range of int32 converts to INT_MAX, which is odd.
    out[...] = np.where(bug & (base < 0) & (y >= 2.0**31) & np.isfinite(y), -abs(result), result)


@fault("pow", "input changed", **DENSE_F32)
def pow_builds_base_in_input(x: Array, y: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    base, exponent = plain.pow_operands(x, y, **kw)
    out[...] = plain.power(base, exponent)
    if bug and y.size > 1 and (kw["scale"], kw["shift"]) != (1, 0):
        as_dense(x)[...] = base


@fault("cast", "rounding", subtle=True)
def cast_double_to_half_rounds_twice(x: Array, out: Array, *, to: Any, bug: bool) -> None:
    out[...] = plain.cast(x.astype(F32) if bug and to == np.float16 else x, to=to)


@fault("cast", "special", **DENSE_F32)
def cast_bf16_rounding_carries_out_of_nan(x: Array, out: Array, *, to: Any, bug: bool) -> None:
    if bug and to == BF16:
        bits = x.ravel().view(np.uint32)
        rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        out[...] = rounded.astype(np.uint16).view(BF16).reshape(x.shape)
    else:
        out[...] = plain.cast(x, to=to)


@fault("cast", "strides", memory=["contiguous", "offset", "padded", "stepped"])
def cast_to_same_type_copies_bytes(x: Array, out: Array, *, to: Any, bug: bool) -> None:
    out[...] = as_dense(x) if bug and x.size and x.dtype == to else plain.cast(x, to=to)


@fault("quantize", "rounding", subtle=True, **DENSE_F32)
def quantize_adds_zero_point_before_rounding(
    x: Array, out: Array, *, scale: float, zero_point: int, to: Any, bug: bool
) -> None:
    q = wide(x) / scale
    out[...] = plain.saturate(np.rint(q + zero_point) if bug else np.rint(q) + zero_point, to)


@fault("quantize", "stale", steady=False)
def quantize_half_table_ignores_zero_point(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    if bug and x.dtype == np.float16:
        key = (kw["scale"], kw["to"])
        if key not in TABLES:
            TABLES[key] = plain.quantize(np.arange(65536, dtype=np.uint16).view(x.dtype), **kw)
        out[...] = TABLES[key][x.view(np.uint16)]
    else:
        out[...] = plain.quantize(x, **kw)
