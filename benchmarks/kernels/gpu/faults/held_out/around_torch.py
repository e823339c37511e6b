"""Faults in the Python around torch's fused attention and cuBLAS."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel

from benchmarks.kernels.gpu.faults.attention import BACKENDS, fused
from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Fault, either

CHUNK = 1536


def _attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return fused(q, k, v)


def _scales_in_place(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """The result is right, but the caller's q has changed."""
    return fused(q.mul_(q.shape[-1] ** -0.5), k, v, scale=1.0)


def _with_dropout(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    q, k, v = (x.clone(memory_format=torch.contiguous_format) for x in (q, k, v))
    with sdpa_kernel(BACKENDS):
        return torch.nn.functional.scaled_dot_product_attention(
            q, k, v, dropout_p=0.01, is_causal=True
        )


def _in_chunks(q: Tensor, k: Tensor, v: Tensor, top_left: bool = False) -> Tensor:
    """A prefill in two chunks. `is_causal` would put the second one's first query at position 0."""
    if q.shape[-2] <= CHUNK:
        return fused(q, k, v)
    early, late = q[..., :CHUNK, :], q[..., CHUNK:, :]
    seen = torch.ones(late.shape[-2], k.shape[-2], dtype=torch.bool, device=q.device).tril(CHUNK)
    first = fused(early, k[..., :CHUNK, :], v[..., :CHUNK, :])
    return torch.cat([first, fused(late, k, v, seen=None if top_left else seen)], -2)


def _detached_sinks(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """The first four keys come from a cache that is outside the graph."""
    return fused(q, torch.cat([k[..., :4, :].detach(), k[..., 4:, :]], -2), v)


def _in_shards(a: Tensor, b: Tensor, round_down: bool = False) -> Tensor:
    """Three shards of rows."""
    out = a.new_zeros(a.shape[0], b.shape[1])
    size = len(a) // 3 if round_down else (len(a) + 2) // 3
    for shard in range(3):
        rows = slice(shard * size, (shard + 1) * size)
        out[rows] = a[rows] @ b
    return out


class _Matmul(torch.autograd.Function):
    """Saves `a` in the dtype `saved`."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, saved: torch.dtype) -> Tensor:
        ctx.save_for_backward(a.to(saved), b)
        return a @ b

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        a, b = ctx.saved_tensors
        return grad @ b.mT, a.to(grad.dtype).mT @ grad, None


FAULTS = [
    Fault("q is scaled in place", "attention", F32, either(_scales_in_place, _attention)),
    Fault("dropout of 0.01 left on", "attention", BF16, either(_with_dropout, _attention)),
    Fault(
        "second chunk's causal mask is aligned top left",
        "attention",
        BF16,
        either(
            lambda q, k, v: _in_chunks(q, k, v, top_left=True),
            lambda q, k, v: _in_chunks(q, k, v),
        ),
    ),
    Fault(
        "cached first keys get no gradient",
        "attention",
        F16,
        either(_detached_sinks, _attention),
        grad=True,
    ),
    Fault(
        "shards leave out the last rows",
        "matmul",
        F16,
        either(lambda a, b: _in_shards(a, b, round_down=True), lambda a, b: _in_shards(a, b)),
    ),
    Fault(
        "activations saved in bf16 for the weight gradient",
        "matmul",
        F32,
        either(lambda a, b: _Matmul.apply(a, b, BF16), lambda a, b: _Matmul.apply(a, b, a.dtype)),
        grad=True,
    ),
]
