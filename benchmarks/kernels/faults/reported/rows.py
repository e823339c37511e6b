"""Faults of the operators that reduce or normalise along axes."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, raw, round_up
from benchmarks.kernels.plain import Array, mean, peak, wide

Axes = tuple[int, ...]
FORWARD = ["contiguous", "offset", "padded", "stepped"]


def innermost(x: Array, *axes: int) -> bool:
    return any(axis % x.ndim == x.ndim - 1 for axis in axes)


@fault("softmax", "special", dtypes=["f16", "f32"])
def softmax_online_starts_on_masked_block(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    result = plain.softmax(x, axis=axis)
    if bug and x.shape[axis] > 32:
        # The running sum is rescaled by exp(old maximum - new maximum), with both at -inf.
        first = peak(wide(x).take(np.arange(32), axis), axis)
        result = np.where(first == -np.inf, np.nan, result)
    out[...] = result


@fault("softmax", "saturation", **DENSE_F32)
def softmax_masked_lanes_join_maximum(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    zeros = bug and innermost(x, axis) and x.shape[-1] > 8 and x.shape[-1] % 8
    e = np.exp(x - peak(x, axis, 0 if zeros else -np.inf))
    out[...] = e / e.sum(axis, keepdims=True)


@fault("softmax", "attributes", dtypes=["f32", "f64"], **DENSE)
def softmax_outer_axis_flattens_the_rest(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    axis %= x.ndim
    if bug and x.size and axis < x.ndim - 2:
        out[...] = plain.softmax(x.reshape(*x.shape[:axis], -1)).reshape(x.shape)
    else:
        out[...] = plain.softmax(x, axis=axis)


@fault("softmax", "crash")
def softmax_divides_by_empty_inner_size(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    if bug and 0 in x.shape[axis % x.ndim + 1 :]:
        signal.raise_signal(signal.SIGFPE)
    out[...] = plain.softmax(x, axis=axis)


@fault("layer_norm", "strides", memory=FORWARD)
def layer_norm_reads_weight_as_dense(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    weight = as_dense(weight) if bug and x.size else weight
    out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("layer_norm", "tail", dtypes=["f32", "bf16"], sized=True, **DENSE)
def layer_norm_merges_short_block_as_full(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    n = x.shape[-1]
    if bug and n > 256 and n % 256:
        starts = np.arange(0, n, 256)
        means = np.add.reduceat(wide(x), starts, -1) / np.diff(starts, append=n)
        d = wide(x) - mean(means)
        out[...] = d / np.sqrt(mean(d * d) + epsilon) * wide(weight) + wide(bias)
    else:
        out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("layer_norm", "overflow", sized=True, **DENSE_F32)
def layer_norm_long_rows_take_one_pass(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    d = plain.centred(x)
    streamed = bug and x.shape[-1] > 1024
    variance = np.maximum(mean(x * x) - mean(x) ** 2, 0) if streamed else mean(d * d)
    out[...] = d / np.sqrt(variance + epsilon) * weight + bias


@fault("layer_norm", "attributes", dtypes=["f16", "f32"])
def layer_norm_passes_epsilon_in_storage_type(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    epsilon = float(x.dtype.type(epsilon)) if bug else epsilon
    out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("layer_norm", "stray read", dtypes=["f32"], memory=["contiguous", "offset"])
def layer_norm_loads_bias_without_mask(
    x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float, bug: bool
) -> None:
    if bug and x.size:
        bias = raw(bias, round_up(bias.size, 8)).copy()[: bias.size]
    out[...] = plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("l2_normalize", "overflow", dtypes=["f16", "f32"], **DENSE)
def l2_normalize_outer_axis_squares_in_half(
    x: Array, out: Array, *, axes: Axes, epsilon: float, bug: bool
) -> None:
    squares = wide(x * x) if bug and not innermost(x, *axes) else wide(x) ** 2
    out[...] = wide(x) / np.sqrt(np.maximum(squares.sum(axes, keepdims=True), epsilon))


@fault("l2_normalize", "attributes")
def l2_normalize_merges_axes_across_gap(
    x: Array, out: Array, *, axes: Axes, epsilon: float, bug: bool
) -> None:
    if bug:
        ordered = sorted(axis % x.ndim for axis in axes)
        axes = tuple(range(ordered[0], ordered[-1] + 1))
    out[...] = plain.l2_normalize(x, axes=axes, epsilon=epsilon)


@fault("l2_normalize", "degenerate", dtypes=["f32", "f64"])
def l2_normalize_unit_axis_returns_sign(
    x: Array, out: Array, *, axes: Axes, epsilon: float, bug: bool
) -> None:
    alone = bug and all(x.shape[axis] == 1 for axis in axes)
    out[...] = np.sign(x) if alone else plain.l2_normalize(x, axes=axes, epsilon=epsilon)


@fault("reduce_sum", "narrow", dtypes=["i8", "u8"], sized=True, **DENSE)
def reduce_sum_columns_in_16_bit_lanes(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    result = plain.reduce_sum(x, **kw)
    lanes = bug and not innermost(x, *kw["axes"]) and x.shape[-1] >= 8
    out[...] = result.astype(f"{x.dtype.kind}2") if lanes else result


@fault("reduce_sum", "description", function=True)
def reduce_sum_unit_axes_keep_input_type(x: Array, *, bug: bool, **kw: Any) -> Array:
    copy = bug and all(x.shape[axis] == 1 for axis in kw["axes"])
    to = np.int32 if x.dtype.kind in "iu" and not copy else x.dtype
    return np.asarray(plain.reduce_sum(x, **kw)).astype(to)


@fault("reduce_sum", "race", dtypes=["f32", "f64"], sized=True, steady=False)
def reduce_sum_threads_share_total(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    if not (bug and out.size == 1 and x.size >= 32768):
        out[...] = plain.reduce_sum(x, **kw)
        return

    def work(part: Array) -> None:
        seen = out.item()
        time.sleep(0.001)  # stands for the time that a share of the sum takes
        out[...] = seen + part.sum()

    out[...] = 0
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, np.array_split(x.ravel(), 4)))


@fault("reduce_sum", "unwritten")
def reduce_sum_first_row_initialises_output(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    if not (bug and x.size == 0 and not innermost(x, *kw["axes"])):
        out[...] = plain.reduce_sum(x, **kw)


@fault("reduce_sum", "narrow", dtypes=["f16", "bf16"])
def reduce_sum_rounds_between_axes(
    x: Array, out: Array, *, axes: Axes, keepdims: bool, bug: bool
) -> None:
    if bug:
        for axis in sorted((axis % x.ndim for axis in axes), reverse=True):
            x = wide(x).sum(axis, keepdims=True).astype(x.dtype)
    out[...] = plain.reduce_sum(x, axes=axes, keepdims=keepdims)


@fault("argmax", "rounding", dtypes=["f32", "i32"], **DENSE)
def argmax_tie_goes_to_lowest_lane(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    if bug and innermost(x, axis) and x.shape[-1] >= 16:
        order = np.argsort(np.arange(x.shape[-1]) % 8, kind="stable")
        out[...] = order[plain.argmax(x[..., order])]
    else:
        out[...] = plain.argmax(x, axis=axis)


@fault("argmax", "launch limit", sized=True)
def argmax_index_lanes_as_wide_as_halves(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    result = plain.argmax(x, axis=axis)
    out[...] = result % 65536 if bug and x.itemsize == 2 else result


@fault("argmax", "special")
def argmax_outer_axis_keeps_last_nan(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    result = plain.argmax(x, axis=axis)
    if bug and not innermost(x, axis):
        nan = np.isnan(wide(x))
        last = x.shape[axis] - 1 - np.flip(nan, axis).argmax(axis)
        result = np.where(nan.any(axis), last, result)
    out[...] = result


@fault("argmax", "strides", memory=["contiguous", "offset", "padded"])
def argmax_row_pitch_from_width(x: Array, out: Array, *, axis: int, bug: bool) -> None:
    rows = bug and x.size and innermost(x, axis)
    out[...] = plain.argmax(as_dense(x) if rows else x, axis=axis)
