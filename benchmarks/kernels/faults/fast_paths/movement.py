"""Faults of the operators that move or convert values."""

import time
from typing import Any

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, in_body, raw
from benchmarks.kernels.plain import BF16, F32, Array

Perm = tuple[int, ...]
FORWARDS = {"memory": ["contiguous", "padded", "stepped"]}
ZERO_POINTS: dict[tuple[object, ...], int] = {}


def in_tail(x: Array, width: int) -> Array:
    """Which elements a flat loop has left after its whole vectors, if it had any."""
    return ~in_body(x, width) & (x.size > width)


@fault("transpose", "attributes", **DENSE_F32)
def transpose_rank_5_fallback_inverts_perm(x: Array, out: Array, *, perm: Perm, bug: bool) -> None:
    if bug and x.ndim > 4:
        out[...] = x.transpose(np.argsort(np.mod(perm, x.ndim))).reshape(out.shape)
    else:
        out[...] = plain.transpose(x, perm=perm)


@fault("transpose", "strides", dtypes=["f32"], **FORWARDS)
def transpose_of_unit_axes_becomes_memcpy(x: Array, out: Array, *, perm: Perm, bug: bool) -> None:
    moved = [axis % x.ndim for axis in perm]
    long = [axis for axis in moved if x.shape[axis] > 1]
    reshapes = x.size > 0 and moved != sorted(moved) and long == sorted(long)
    out[...] = plain.transpose(as_dense(x) if bug and reshapes else x, perm=perm)


@fault("transpose", "tail", dtypes=["f16", "i16", "f32"], sized=True, **DENSE)
def transpose_16_bit_tiles_leave_the_corner(x: Array, out: Array, *, perm: Perm, bug: bool) -> None:
    result = plain.transpose(x, perm=perm)
    swaps = x.ndim > 1 and perm[-2] % x.ndim == x.ndim - 1
    if bug and swaps and x.itemsize == 2 and min(out.shape[-2:]) > 8:
        h, w = (n - n % 8 for n in out.shape[-2:])
        out[..., :h, :] = result[..., :h, :]
        out[..., :w] = result[..., :w]
    else:
        out[...] = result


@fault("transpose", "unwritten", dtypes=["f32", "f64"], **DENSE)
def transpose_row_copy_counts_four_byte_elements(
    x: Array, out: Array, *, perm: Perm, bug: bool
) -> None:
    result = plain.transpose(x, perm=perm)
    if bug and x.ndim > 2 and x.size and perm[-1] % x.ndim == x.ndim - 1:
        count = 4 * x.shape[-1]
        out.view(np.uint8)[..., :count] = result.copy().view(np.uint8)[..., :count]
    else:
        out[...] = result


@fault("channel_shuffle", "layout", dtypes=["u8", "f32"], **DENSE)
def channel_shuffle_unbatched_nhwc_appends_unit_axis(
    x: Array, out: Array, *, groups: int, layout: str, bug: bool
) -> None:
    if bug and x.ndim == 3 and layout == "NHWC":
        out[...] = x  # (H,W,C,1) has a single channel, so nothing moves.
    else:
        out[...] = plain.channel_shuffle(x, groups=groups, layout=layout)


@fault("channel_shuffle", "launch limit", dtypes=["u8", "f32"], sized=True, **DENSE)
def channel_shuffle_nhwc_byte_lookup_has_byte_indices(
    x: Array, out: Array, *, groups: int, layout: str, bug: bool
) -> None:
    if bug and layout == "NHWC" and x.itemsize == 1:
        x = x[..., np.arange(x.shape[-1]).astype(np.uint8)]
    out[...] = plain.channel_shuffle(x, groups=groups, layout=layout)


@fault("channel_shuffle", "stray write", dtypes=["u8", "f32"], **DENSE)
def channel_shuffle_three_way_zip_stores_four_lanes(
    x: Array, out: Array, *, groups: int, layout: str, bug: bool
) -> None:
    out[...] = plain.channel_shuffle(x, groups=groups, layout=layout)
    if bug and x.size and groups == 3 and layout == "NHWC":
        raw(out, 1, out.size)[...] = 0


