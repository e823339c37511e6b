"""Faults that few cases show, for benchmarks/fuzz.py. Each kernel is right on all the others."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import valfw
from benchmarks import plain
from benchmarks.plain import BF16, Array

F16, F32, F64 = np.float16, np.float32, np.float64
FLOATS = ["f16", "bf16", "f32", "f64"]
# It gets a kernel's arguments.
Gate = Callable[..., Any]


class Gated(NamedTuple):
    """Where its conditions all hold, the last element of the result is wrong."""

    operator: str
    holds: Gate


def dense(x: Array) -> bool:
    return bool(x.flags.c_contiguous)


def last(x: Array, axis: int) -> bool:
    return axis % x.ndim == x.ndim - 1


def terms(x: Array, out: Array) -> int:
    return x.size // out.size


GATED = {
    "softmax: f64, last axis, odd width of 513 to 1,023": Gated(
        "softmax",
        lambda x, out, axis: (
            x.dtype == F64 and last(x, axis) and 512 < x.shape[-1] < 1024 and x.shape[-1] % 2
        ),
    ),
    "softmax: f16, in place, over 4,096 wide": Gated(
        "softmax",
        lambda x, out, axis: (
            x.dtype == F16 and np.may_share_memory(x, out) and x.shape[axis] > 4096
        ),
    ),
    "softmax: bf16, outer axis over 64, inner a multiple of 16": Gated(
        "softmax",
        lambda x, out, axis: (
            x.dtype == BF16 and not last(x, axis) and x.shape[axis] > 64 and x.shape[-1] % 16 == 0
        ),
    ),
    "reduce_sum: middle axis, 32 terms, outer axis reversed": Gated(
        "reduce_sum",
        lambda x, out, axes, keepdims: (
            x.ndim >= 3
            and [axis % x.ndim for axis in axes] == [1]
            and x.shape[1] >= 32
            and x.strides[0] < 0
        ),
    ),
    "reduce_sum: f16, keepdims, over 65,536 terms": Gated(
        "reduce_sum",
        lambda x, out, axes, keepdims: x.dtype == F16 and keepdims and terms(x, out) > 65536,
    ),
    "reduce_sum: f32, over 128 results of over 128 terms, strided output": Gated(
        "reduce_sum",
        lambda x, out, axes, keepdims: (
            x.dtype == F32 and out.size > 128 and terms(x, out) > 128 and not dense(out)
        ),
    ),
    "matmul: f16, M of 1, K over 1,024 with a tail": Gated(
        "matmul",
        lambda a, b, out: (
            a.dtype == F16 and a.shape[-2] == 1 and a.shape[-1] > 1024 and a.shape[-1] % 8
        ),
    ),
    "matmul: M and N over 32, K a multiple of 8, b strided": Gated(
        "matmul",
        lambda a, b, out: (
            a.shape[-2] > 32 and b.shape[-1] > 32 and a.shape[-1] % 8 == 0 and not dense(b)
        ),
    ),
    "matmul: bf16, batched, one b for all, N of 65 to 127": Gated(
        "matmul",
        lambda a, b, out: (
            a.dtype == BF16
            and a.ndim > 2
            and b.size == b.shape[-2] * b.shape[-1]
            and 64 < b.shape[-1] < 128
        ),
    ),
    "add: f32, b broadcast, rows a multiple of 64, a strided": Gated(
        "add",
        lambda a, b, out: (
            a.dtype == F32 and b.size < a.size and a.shape[-1] % 64 == 0 and not dense(a)
        ),
    ),
    "add: f16, in place, 2,049 to 4,095 elements": Gated(
        "add",
        lambda a, b, out: a.dtype == F16 and np.may_share_memory(a, out) and 2048 < a.size < 4096,
    ),
    "exp: bf16, input off 16 bytes, over 256 elements, 7 past a vector": Gated(
        "exp",
        lambda x, out: x.dtype == BF16 and x.ctypes.data % 16 and x.size > 256 and x.size % 8 == 7,
    ),
    "layer_norm: f16, no bias, width over 512 and a multiple of 128": Gated(
        "layer_norm",
        lambda x, weight, bias, out, epsilon: (
            x.dtype == F16 and bias is None and x.shape[-1] > 512 and x.shape[-1] % 128 == 0
        ),
    ),
    "argmax: f32, strided, over 256 long, with a NaN": Gated(
        "argmax",
        lambda x, out, axis: (
            x.dtype == F32 and not dense(x) and x.shape[axis] > 256 and np.isnan(x).any()
        ),
    ),
}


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
        "softmax", lambda x, out, axis: min(x.shape[axis], x.size // x.shape[axis]) / 3
    ),
    "matmul: with the least of M, N and K": Drifting(
        "matmul", lambda a, b, out: min(*a.shape[-2:], b.shape[-1]) ** 2 / 40
    ),
    "add: with the least of three axes": Drifting(
        "add", lambda a, b, out: min((1, 1, 1, *out.shape)[-3:]) / 12
    ),
}


def _layer_norm(x: Array, weight: Array | None, bias: Array | None, *, epsilon: float) -> Array:
    weight = np.ones(x.shape[-1], x.dtype) if weight is None else weight
    bias = np.zeros(x.shape[-1], x.dtype) if bias is None else bias
    return plain.layer_norm(x, weight, bias, epsilon=epsilon)


def _backend(operator: str, spoil: Callable[..., Array], dtypes: list[str]) -> valfw.Backend:
    right = _layer_norm if operator == "layer_norm" else getattr(plain, operator)

    def kernel(*tensors: Any, **attributes: Any) -> None:
        *inputs, out = tensors
        result = np.array(right(*inputs, **attributes))
        if inputs[0].size and out.size:
            result = spoil(result, *tensors, **attributes)
        out[...] = result

    backend = valfw.Backend("narrow")
    inplace = operator in ("softmax", "add", "exp")
    backend.kernel(operator, dtypes=dtypes, inplace=inplace)(kernel)
    return backend


def gated(fault: Gated, compiled: bool = False) -> valfw.Backend:
    """If it is `compiled`, no tracer sees its conditions, as none would in C."""

    def spoil(result: Array, *tensors: Any, **attributes: Any) -> Array:
        tracer = sys.gettrace()
        sys.settrace(None if compiled else tracer)
        holds = fault.holds(*tensors, **attributes)
        sys.settrace(tracer)
        if holds:
            result.flat[-1] = 2 * result.flat[-1] + 1
        return result

    return _backend(fault.operator, spoil, FLOATS)


def drifting(fault: Drifting) -> valfw.Backend:
    def spoil(result: Array, *tensors: Any, **attributes: Any) -> Array:
        return plain.nudge(result, fault.ulps(*tensors, **attributes))

    return _backend(fault.operator, spoil, ["f32"])
