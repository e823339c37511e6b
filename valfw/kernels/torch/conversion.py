"""Conversions between dtypes."""

import warnings

import torch
from torch import Tensor

from valfw.kernels.torch.adapter import backend
from valfw.names import FLOATS
from valfw.tensors.dtypes import DType

# torch stores the dtypes of 4 bits, but converts none of them.
_CASTABLE = (*FLOATS, "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "f8e8m0", "bool")


@backend.kernel("cast", dtypes={"x": _CASTABLE, "out": _CASTABLE}, where="not saturate")
def cast(x: Tensor, out: Tensor, *, to: DType, saturate: bool) -> None:
    out.copy_(x)


@backend.function("quantize", dtypes=["f32"])
def quantize(x: Tensor, *, scale: float, zero_point: int, to: DType) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.quantize_per_tensor.* deprecated")
        quantized = torch.quantize_per_tensor(x, scale, zero_point, getattr(torch, f"q{to.name}"))
    return quantized.int_repr()
