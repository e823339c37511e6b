"""Products of matrices."""

import torch
from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import CUDA, FP8, Pair, backend, needs_torch
from valfw.names import FLOATS
from valfw.tensors.dtypes import DType
from valfw.tensors.torch_tensors import torch_dtype


@backend.kernel(
    "matmul",
    dtypes=FLOATS if CUDA else (*FLOATS, "i8"),
    where="a.dtype != 'i8' or a.ndim == b.ndim == 2",
)
def matmul(a: Tensor, b: Tensor, out: Tensor) -> None:
    if a.is_floating_point():
        torch.matmul(a, b, out=out)
    else:
        out.copy_(torch._int_mm(a, b))


@backend.function("linear", grad=True)
def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return functional.linear(x, weight, bias)


def grouped_matmul(a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    needs_torch("2.11")
    return torch._grouped_mm(a, b, offsets[1:].int())


def scaled_matmul(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    bias: Tensor | None,
    *,
    a_block: Pair,
    b_block: Pair,
    to: DType,
) -> Tensor:
    needs_torch("2.11")
    return torch._scaled_mm(a, b, a_scale, b_scale, bias, out_dtype=torch_dtype(to))


def int4_matmul(
    x: Tensor, weight: Tensor, scale: Tensor, zero_point: None, bias: None, *, group_size: int
) -> Tensor:
    needs_torch("2.11")
    # torch has a packing of its own, and adds a float to each group after it has subtracted 8.
    nibbles = torch.stack([weight & 0xF, weight >> 4], dim=-1).flatten(1).int()
    repacked = torch._convert_weight_to_int4pack_for_cpu(nibbles, 1)
    scales_and_zeros = torch.stack([scale.T, torch.zeros_like(scale.T)], dim=-1).contiguous()
    return torch._weight_int4pack_mm_for_cpu(x, repacked, group_size, scales_and_zeros)


# On CUDA these take other shapes and layouts, which depend on the GPU.
if not CUDA:
    backend.function(
        "grouped_matmul",
        dtypes=["f16", "bf16", "f32"],
        # Rows must lie a multiple of 16 bytes apart.
        where="K % 8 == 0 and N % 8 == 0",
        memory={"a": ["contiguous"], "b": ["contiguous"]},
    )(grouped_matmul)
    backend.function(
        "scaled_matmul",
        dtypes={"a": FP8, "b": FP8},
        where="[a_block, b_block] in [[[0, 0], [0, 0]], [[1, 0], [0, 1]]]",
        memory={"a_scale": ["contiguous", "offset"], "b_scale": ["contiguous", "offset"]},
    )(scaled_matmul)
    backend.function(
        "int4_matmul",
        where=[
            "not zero_point.present and not bias.present",
            "x.ndim == 2 and N % 16 == 0",
            "group_size in [32, 64, 128, 256] and K % group_size == 0",
        ],
        memory={"x": ["contiguous", "offset"]},
    )(int4_matmul)
