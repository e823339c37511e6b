"""Conversions between dtypes."""

from collections.abc import Mapping

import numpy as np

from valfw.errors import Unsupported
from valfw.kernels.onnxruntime.adapter import backend
from valfw.kernels.onnxruntime.session import element_type, run, with_packing
from valfw.names import FLOATS, SMALL_FLOATS
from valfw.tensors.dtypes import BY_NAME, Array, DType
from valfw.tensors.info import TensorInfo

_FP8 = [dtype for dtype in SMALL_FLOATS if dtype != "f4e2m1"]
_E8M0 = BY_NAME["f8e8m0"]
_CASTABLE = (*FLOATS, *_FP8, "i4", "u4", "bool")


@backend.kernel(
    "cast",
    dtypes={"x": _CASTABLE, "out": _CASTABLE},
    where=[
        f"not saturate or to in {_FP8}",
        # ONNX packs 4 bits across rows, and valfw starts each row on a byte.
        "x.dtype not in ['i4', 'u4'] and to not in ['i4', 'u4'] "
        "or x.ndim < 2 or x.shape[-1] % 2 == 0",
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
    run("QuantizeLinear", [x, given, np.array(zero_point, to)], out)
