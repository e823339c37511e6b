"""torch's fp8, int8 and int4 products as valfw's operators, and faults in the calls to them.

Off CUDA, plain torch stands in for the products that need a GPU.
"""

import torch
from torch import Tensor


def _column_major(matrix: Tensor) -> Tensor:
    return matrix.t().contiguous().t()


def fp8_matmul(a, b, a_scale, b_scale, bias, *, to, fast_accum, **_):
    dtype = getattr(torch, to.name)
    if not a.is_cuda:
        out = a.float() @ b.float() * a_scale * b_scale
        return (out if bias is None else out + bias).to(dtype)
    b = _column_major(b)
    return torch._scaled_mm(a, b, a_scale, b_scale, bias, None, dtype, fast_accum)


def int8_matmul(a, b):
    return torch._int_mm(a, _column_major(b))


def scaled_int8_matmul(a, b, a_scale, b_scale, bias, *, to, **_):
    out = int8_matmul(a, b) * a_scale * b_scale
    return (out if bias is None else out + bias).to(getattr(torch, to.name))


def _swapped(pairs: Tensor) -> Tensor:
    return pairs << 4 | pairs >> 4


def _unpacked(pairs: Tensor, length: int) -> Tensor:
    return torch.stack([pairs & 0xF, pairs >> 4], -1).flatten(1)[:, :length]


def eager_int4_matmul(x, weight, scale, zero_point, bias, *, group_size):
    groups = torch.arange(x.shape[-1], device=x.device) // group_size
    zeros = 8 if zero_point is None else _unpacked(zero_point, scale.shape[1])[:, groups]
    steps = _unpacked(weight, x.shape[-1]).to(x.dtype) - zeros
    return torch.nn.functional.linear(x, steps * scale[:, groups], bias)


def int4_matmul(x, weight, scale, zero_point, bias, *, group_size):
    """For rows without a zero point and a bias. torch has the first of a pair in the high half."""
    if not x.is_cuda:
        return eager_int4_matmul(x, weight, scale, None, None, group_size=group_size)
    tiled = torch._convert_weight_to_int4pack(_swapped(weight), 2)
    scales_and_offsets = torch.stack([scale.t(), torch.zeros_like(scale.t())], -1).contiguous()
    return torch._weight_int4pack_mm(x, tiled, group_size, scales_and_offsets)


def dropping_a_scale(kernel):
    def faulty(a, b, a_scale, b_scale, bias, **attributes):
        return kernel(a, b, a_scale, torch.ones_like(b_scale), bias, **attributes)

    return faulty


def swapping_nibbles(kernel):
    def faulty(x, weight, scale, zero_point, bias, **attributes):
        return kernel(x, _swapped(weight), scale, zero_point, bias, **attributes)

    return faulty
