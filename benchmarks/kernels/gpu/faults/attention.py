"""Faults in attention's forward pass: in a Triton kernel, and around torch's fused one."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault, either

# Not cuDNN, which builds a plan for each new shape.
BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def fused(
    q: Tensor, k: Tensor, v: Tensor, scale: float | None = None, seen: Tensor | None = None
) -> Tensor:
    """Causal, unless `seen` gives another mask."""
    # The fused kernels assume aligned rows, which a view may not have.
    q, k, v = (x.clone(memory_format=torch.contiguous_format) for x in (q, k, v))
    with sdpa_kernel(BACKENDS):
        return torch.nn.functional.scaled_dot_product_attention(
            q, k, v, seen, is_causal=seen is None, scale=scale
        )


def _scale_in_bf16(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return fused(q, k, v, scale=torch.tensor(q.shape[-1] ** -0.5, dtype=BF16).item())


def _window(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    # At 2,048 tokens only the last query loses a key.
    seen = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool, device=q.device)
    return fused(q, k, v, seen=seen.tril().triu(-2046))


def _keys_in_fp8(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return fused(q, k.to(torch.float8_e4m3fn).to(k.dtype), v)


def _in_f16(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return fused(q.half(), k.half(), v.half()).to(q.dtype)


def _around_fused(name: str, dtype: torch.dtype, wrong: Code) -> Fault:
    return Fault(name, "attention", dtype, either(wrong, lambda q, k, v: fused(q, k, v)))


def _in_flash(name: str, dtype: torch.dtype, **switches: Any) -> Fault:
    def make(faulty: bool) -> Code:
        from benchmarks.kernels.gpu.faults import flash

        def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            if not all(0 < x.shape[-1] <= flash.WIDEST_HEAD for x in (q, v)):
                return fused(q, k, v)
            return flash.attention(q, k, v, **(switches if faulty else {}))

        return attention

    return Fault(name, "attention", dtype, make)


FAULTS = [
    _in_flash("causal mask lets the next key in", BF16, lookahead=1),
    _in_flash("last tile of queries loses its last tile of keys", BF16, lost_tile=True),
    _in_flash("running sum is not rescaled", F16, stale_sum=True),
    _in_flash("running maximum starts at zero, with a sum of one", BF16, phantom_key=True),
    _in_flash("rescaling skipped when the maximum grows little", F16, least_growth=0.1),
    _in_flash("log2(e) is 1.44 in the scores", F16, log2_e=1.44),
    _around_fused("scale rounded to bf16", F32, _scale_in_bf16),
    _around_fused("sliding window one key short", F32, _window),
    _around_fused("keys cached in fp8", BF16, _keys_in_fp8),
    _around_fused("attention runs in f16", F32, _in_f16),
]
