"""Faults planted in the Triton kernels of `attention_kernels`."""

from typing import Any

import torch
from torch import Tensor

from benchmarks.kernels.gpu.faults.attention import fused
from benchmarks.kernels.gpu.faults.edit import Edit, edited
from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault


def _fault(name: str, dtype: torch.dtype, edit: Edit, grad: bool = False) -> Fault:
    original = f"{__package__}.attention_kernels"

    def make(faulty: bool) -> Code:
        kernels = edited(original, edit if faulty else None)

        def attention(q: Tensor, k: Tensor, v: Tensor) -> Any:
            return (kernels.attention if kernels.fits(q, k, v) else fused)(q, k, v)

        return attention

    return Fault(name, "attention", dtype, make, grad, planted=(original, edit))


_FORWARD = [
    _fault(
        "masked scores are zero, not minus infinity",
        BF16,
        Edit('seen, logits, -float("inf")', "seen, logits, 0.0"),
    ),
    _fault(
        "output is not rescaled at the diagonal tile",
        F16,
        Edit("out * shrink[:, None]", "out * tl.where(start == first, 1.0, shrink)[:, None]"),
    ),
    # As when a sequence outgrows its table of pages.
    _fault(
        "values wrap around after 2,032 tokens",
        BF16,
        Edit("values = _load(v_ptr, head, columns,", "values = _load(v_ptr, head, columns % 2032,"),
    ),
    _fault(
        "soft cap of 30 left on the scores",
        F16,
        Edit(
            "logits = _dot(q, tl.trans(k)) * scale",
            "logits = 60 * tl.sigmoid(_dot(q, tl.trans(k)) * scale / 15) - 30",
        ),
    ),
    _fault(
        "attention's output accumulated in bf16",
        BF16,
        Edit(
            "out * shrink[:, None] + _dot(weights, values)",
            "(out * shrink[:, None] + _dot(weights, values)).to(q.dtype).to(tl.float32)",
        ),
    ),
    _fault(
        "product with the values has Triton's default of tf32",
        F32,
        Edit("_dot(weights, values)", "tl.dot(weights.to(values.dtype), values)"),
    ),
]

_BACKWARD = [
    _fault(
        "loop for dq stops before the diagonal tile",
        BF16,
        Edit("end = tl.minimum(first + TILE, keys)", "end = tl.minimum(first, keys)"),
        grad=True,
    ),
    _fault(
        "backward reads the first head's log-sum-exp",
        BF16,
        Edit("tl.load(lse_ptr + head * queries + rows", "tl.load(lse_ptr + rows"),
        grad=True,
    ),
    _fault(
        "row term sums only 64 channels",
        F16,
        Edit(
            "* out.to(tl.float32), 1)",
            "* tl.where(tl.arange(0, WIDEST_HEAD)[None, :] < 64, out.to(tl.float32), 0.0), 1)",
        ),
        grad=True,
    ),
    _fault(
        "dv accumulated in f16",
        F16,
        Edit(
            "dv += _dot(tl.trans(p), grad)",
            "dv = (dv + _dot(tl.trans(p), grad)).to(v.dtype).to(tl.float32)",
        ),
        grad=True,
    ),
    _fault(
        "dq keeps a factor of log2(e)",
        F32,
        Edit("dq * scale", "dq * scale * LOG2_E"),
        grad=True,
    ),
]

FAULTS = [*_FORWARD, *_BACKWARD]
