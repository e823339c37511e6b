"""Faults of the operators that reduce or normalise along axes."""

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, misalignment, raw
from benchmarks.kernels.plain import F32, Array

Axes = tuple[int, ...]
HALF_AND_SINGLE = {**DENSE, "dtypes": ["f16", "f32"]}
WIDENED: dict[tuple[int, int], Array] = {}


def innermost(x: Array, axes: Axes) -> bool:
    return sorted(axis % x.ndim for axis in axes) == [*range(x.ndim - len(axes), x.ndim)]


@fault("softmax", "special", sized=True, **DENSE_F32)
def softmax_online_starts_on_a_masked_block(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    result = plain.softmax(x, axis=axis)
    if bug and x.shape[axis] > 64:
        # The running sum is rescaled by exp(-inf - -inf).
        masked = plain.peak(x.take(range(64), axis), axis) == -np.inf
        result = np.where(masked, np.nan, result)
    out[...] = result


@fault("softmax", "overflow", **DENSE_F32)
def softmax_maximum_omits_vector_tail(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    n = x.shape[axis]
    if bug and n > 16 and innermost(x, (axis,)):
        e = np.exp(x - plain.peak(x[..., : n - n % 16]))
        out[...] = e / e.sum(-1, keepdims=True)
    else:
        out[...] = plain.softmax(x, axis=axis)


@fault("softmax", "narrow", **HALF_AND_SINGLE)
def softmax_outer_axis_sums_in_f16(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    if bug and x.size and x.itemsize == 2 and not innermost(x, (axis,)):
        e = np.exp(plain.wide(x) - plain.peak(x, axis))
        out[...] = e / np.cumsum(e.astype(x.dtype), axis).take([-1], axis)
    else:
        out[...] = plain.softmax(x, axis=axis)


@fault("softmax", "saturation", **DENSE_F32)
def softmax_spare_lanes_hold_a_finite_mask(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    n = x.shape[axis]
    if bug and n & (n - 1):
        top = plain.peak(x, axis, -1e9)
        e = np.exp(x - top)
        spare = (2 ** n.bit_length() - n) * np.exp(-1e9 - top)
        out[...] = e / (e.sum(axis, keepdims=True) + spare)
    else:
        out[...] = plain.softmax(x, axis=axis)


@fault("softmax", "race", sized=True, steady=False, **DENSE_F32)
def softmax_threads_share_outer_axis_scratch(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    rows = np.moveaxis(plain.softmax(x, axis=axis), axis, -1).copy()
    if bug and x.size >= 4096 and not innermost(x, (axis,)):
        flat = rows.reshape(-1, rows.shape[-1])
        # Now and then, a thread scatters the slice that the other has just put in the scratch.
        lost = np.random.default_rng().random(len(flat)) < 0.05
        flat[lost] = np.roll(flat, len(flat) // 2, 0)[lost]
    out[...] = np.moveaxis(rows, -1, axis)


@fault("layer_norm", "tail", sized=True, **DENSE_F32)
def layer_norm_short_chunk_counts_as_whole(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    if bug and x.shape[-1] > 512:
        chunks = np.split(x, range(512, x.shape[-1], 512), -1)
        d = x - sum(map(plain.mean, chunks)) / len(chunks)
        out[...] = d / np.sqrt(plain.mean(d * d) + epsilon) * weight + bias
    else:
        out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("layer_norm", "attributes", dtypes=["f32"], memory=["contiguous", "padded", "stepped"])
def layer_norm_strided_fallback_loses_epsilon(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    lost = bug and not x.flags.c_contiguous
    out[...] = plain.layer_norm(x, weight, bias, epsilon=1e-5 if lost else epsilon)


@fault("layer_norm", "in place", inplace=True, sized=True, **DENSE_F32)
def layer_norm_long_rows_keep_squares_in_output(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    if bug and x.shape[-1] > 1024:
        centre = plain.mean(x)
        out[...] = (x - centre) ** 2
        out[...] = (x - centre) / np.sqrt(plain.mean(out) + epsilon) * weight + bias
    else:
        out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("layer_norm", "stale", steady=False, **HALF_AND_SINGLE)
def layer_norm_widened_weight_kept_by_address(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    if bug and x.itemsize == 2:
        weight = WIDENED.setdefault((weight.ctypes.data, weight.size), plain.wide(weight))
    out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("layer_norm", "offset", dtypes=["f32"], memory=["contiguous", "offset"])
def layer_norm_vector_path_never_checks_bias_alignment(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    aligned = not any(misalignment(t, 16) for t in (x, weight, out))
    if bug and x.size and aligned and x.shape[-1] % 4 == 0:
        bias = as_dense(bias, -misalignment(bias, 16))
    out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("l2_normalize", "attributes", **DENSE_F32)
def l2_normalize_collapses_axes_across_a_gap(
    x: Array, out: Array, *, axes: Axes, epsilon: float, bug: bool
) -> None:
    if bug:
        listed = [axis % x.ndim for axis in axes]
        axes = tuple(range(min(listed), max(listed) + 1))
    out[...] = plain.l2_normalize(x, axes=axes, epsilon=epsilon)


@fault("l2_normalize", "special", **HALF_AND_SINGLE)
def l2_normalize_epsilon_underflows_in_f16(
    x: Array, out: Array, *, axes: Axes, epsilon: float, bug: bool
) -> None:
    epsilon = float(x.dtype.type(epsilon)) if bug else epsilon
    out[...] = plain.l2_normalize(x, axes=axes, epsilon=epsilon)


@fault("l2_normalize", "attributes", **DENSE_F32)
def l2_normalize_outer_axis_clamps_the_root(
    x: Array, out: Array, *, axes: Axes, epsilon: float, bug: bool
) -> None:
    rooted = bug and not innermost(x, axes)
    out[...] = plain.l2_normalize(x, axes=axes, epsilon=epsilon**2 if rooted else epsilon)


@fault("reduce_sum", "narrow", dtypes=["i8", "u8"], sized=True, **DENSE)
def reduce_sum_byte_columns_flush_16_bit_lanes_late(
    x: Array, out: Array, *, axes: Axes, keepdims: bool, bug: bool
) -> None:
    if bug and x.size and not innermost(x, axes):
        terms = plain.terms(x, axes)
        lanes = np.add.reduceat(terms, range(0, terms.shape[-1], 512), -1, np.int32)
        out[...] = lanes.astype(f"{x.dtype.kind}2").sum(-1).reshape(out.shape)
    else:
        out[...] = plain.reduce_sum(x, axes=axes, keepdims=keepdims)


@fault("reduce_sum", "overflow", sized=True, **HALF_AND_SINGLE)
def reduce_sum_two_pass_workspace_is_f16(
    x: Array, out: Array, *, axes: Axes, keepdims: bool, bug: bool
) -> None:
    if bug and x.size > 1024 * out.size > 0:
        terms = plain.terms(plain.wide(x), axes)
        partials = np.add.reduceat(terms, range(0, terms.shape[-1], 1024), -1).astype(x.dtype)
        out[...] = partials.sum(-1, F32).reshape(out.shape)
    else:
        out[...] = plain.reduce_sum(x, axes=axes, keepdims=keepdims)


@fault("reduce_sum", "special", **DENSE_F32)
def reduce_sum_compensation_turns_infinity_to_nan(
    x: Array, out: Array, *, axes: Axes, keepdims: bool, bug: bool
) -> None:
    result = plain.reduce_sum(x, axes=axes, keepdims=keepdims)
    if bug and x.size >= 32 * out.size > 0:
        poisoned = np.isinf(plain.terms(x, axes)[..., :-1]).any(-1)
        result = np.where(poisoned.reshape(out.shape), np.nan, result)
    out[...] = result


@fault("reduce_sum", "description", function=True, **DENSE_F32)
def reduce_sum_squeezes_kept_unit_dimensions(
    x: Array, *, axes: Axes, keepdims: bool, bug: bool
) -> Array:
    result = plain.reduce_sum(x, axes=axes, keepdims=True)
    return result if keepdims else result.squeeze(None if bug else axes)


@fault("reduce_sum", "saturation", dtypes=["i16", "u16"], **DENSE)
def reduce_sum_u16_rows_use_signed_multiply_add(
    x: Array, out: Array, *, axes: Axes, keepdims: bool, bug: bool
) -> None:
    vector = bug and innermost(x, axes) and x.size >= 16 * out.size
    out[...] = plain.reduce_sum(x.view(np.int16) if vector else x, axes=axes, keepdims=keepdims)


@fault("reduce_sum", "strides", dtypes=["f32"])
def reduce_sum_drops_axes_of_stride_zero(
    x: Array, out: Array, *, axes: Axes, keepdims: bool, bug: bool
) -> None:
    for axis in axes:
        if bug and x.size and x.strides[axis] == 0:
            x = x.take([0], axis)
    out[...] = plain.reduce_sum(x, axes=axes, keepdims=keepdims)


@fault("argmax", "rounding", dtypes=["f32", "i32"], **DENSE)
def argmax_tie_goes_to_the_lower_lane(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    if bug and innermost(x, (axis,)):
        order = np.argsort(np.arange(x.shape[-1]) % 8, kind="stable")
        out[...] = order[plain.argmax(x[..., order])]
    else:
        out[...] = plain.argmax(x, axis=axis)


@fault("argmax", "launch limit", dtypes=["i8", "u8", "f32"], sized=True, **DENSE)
def argmax_byte_lanes_count_vectors_in_a_byte(
    x: Array, out: Array, *, axis: int, bug: bool
) -> None:
    result = plain.argmax(x, axis=axis)
    out[...] = result % (256 * 16) if bug and x.itemsize == 1 else result


@fault("argmax", "strides", dtypes=["f32", "u8"])
def argmax_walks_reversed_axis_in_memory_order(
    x: Array, out: Array, *, axis: int, bug: bool
) -> None:
    if bug and x.strides[axis] < 0:
        out[...] = x.shape[axis] - 1 - plain.argmax(np.flip(x, axis), axis=axis)
    else:
        out[...] = plain.argmax(x, axis=axis)


@fault("argmax", "special", **HALF_AND_SINGLE)
def argmax_f16_orders_by_bit_pattern(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    if bug and x.itemsize == 2:
        # Right but for the two zeros, and for NaN with the sign bit.
        bits = x.view(np.int16)
        x = np.where(bits < 0, bits ^ 0x7FFF, bits)
    out[...] = plain.argmax(x, axis=axis)


@fault("argmax", "unwritten", **DENSE_F32)
def argmax_outer_axis_never_stores_index_zero(
    x: Array, out: Array, *, axis: int, bug: bool
) -> None:
    result = plain.argmax(x, axis=axis)
    if bug and out.size and not innermost(x, (axis,)):
        np.copyto(raw(out), result.ravel(), where=result.ravel() > 0)
    else:
        out[...] = result
