"""Conversions between dtypes."""

from collections.abc import Mapping

import numpy as np

from valfw.errors import Unsupported
from valfw.kernels.onnxruntime.adapter import UP_TO_F32, Pair, backend
from valfw.kernels.onnxruntime.session import Packed, element_type, reshaped, run, with_packing
from valfw.names import FLOATS
from valfw.tensors.dtypes import BY_NAME, Array, DType
from valfw.tensors.info import TensorInfo

_FP8 = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"]
_E8M0 = BY_NAME["f8e8m0"]
_SATURATING = [*_FP8, "f8e8m0"]
_CASTABLE = [*FLOATS, *_SATURATING, "i4", "u4", "bool"]


@backend.kernel(
    "cast",
    dtypes=_CASTABLE,
    where=[
        f"to in {_CASTABLE}",
        f"not saturate or to in {_SATURATING}",
        # It rounds to the nearest integer of 4 bits, where valfw's cast truncates.
        "to not in ['i4', 'u4'] or x.dtype in ['i4', 'u4', 'bool']",
    ],
)
def cast(
    x: Array, out: Array, *, to: DType, saturate: bool, packed: Mapping[str, TensorInfo]
) -> None:
    source, target = packed.get("x", x), packed.get("out", out)
    run(
        "Cast",
        [with_packing(x, "x", packed)],
        with_packing(out, "out", packed),
        opset=24 if _E8M0 in (source.dtype, to) else 21,
        to=element_type(target),
        # Each is refused for the dtypes that it does not apply to.
        saturate=int(saturate) if to.name.startswith("float8") else None,
        round_mode="nearest" if to == _E8M0 else None,
    )


@backend.kernel("quantize")
def quantize(x: Array, out: Array, *, scale: float, zero_point: int, to: DType) -> None:
    given = np.array(scale, x.dtype)
    if given != np.float32(scale):
        raise Unsupported("QuantizeLinear takes the scale in x's dtype, which cannot hold it")
    if not np.iinfo(to).min <= zero_point <= np.iinfo(to).max:
        raise Unsupported("QuantizeLinear takes the zero point in the result's dtype")
    run("QuantizeLinear", [x, given, np.array(zero_point, to)], out)


@backend.kernel(
    "dequantize",
    dtypes=["i8", "u8", "i4", "u4", "i16", "u16", "i32", *_FP8],
    where=["to == scale_type", f"to in {list(UP_TO_F32)}", "block == [0, 0] or 1 in block"],
)
def dequantize(
    x: Array,
    scale: Array,
    zero_point: Array | None,
    out: Array,
    *,
    block: Pair,
    scale_type: DType,
    to: DType,
    packed: Mapping[str, TensorInfo],
) -> None:
    shape: tuple[int, ...]
    if block == (0, 0):
        shape, attributes = (), {}
    elif 0 in block:
        shape, attributes = (scale.size,), {"axis": block.index(1)}
    else:
        axis = 1 - block.index(1)
        shape, attributes = scale.shape, {"axis": axis, "block_size": block[axis]}
    zeros: Array | Packed | None = None
    if zero_point is not None:
        zeros = reshaped(with_packing(zero_point, "zero_point", packed), shape)
    inputs = [with_packing(x, "x", packed), scale.reshape(shape), zeros]
    run("DequantizeLinear", inputs, out, **attributes)


@backend.kernel(
    "dynamic_quantize", dtypes=["f32"], where="block == [0, 0] and to == 'u8' and min_scale == 0"
)
def dynamic_quantize(
    x: Array,
    out: Array,
    scale: Array,
    zero_point: Array,
    *,
    block: Pair,
    to: DType,
    min_scale: float,
) -> None:
    run("DynamicQuantizeLinear", [x], out, scale.reshape(()), zero_point.reshape(()))
