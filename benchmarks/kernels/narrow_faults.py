"""Faults that few cases show, for benchmarks/fuzz.py. Each kernel is right on all the others."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import valfw
from benchmarks.kernels import plain
from benchmarks.kernels.plain import BF16, Array

F16, F32, F64 = np.float16, np.float32, np.float64
FLOATS = ["f16", "bf16", "f32", "f64"]
Gate = Callable[..., Any]


class Gated(NamedTuple):
    """A path that spoils the right result, where its conditions all hold."""

    operator: str
    path: Gate


def dense(x: Array) -> bool:
    return bool(x.flags.c_contiguous)


def last(x: Array, axis: int) -> bool:
    return axis % x.ndim == x.ndim - 1


def terms(x: Array, out: Array) -> int:
    return x.size // out.size


def spoil(result: Array) -> None:
    result.flat[-1] = 2 * result.flat[-1] + 1


GATED: dict[str, Gated] = {}


def on(operator: str) -> Callable[[Gate], Gate]:
    def register(path: Gate) -> Gate:
        GATED[f"{operator} {path.__name__}"] = Gated(operator, path)
        return path

    return register


@on("softmax")
def f64_odd_widths_in_one_band(result: Array, x: Array, out: Array, axis: int) -> None:
    if x.dtype == F64 and last(x, axis) and 512 < x.shape[-1] < 1024 and x.shape[-1] % 2:
        spoil(result)


@on("softmax")
def f16_wide_rows_in_place(result: Array, x: Array, out: Array, axis: int) -> None:
    if x.dtype == F16 and np.may_share_memory(x, out) and x.shape[axis] > 4096:
        spoil(result)


@on("softmax")
def bf16_long_outer_axis_in_whole_vectors(result: Array, x: Array, out: Array, axis: int) -> None:
    if x.dtype == BF16 and not last(x, axis) and x.shape[axis] > 64 and x.shape[-1] % 16 == 0:
        spoil(result)


@on("reduce_sum")
def middle_axis_under_a_reversed_one(
    result: Array, x: Array, out: Array, axes: tuple[int, ...], keepdims: bool
) -> None:
    if x.ndim >= 3 and axes in ((1,), (1 - x.ndim,)) and x.shape[1] >= 32 and x.strides[0] < 0:
        spoil(result)


@on("reduce_sum")
def f16_keepdims_past_16_bits_of_terms(
    result: Array, x: Array, out: Array, axes: tuple[int, ...], keepdims: bool
) -> None:
    if x.dtype == F16 and keepdims and terms(x, out) > 65536:
        spoil(result)


@on("reduce_sum")
def f32_many_long_sums_to_a_strided_output(
    result: Array, x: Array, out: Array, axes: tuple[int, ...], keepdims: bool
) -> None:
    if x.dtype == F32 and out.size > 128 and terms(x, out) > 128 and not dense(out):
        spoil(result)


@on("matmul")
def f16_one_long_row_with_a_tail(result: Array, a: Array, b: Array, out: Array) -> None:
    if a.dtype == F16 and a.shape[-2] == 1 and a.shape[-1] > 1024 and a.shape[-1] % 8:
        spoil(result)


@on("matmul")
def several_tiles_of_a_strided_b(result: Array, a: Array, b: Array, out: Array) -> None:
    if a.shape[-2] > 32 and b.shape[-1] > 32 and a.shape[-1] % 8 == 0 and not dense(b):
        spoil(result)


@on("matmul")
def bf16_batches_that_share_b_in_one_band(result: Array, a: Array, b: Array, out: Array) -> None:
    if a.dtype == BF16 and a.ndim > b.ndim and 64 < b.shape[-1] < 128:
        spoil(result)


@on("add")
def f32_broadcast_onto_strided_whole_rows(result: Array, a: Array, b: Array, out: Array) -> None:
    if a.dtype == F32 and b.size < a.size and a.shape[-1] % 64 == 0 and not dense(a):
        spoil(result)


@on("add")
def f16_in_place_in_one_band(result: Array, a: Array, b: Array, out: Array) -> None:
    if a.dtype == F16 and np.may_share_memory(a, out) and 2048 < a.size < 4096:
        spoil(result)


@on("exp")
def bf16_misaligned_with_one_length_of_tail(result: Array, x: Array, out: Array) -> None:
    if x.dtype == BF16 and x.ctypes.data % 16 and x.size > 256 and x.size % 8 == 7:
        spoil(result)


@on("layer_norm")
def f16_whole_tiles_with_a_strided_bias(
    result: Array, x: Array, weight: Array, bias: Array, out: Array, epsilon: float
) -> None:
    if x.dtype == F16 and not dense(bias) and x.shape[-1] > 512 and x.shape[-1] % 128 == 0:
        spoil(result)


@on("argmax")
def f32_long_strided_axis_with_a_nan(result: Array, x: Array, out: Array, axis: int) -> None:
    if x.dtype == F32 and not dense(x) and x.shape[axis] > 256 and np.isnan(x).any():
        spoil(result)


class Drifting(NamedTuple):
    """It has no branch. Its error in ULP grows with two or three things, until it is too much."""

    operator: str
    ulps: Gate


def rows(x: Array) -> int:
    return x.size // x.shape[-1] if x.ndim else 1


DRIFTING = {
    "exp: with the rows and their width": Drifting(
        "exp", lambda x, out: min(rows(x), x.size // rows(x)) / 24
    ),
    "softmax: with the rows and the length of the axis": Drifting(
        "softmax", lambda x, out, axis: min(x.shape[axis], x.size // x.shape[axis]) ** 2 / 1000
    ),
    "matmul: with the least of M, N and K": Drifting(
        "matmul", lambda a, b, out: min(*a.shape[-2:], b.shape[-1]) ** 3 / 8000
    ),
    "add: with the least of three axes": Drifting(
        "add", lambda a, b, out: min((1, 1, 1, *out.shape)[-3:]) / 12
    ),
}


def _backend(operator: str, finish: Callable[..., Array], dtypes: list[str]) -> valfw.Backend:
    right = getattr(plain, operator)

    def kernel(*tensors: Any, **attributes: Any) -> None:
        *inputs, out = tensors
        result = np.array(right(*inputs, **attributes))
        if inputs[0].size and out.size:
            result = finish(result, *tensors, **attributes)
        out[...] = result

    backend = valfw.Backend("narrow")
    inplace = operator in ("softmax", "add", "exp")
    backend.kernel(operator, dtypes=dtypes, inplace=inplace)(kernel)
    return backend


def gated(fault: Gated, compiled: bool = False) -> valfw.Backend:
    """If it is `compiled`, no tracer sees its conditions, as none would in C."""

    def finish(result: Array, *tensors: Any, **attributes: Any) -> Array:
        tracer = sys.gettrace()
        sys.settrace(None if compiled else tracer)
        fault.path(result, *tensors, **attributes)
        sys.settrace(tracer)
        return result

    return _backend(fault.operator, finish, FLOATS)


def drifting(fault: Drifting) -> valfw.Backend:
    def finish(result: Array, *tensors: Any, **attributes: Any) -> Array:
        return plain.nudge(result, fault.ulps(*tensors, **attributes))

    return _backend(fault.operator, finish, ["f32"])
