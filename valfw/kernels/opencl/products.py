"""Launches the kernels of matmul.cl and attention.cl."""

import math
from typing import Any

from valfw.backends.base import View
from valfw.kernels.attention_band import seen_keys
from valfw.kernels.opencl.arguments import axes_of, broadcast, with_strides, working
from valfw.kernels.opencl.launch import group_side, group_size, launch

# As in matmul.cl and attention.cl.
EACH = 4
COLUMNS = 64
NO_MASK, BOOL_MASK, ADDITIVE_MASK = range(3)


def matmul(a: View, b: View, out: View) -> None:
    *batch, m, n = out.shape
    k = a.shape[-1]
    a, b = broadcast(a, (*batch, m, k)), broadcast(b, (*batch, k, n))
    block = group_side() * EACH
    blocks = math.prod(batch) * math.ceil(m / block) * math.ceil(n / block)
    args: list[Any] = []
    for view in a, b, out:
        args += view, axes_of(view, range(len(batch))), *view.element_strides[-2:]
    launch("matmul", blocks * group_size(), *args, m, n, k)


def attention(
    q: View,
    k: View,
    v: View,
    mask: View | None,
    out: View,
    *,
    scale: float | None,
    causal: bool,
    align: str,
    window: tuple[int, int] | None,
    softcap: float | None,
) -> None:
    batch, heads, queries, depth = q.shape
    _, key_heads, keys, width = v.shape
    if mask is None:
        masking, masks = NO_MASK, q
    else:
        masking = BOOL_MASK if mask.dtype == bool else ADDITIVE_MASK
        masks = broadcast(mask, (batch, heads, queries, keys))
    tensors = [arg for view in (q, k, v, masks, out) for arg in with_strides(view)]
    items = batch * heads * queries * math.ceil(width / COLUMNS)
    sizes = items, heads, heads // key_heads, queries, keys, depth, width
    band = seen_keys(queries, keys, causal, align, window)
    work = working(q.dtype)
    factors = work(depth**-0.5 if scale is None else scale), work(softcap or 0)
    launch("attention", items, *tensors, *sizes, *band, masking, *factors)
