"""Faults in attention's backward pass, which follows FlashAttention's formulas in f32."""

from enum import Enum
from typing import Any

import torch
from torch import Tensor

from benchmarks.kernels.gpu.faults.attention import fused
from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault

TILE = 64


class Mistake(Enum):
    NO_DELTA = "softmax gradient lacks its row term"
    UNSCALED_DK = "dk lacks the scale"
    LOST_QUERIES = "dv loses the last tile of queries"
    NO_DIAGONAL = "backward mask drops the diagonal"
    NARROW_LSE = "log-sum-exp saved in bf16"
    NARROW_DS = "gradient of the scores rounded to bf16"


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, mistake: Mistake | None) -> Tensor:
        out = fused(q, k, v)
        ctx.save_for_backward(q, k, v, out)
        ctx.mistake = mistake
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        mistake, dtype = ctx.mistake, grad.dtype
        q, k, v, out, grad = (x.float() for x in (*ctx.saved_tensors, grad))
        scale = q.shape[-1] ** -0.5
        future = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool, device=q.device).triu(1)
        scores = (q @ k.mT * scale).masked_fill(future, -torch.inf)

        if mistake is Mistake.NARROW_LSE:
            weights = (scores - scores.logsumexp(-1, keepdim=True).to(BF16)).exp()
        else:
            weights = scores.softmax(-1)
        if mistake is Mistake.NO_DIAGONAL:
            weights = weights.tril(-1)

        delta = 0.0 if mistake is Mistake.NO_DELTA else (grad * out).sum(-1, keepdim=True)
        ds = weights * (grad @ v.mT - delta)
        if mistake is Mistake.NARROW_DS:
            ds = ds.to(BF16).float()

        end = (q.shape[-2] - 1) // TILE * TILE if mistake is Mistake.LOST_QUERIES else None
        dq = ds @ k * scale
        dk = ds.mT @ q * (1.0 if mistake is Mistake.UNSCALED_DK else scale)
        dv = weights[..., :end, :].mT @ grad[..., :end, :]
        return dq.to(dtype), dk.to(dtype), dv.to(dtype), None


def _fault(mistake: Mistake, dtype: torch.dtype) -> Fault:
    def make(faulty: bool) -> Code:
        return lambda q, k, v: _Attention.apply(q, k, v, mistake if faulty else None)

    return Fault(mistake.value, "attention", dtype, make, grad=True)


FAULTS = [
    _fault(Mistake.NO_DELTA, BF16),
    _fault(Mistake.UNSCALED_DK, F16),
    _fault(Mistake.LOST_QUERIES, BF16),
    _fault(Mistake.NO_DIAGONAL, BF16),
    _fault(Mistake.NARROW_LSE, F16),
    _fault(Mistake.NARROW_DS, F32),
]
