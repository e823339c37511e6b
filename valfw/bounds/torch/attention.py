"""Attention as kernels compute it, forwards and backwards."""

import math
from typing import Any

import torch
from torch import Tensor, fx

from valfw.bounds.torch.operations import name_of

aten = torch.ops.aten
# What may stand between a softmax and the product that it feeds.
_RESHAPING = ("view", "_unsafe_view", "reshape", "expand", "clone", "detach", "alias", "_to_copy")


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`scaled_dot_product_attention`, whichever fused kernel torch would have chosen."""
    if dropout_p:
        raise ValueError("it drops elements at random")
    if enable_gqa and key.shape[-3] != query.shape[-3]:
        key, value = (t.repeat_interleave(query.shape[-3] // t.shape[-3], -3) for t in (key, value))
    dtype = query.dtype
    wide = torch.promote_types(dtype, torch.float32)
    scores = query.to(wide) @ key.to(wide).mT
    scores = scores * (1 / math.sqrt(query.shape[-1]) if scale is None else scale)
    if is_causal:
        rows, columns = (torch.arange(n, device=query.device) for n in scores.shape[-2:])
        scores = torch.where(rows[:, None] >= columns, scores, -math.inf)
    if attn_mask is None:
        return (torch.softmax(scores, -1) @ value.to(wide)).to(dtype)
    if attn_mask.dtype == torch.bool:
        seen, scores = attn_mask, torch.where(attn_mask, scores, -math.inf)
    else:
        seen, scores = attn_mask != -math.inf, scores + attn_mask
    # A row that is masked altogether gives 0.
    seen = seen.any(-1, keepdim=True)
    weights = torch.softmax(torch.where(seen, scores, 0), -1)
    return torch.where(seen, weights @ value.to(wide), 0).to(dtype)


def rewrite_softmax_backward(graph: fx.Graph) -> None:
    """Where a softmax feeds a product, take its row sums as flash attention takes them.

    Autograd sums grad * weights, where grad is grad_out @ value.T. Kernels sum grad_out * out,
    which is the same but for rounding, and reuse the output that they have already rounded.
    """
    for node in graph.find_nodes(op="call_function", target=aten._softmax_backward_data.default):
        grad: Any
        grad, weights, dim, dtype = node.args
        product, result = _source(grad), grad.meta["val"]
        if product.target not in (aten.mm.default, aten.bmm.default) or dim not in (
            -1,
            result.ndim - 1,
        ):
            continue
        made = product.meta["val"]
        if made.numel() == result.numel() and made.shape[-1] == result.shape[-1]:
            node.target, node.args = _from_output, (grad, weights, *product.args, dtype)


def _source(node: Any) -> Any:
    """The node before any reshaping."""
    while node.op == "call_function" and name_of(node) in _RESHAPING:
        node = node.args[0]
    return node


def _from_output(
    grad: Tensor, weights: Tensor, grad_out: Tensor, transposed: Tensor, dtype: torch.dtype
) -> Tensor:
    wide = torch.promote_types(weights.dtype, torch.float32)
    rows = weights.reshape(*grad_out.shape[:-1], weights.shape[-1])
    out = (rows.to(wide) @ transposed.to(wide).mT).to(grad_out.dtype)
    sums = (grad_out.to(wide) * out.to(wide)).sum(-1).reshape(*weights.shape[:-1], 1)
    return (weights.to(wide) * (grad.to(wide) - sums)).to(dtype)