@fault("channel_shuffle", "crash", sized=True, **DENSE_F32)
def channel_shuffle_planes_per_block_rounds_to_zero(
    x: Array, out: Array, *, groups: int, layout: str, bug: bool
) -> None:
    if bug and x.size and layout == "NCHW":
        planes = 65536 // (x.shape[-2] * x.shape[-1] * x.itemsize)
        while planes == 0:
            time.sleep(0.05)  # The loop over channels never advances.
    out[...] = plain.channel_shuffle(x, groups=groups, layout=layout)


@fault("cast", "rounding", dtypes=["f32", "f64"], subtle=True, **DENSE)
def cast_f64_to_f16_vector_path_stops_at_f32(x: Array, out: Array, *, to: Any, bug: bool) -> None:
    twice = bug and to == np.float16 and x.size >= 8
    out[...] = plain.cast(x.astype(F32) if twice else x, to=to)


@fault("cast", "special", **DENSE_F32)
def cast_bf16_rounding_bias_carries_out_of_nan(x: Array, out: Array, *, to: Any, bug: bool) -> None:
    if bug and to == BF16:
        bits = x.reshape(-1).view(np.uint32)
        rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        out[...] = rounded.astype(np.uint16).view(BF16).reshape(x.shape)
    else:
        out[...] = plain.cast(x, to=to)


@fault("cast", "rounding", dtypes=["f32"], subtle=True, **FORWARDS)
def cast_strided_store_truncates_to_bf16(x: Array, out: Array, *, to: Any, bug: bool) -> None:
    if bug and to == BF16 and not out.flags.c_contiguous:
        x = (x.view(np.uint32) & 0xFFFF0000).view(F32)
    out[...] = plain.cast(x, to=to)


@fault("cast", "attributes", dtypes=["f16", "bf16"], **FORWARDS)
def cast_dense_equal_widths_are_copied(x: Array, out: Array, *, to: Any, bug: bool) -> None:
    copies = x.itemsize == out.itemsize and x.flags.c_contiguous and out.flags.c_contiguous
    out[...] = x.view(to) if bug and copies else plain.cast(x, to=to)


@fault("cast", "special", dtypes=["f16", "f32"], **DENSE)
def cast_from_f16_scalar_tail_flushes_subnormals(
    x: Array, out: Array, *, to: Any, bug: bool
) -> None:
    if bug and x.itemsize == 2 and to != x.dtype:
        x = np.where(in_tail(x, 8) & (np.abs(x) < 2.0**-14), x * 0, x)
    out[...] = plain.cast(x, to=to)


@fault("quantize", "rounding", subtle=True, **DENSE_F32)
def quantize_odd_zero_point_joins_before_rounding(
    x: Array, out: Array, *, scale: float, zero_point: int, to: Any, bug: bool
) -> None:
    if bug:
        out[...] = plain.saturate(np.rint(x / scale + zero_point), to)
    else:
        out[...] = plain.quantize(x, scale=scale, zero_point=zero_point, to=to)


@fault("quantize", "saturation", **DENSE_F32)
def quantize_vector_convert_overflows_to_int_min(
    x: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and x.size >= 16:
        x = np.where(~in_tail(x, 16) & (x / options["scale"] >= 2.0**31), -np.inf, x)
    out[...] = plain.quantize(x, **options)


@fault("quantize", "rounding", subtle=True, **DENSE_F32)
def quantize_scalar_tail_calls_roundf(
    x: Array, out: Array, *, scale: float, zero_point: int, to: Any, bug: bool
) -> None:
    result = plain.quantize(x, scale=scale, zero_point=zero_point, to=to)
    if bug:
        v = np.asarray(x / scale, np.float64)
        away = plain.saturate(np.trunc(v + np.copysign(0.5, v)) + zero_point, to)
        result = np.where(in_tail(x, 16), away, result)
    out[...] = result


@fault("quantize", "rounding", sized=True, subtle=True, **DENSE_F32)
def quantize_large_tensors_multiply_by_reciprocal(
    x: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and x.size >= 1024:
        x, options["scale"] = x * (1 / F32(options["scale"])), 1.0
    out[...] = plain.quantize(x, **options)


@fault("quantize", "stale", dtypes=["f16", "f32"], steady=False, **DENSE)
def quantize_f16_table_key_omits_zero_point(
    x: Array, out: Array, *, scale: float, zero_point: int, to: Any, bug: bool
) -> None:
    if bug and x.itemsize == 2:
        zero_point = ZERO_POINTS.setdefault((scale, to), zero_point)
    out[...] = plain.quantize(x, scale=scale, zero_point=zero_point, to=to)
