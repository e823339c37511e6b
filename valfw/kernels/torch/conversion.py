"""Conversions between dtypes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from valfw.errors import Unsupported
from valfw.kernels.torch.adapter import FP8, Pair, backend
from valfw.names import FLOATS
from valfw.tensors.dtypes import BY_NAME, DType
from valfw.tensors.torch_tensors import torch_dtype

# torch stores the dtypes of 4 bits, but converts none of them.
_CASTABLE = (*FLOATS, *FP8, "f8e8m0", "bool")
_LEAST_SCALE = 6.1e-5


def _saturates(name: str) -> bool:
    """torch gives no choice, and has changed its own for f8e4m3 between versions."""
    return bool(torch.tensor(1e6).to(torch_dtype(BY_NAME[name])).float().isfinite())


@backend.kernel(
    "cast",
    dtypes=_CASTABLE,
    where=[f"to in {list(_CASTABLE)}", f"saturate == (to in {list(filter(_saturates, FP8))})"],
)
def cast(x: Tensor, out: Tensor, *, to: DType, saturate: bool) -> None:
    out.copy_(x)


@contextmanager
def _quantised_tensors() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.quantize_per_tensor.* deprecated")
        yield


@backend.function("quantize", dtypes=["f32"])
def quantize(x: Tensor, *, scale: float, zero_point: int, to: DType) -> Tensor:
    with _quantised_tensors():
        quantized = torch.quantize_per_tensor(x, scale, zero_point, getattr(torch, f"q{to.name}"))
    return quantized.int_repr()


@backend.function(
    "dequantize",
    dtypes=["i8", "u8", "i32"],
    where=["block in [[0, 0], [1, 0], [0, 1]]", "scale_type == 'f32' and to == 'f32'"],
)
def dequantize(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None,
    *,
    block: Pair,
    scale_type: DType,
    to: DType,
) -> Tensor:
    scales = scale.flatten().double()
    zeros = torch.zeros_like(scales).long() if zero_point is None else zero_point.flatten().long()
    with _quantised_tensors():
        if block == (0, 0):
            quantized = torch._make_per_tensor_quantized_tensor(x, float(scales), int(zeros))
        else:
            quantized = torch._make_per_channel_quantized_tensor(x, scales, zeros, block.index(1))
    return quantized.dequantize()


@backend.function(
    "dynamic_quantize", dtypes=["f32"], where="block == [0, 0] and to == 'u8' and min_scale == 0"
)
def dynamic_quantize(
    x: Tensor, *, block: Pair, to: DType, min_scale: float
) -> tuple[Tensor, Tensor, Tensor]:
    with _quantised_tensors():
        quantized = torch.quantize_per_tensor_dynamic(x, torch.quint8, reduce_range=False)
    if quantized.q_scale() <= _LEAST_SCALE:
        raise Unsupported(f"torch chooses no scale below {_LEAST_SCALE}")
    scale = x.new_full((1, 1), quantized.q_scale())
    zero_point = x.new_full((1, 1), quantized.q_zero_point(), dtype=torch.uint8)
    return quantized.int_repr(), scale, zero_point
