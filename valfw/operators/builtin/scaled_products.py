"""Products of matrices that are stored in 8 or 4 bits, with scales.

Each reference scales its operands and then multiplies them. That allows the most roundings, so a
kernel may as well scale its sums.
"""

import math
from typing import Any

from valfw import numbers, operator
from valfw.operators.builtin.blocks import Block, for_each_element, scale_shape
from valfw.tensors.dtypes import DType

_RESULTS = ["f32", "bf16", "f16"]
_BYTES = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "i8"]
_MICROSCALED = ["f4e2m1", "f8e4m3", "f8e5m2"]
_BLOCK_SCALES = ["f8e8m0", "f8e4m3"]

# Wide enough for every value of f4e2m1.
_ELEMENTS = -6, 6
# Positive and finite, or the result would depend on whether the terms or their sums are scaled.
_SCALES = numbers((2.0**-14, math.inf), usual=(0.02, 0.25), span=0.12, finite=True)


@operator(
    "scaled_matmul",
    shapes={
        "a": "M K",
        "b": "K N",
        "a_scale": scale_shape("M", "K", "a_block"),
        "b_scale": scale_shape("K", "N", "b_block"),
        "bias": "N",
        "out": "M N",
    },
    dtypes={
        "a": _BYTES,
        "b": _BYTES,
        "a_scale": ["f32"],
        "b_scale": ["f32"],
        "bias": "to",
        "out": "to",
    },
    values={
        "a": numbers(usual=_ELEMENTS),
        "b": numbers(usual=_ELEMENTS, along=(0,)),
        "a_scale": _SCALES,
        "b_scale": _SCALES,
        "bias": numbers(),
        "a_block": [(1, 0), (0, 0), (1, 128)],
        "b_block": [(0, 1), (0, 0), (128, 128)],
        "to": _RESULTS,
    },
    rules={
        "same_kind": "(a.dtype == 'i8') == (b.dtype == 'i8')",
        "block": ["min(a_block) >= 0", "min(b_block) >= 0"],
        "to": f"to in {_RESULTS}",
    },
)
def scaled_matmul(
    a: Any,
    b: Any,
    a_scale: Any,
    b_scale: Any,
    bias: Any = None,
    *,
    a_block: Block,
    b_block: Block,
    to: DType,
) -> Any:
    """(a * a_scale) @ (b * b_scale) + bias, for fp8 or i8 matrices, as the dtype `to`.

    Each scale serves a block of so many rows and columns, where 0 is all of them. One scale for
    the tensor is (0, 0). One for each row of a is (1, 0), and for each column of b (0, 1). Blocks
    of 128 are (1, 128) and (128, 128). The last block along an axis may be cut short.
    """
    a = a * for_each_element(a_scale, a.shape, a_block)
    b = b * for_each_element(b_scale, b.shape, b_block)
    return a @ b if bias is None else a @ b + bias


@operator(
    "int4_matmul",
    shapes={
        "x": "... K",
        "weight": "N K",
        "scale": "N ceil(K/group_size)",
        "zero_point": "N ceil(K/group_size)",
        "bias": "N",
        "out": "... N",
    },
    dtypes={
        "x": _RESULTS,
        "weight": ["u4"],
        "scale": "x",
        "zero_point": ["u4"],
        "bias": "x",
        "out": "x",
    },
    values={
        "x": numbers(),
        "weight": numbers(),
        "scale": _SCALES,
        "zero_point": numbers(),
        "bias": numbers(),
        "group_size": [16, 32, 128],
    },
    rules={"group_size": "group_size > 0"},
)
def int4_matmul(
    x: Any, weight: Any, scale: Any, zero_point: Any = None, bias: Any = None, *, group_size: int
) -> Any:
    """x @ ((weight - zero_point) * scale).T + bias, as ONNX Runtime's MatMulNBits.

    In each row of the weight, `group_size` neighbours share a scale and a zero point, which is 8
    if absent. The last group may be cut short. The weight and the zero points are u4, so a kernel
    gets each of their rows packed two to a byte, the first in the low half.
    """
    group = 1, group_size
    zero = 8 if zero_point is None else for_each_element(zero_point, weight.shape, group)
    weight = (weight.astype(float) - zero) * for_each_element(scale, weight.shape, group)
    return x @ weight.T if bias is None else x @ weight.T + bias


@operator(
    "block_scaled_matmul",
    shapes={
        "a": "M K",
        "b": "N K",
        "a_scale": "M K//block_size",
        "b_scale": "N K//block_size",
        "global_scale": "1",
        "out": "M N",
    },
    dtypes={
        "a": _MICROSCALED,
        "b": _MICROSCALED,
        "a_scale": "scale_type",
        "b_scale": "scale_type",
        "global_scale": ["f32"],
        "out": "to",
    },
    values={
        "a": numbers(usual=_ELEMENTS),
        "b": numbers(usual=_ELEMENTS),
        "a_scale": _SCALES,
        "b_scale": _SCALES,
        "global_scale": _SCALES,
        "block_size": [32, 16],
        "scale_type": _BLOCK_SCALES,
        "to": _RESULTS,
    },
    rules={
        "block_size": ["block_size > 0", "K % block_size == 0"],
        "scale_type": f"scale_type in {_BLOCK_SCALES}",
        "to": f"to in {_RESULTS}",
    },
)
def block_scaled_matmul(
    a: Any,
    b: Any,
    a_scale: Any,
    b_scale: Any,
    global_scale: Any = None,
    *,
    block_size: int,
    scale_type: DType,
    to: DType,
) -> Any:
    """(a * a_scale) @ (b * b_scale).T * global_scale, for fp4 or fp8 matrices, as the dtype `to`.

    In each row, `block_size` neighbours share a scale of the dtype `scale_type`. MX has 32 and
    f8e8m0. NVFP4 has 16 and f8e4m3, and its `global_scale` is the product of the f32 scales of
    the two tensors. The scales are plain matrices: to swizzle them is the kernel's business.
    """
    a = a * for_each_element(a_scale, a.shape, (1, block_size))
    b = b * for_each_element(b_scale, b.shape, (1, block_size))
    return a @ b.T if global_scale is None else a @ b.T * global_scale
