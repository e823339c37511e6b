"""Conversions to and from matrices of narrow numbers that have a scale for each block."""

from typing import Any

import numpy as np

from valfw import numbers, operator
from valfw.operators.builtin.blocks import Block, for_each_element, largest_in_each, scale_shape
from valfw.tensors.dtypes import BY_NAME, DType, format_of, integer_range, is_float, width

_REALS = ["f32", "bf16", "f16"]
_FP8 = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"]
_STORED = ["i8", "u8", "i4", "u4", "i16", "u16", "i32", *_FP8, "f4e2m1"]
_SCALE_TYPES = [*_REALS, "f8e8m0", "f8e4m3"]
_TARGETS = ["i8", "u8", *_FP8]
_SCALE_SHAPE = scale_shape("M", "N", "block")


def _zero_points(rng: np.random.Generator, dims: Any, inputs: Any) -> Any:
    """A third are at the ends of the dtype, where a difference that is not widened wraps."""
    dtype, shape = inputs.x.dtype, inputs.scale.shape
    if is_float(dtype) or width(dtype) == 32:
        return np.zeros(shape)
    ends = integer_range(dtype)
    anywhere = rng.integers(*ends, shape, endpoint=True)
    return np.where(rng.random(shape) < 1 / 3, rng.choice(ends, shape), anywhere)


@operator(
    "dequantize",
    shapes={"x": "M N", "scale": _SCALE_SHAPE, "zero_point": _SCALE_SHAPE, "out": "M N"},
    dtypes={"x": _STORED, "scale": "scale_type", "zero_point": "x", "out": "to"},
    values={
        "x": numbers(usual=(-6, 6), span=1),
        "scale": numbers(usual=(0.02, 0.25), span=0.7),
        "zero_point": _zero_points,
        "block": [(1, 0), (0, 0), (0, 1), (1, 16), (4, 8)],
        "scale_type": _SCALE_TYPES,
        "to": _REALS,
    },
    rules={
        "block": "min(block) >= 0",
        "scale_type": f"scale_type in {_SCALE_TYPES}",
        "to": f"to in {_REALS}",
    },
)
def dequantize(
    x: Any,
    scale: Any,
    zero_point: Any = None,
    *,
    block: Block,
    scale_type: DType = BY_NAME["f32"],
    to: DType = BY_NAME["f32"],
) -> Any:
    """(x - zero_point) * scale as the dtype `to`: ONNX's DequantizeLinear, on a matrix.

    Each scale and zero point serves a `block` of so many rows and columns, where 0 is all of them:
    (0, 0) is the tensor, (1, 0) a row, and (1, 32) a group within a row. The last block along an
    axis may be cut short. The zero points of floats and of i32 are 0, as is an absent one.
    """
    zero = 0 if zero_point is None else for_each_element(zero_point, x.shape, block)
    return (x.astype(float) - zero) * for_each_element(scale, x.shape, block)


def _scales_of_zeros(x: Any, *, block: Block, min_scale: float, **_: Any) -> Any:
    return None, (largest_in_each(np.abs(x), block) == 0) & (min_scale == 0), None


@operator(
    "dynamic_quantize",
    outputs=["out", "scale", "zero_point"],
    shapes={"x": "M N", "out": "M N", "scale": _SCALE_SHAPE, "zero_point": _SCALE_SHAPE},
    dtypes={"x": _REALS, "out": "to", "scale": ["f32"], "zero_point": "to"},
    values={
        "x": numbers(span=0.7, finite=True),
        "block": [(1, 0), (0, 0), (1, 16), (4, 8)],
        "to": _TARGETS,
        "min_scale": [0.01],
    },
    rules={
        "block": "min(block) >= 0",
        "to": f"to in {_TARGETS}",
        "min_scale": "0 <= min_scale < inf",
    },
    unspecified=_scales_of_zeros,
)
def dynamic_quantize(x: Any, *, block: Block, to: DType, min_scale: float = 0.0) -> Any:
    """x as the dtype `to`, with an f32 scale and a zero point that fit each `block` of it.

    A block has so many rows and columns, where 0 is all of them: (0, 0) is the tensor, and (1, 0)
    a row. For i8 and fp8, the largest magnitude becomes the largest number, and the zero point is
    0. For u8, as in ONNX's DynamicQuantizeLinear, the range of the block and of 0 becomes 0 to 255.
    No scale is below `min_scale`. Without one, the scale of a block of zeros is unspecified.

    Results are rounded to nearest, and either way where float32 arithmetic could tip a tie.
    """
    above, below = largest_in_each(x, block), largest_in_each(-x, block)
    most = format_of(to).max if is_float(to) else integer_range(to)[1]
    symmetric = to != np.uint8
    extent = np.maximum(above, below) if symmetric else above + below
    scale = np.maximum(extent / most, min_scale)
    divisor = np.where(extent == 0, 1, scale)
    steps = x / for_each_element(divisor, x.shape, block)
    if symmetric:
        # The comparison rounds to fp8.
        out = np.clip(steps if is_float(to) else np.rint(steps), -most, most)
        return out, scale, np.zeros_like(scale)
    zero_point = np.rint(below / divisor)
    out = np.rint(steps) + for_each_element(zero_point, x.shape, block)
    return np.clip(out, 0, most), scale, zero_point
