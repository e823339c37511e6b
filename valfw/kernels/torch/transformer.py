"""Attention, rotary embedding and the loss of a language model."""

import torch
from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import backend, needs_torch


@backend.function(
    "attention",
    where=["window == null", "softcap == null", "not (causal and mask.present)"],
    grad=True,
)
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    *,
    scale: float | None,
    causal: bool,
    align: str,
    window: None,
    softcap: None,
) -> Tensor:
    if causal and align == "bottom_right":
        # is_causal is top left. This is the mask for which causal_lower_right stands.
        queries, keys = q.shape[2], k.shape[2]
        mask, causal = q.new_ones(queries, keys, dtype=torch.bool).tril(keys - queries), False
    return functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=causal, scale=scale, enable_gqa=True
    )


@backend.function("rope", where="cos.dtype == x.dtype")
def rope(
    x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None, *, interleaved: bool
) -> Tensor:
    needs_torch("2.11")
    if positions is None:
        positions = torch.arange(x.shape[2], device=x.device).expand(x.shape[0], -1)
    return torch.onnx.ops.rotary_embedding(
        x, cos, sin, positions, interleaved=interleaved, rotary_embedding_dim=2 * cos.shape[1]
    )


@backend.function("cross_entropy", dtypes={"target": ["i64"]}, grad=True)
def cross_entropy(
    logits: Tensor, target: Tensor, *, ignore_index: int, label_smoothing: float, reduction: str
) -> Tensor:
    return functional.cross_entropy(
        logits,
        target,
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        reduction=reduction,
    )
