"""Operators that copy, and those that follow indices."""

import numpy as np

from valfw.kernels.onnxruntime.adapter import WITHOUT_16_BIT_INTEGERS, Axes, Pair, backend
from valfw.kernels.onnxruntime.session import run
from valfw.names import INTEGERS
from valfw.tensors.dtypes import Array


def _last_axes(count: int) -> Array:
    return np.arange(-count, 0, dtype=np.int64)


@backend.kernel("transpose")
def transpose(x: Array, out: Array, *, perm: Axes) -> None:
    # ONNX has neither negative entries in perm nor an empty one.
    run("Transpose", [x], out, perm=tuple(axis % x.ndim for axis in perm) or None)


@backend.kernel("concat")
def concat(a: Array, b: Array, c: Array | None, out: Array, *, axis: int) -> None:
    run("Concat", [a, b] if c is None else [a, b, c], out, axis=axis)


@backend.kernel("pad", dtypes=WITHOUT_16_BIT_INTEGERS, where="mode != 'symmetric'")
def pad(x: Array, out: Array, *, padding: tuple[Pair, ...], mode: str, value: float) -> None:
    befores_then_afters = np.array(padding, np.int64).T.ravel()
    inputs = [x, befores_then_afters, np.array(value, x.dtype), _last_axes(len(padding))]
    run("Pad", inputs, out, mode=mode)


@backend.kernel("slice")
def strided_slice(x: Array, out: Array, *, slices: tuple[tuple[int, int, int], ...]) -> None:
    starts, stops, steps = np.array(slices, np.int64).T
    run("Slice", [x, starts, stops, _last_axes(len(slices)), steps], out)


@backend.kernel("gather")
def gather(x: Array, indices: Array, out: Array, *, axis: int) -> None:
    run("Gather", [x, indices], out, axis=axis)


@backend.kernel("scatter_add", dtypes=["f32", "f64", *INTEGERS])
def scatter_add(x: Array, indices: Array, updates: Array, out: Array, *, axis: int) -> None:
    run("ScatterElements", [x, indices, updates], out, axis=axis, reduction="add")
