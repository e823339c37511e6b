"""Causal flash attention, forward and backward. It is right: `in_attention` plants the faults.

Sizes and alignments are run-time values, so each dtype compiles once.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE = tl.constexpr(32)
WIDEST_HEAD = tl.constexpr(128)
LOG2_E = tl.constexpr(1.4426950408889634)

_RUN_TIME = [
    *("q_ptr", "k_ptr", "v_ptr", "out_ptr", "lse_ptr", "grad_ptr", "dq_ptr", "dk_ptr", "dv_ptr"),
    *("queries", "keys", "width", "v_width"),
]
_kernel = triton.jit(do_not_specialize=_RUN_TIME, do_not_specialize_on_alignment=_RUN_TIME)


@triton.jit
def _head_and_start(length):
    tiles = tl.cdiv(length, TILE)
    return (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles * TILE


@triton.jit
def _load(ptr, head, rows, length, width):
    channels = tl.arange(0, WIDEST_HEAD)[None, :]
    inside = (rows[:, None] < length) & (channels < width)
    return tl.load(ptr + (head * length + rows[:, None]) * width + channels, inside, 0.0)


@triton.jit
def _store(ptr, head, rows, length, width, tile):
    channels = tl.arange(0, WIDEST_HEAD)[None, :]
    inside = (rows[:, None] < length) & (channels < width)
    tl.store(ptr + (head * length + rows[:, None]) * width + channels, tile, inside)


@triton.jit
def _dot(a, b):
    return tl.dot(a.to(b.dtype), b, input_precision="ieee")


@_kernel
def _forward(q_ptr, k_ptr, v_ptr, out_ptr, lse_ptr, queries, keys, width, v_width, scale):
    head, first = _head_and_start(queries)
    rows = first + tl.arange(0, TILE)
    q = _load(q_ptr, head, rows, queries, width)
    top = tl.full([TILE], -float("inf"), tl.float32)
    total = tl.zeros([TILE], tl.float32)
    out = tl.zeros([TILE, WIDEST_HEAD], tl.float32)

    for start in range(0, tl.minimum(first + TILE, keys), TILE):
        columns = start + tl.arange(0, TILE)
        k = _load(k_ptr, head, columns, keys, width)
        values = _load(v_ptr, head, columns, keys, v_width)
        logits = _dot(q, tl.trans(k)) * scale
        seen = (columns[None, :] <= rows[:, None]) & (columns[None, :] < keys)
        logits = tl.where(seen, logits, -float("inf"))
        new_top = tl.maximum(top, tl.max(logits, 1))
        weights = tl.exp2((logits - new_top[:, None]) * LOG2_E)
        shrink = tl.exp2((top - new_top) * LOG2_E)
        total = total * shrink + tl.sum(weights, 1)
        out = out * shrink[:, None] + _dot(weights, values)
        top = new_top

    _store(out_ptr, head, rows, queries, v_width, out / total[:, None])
    tl.store(lse_ptr + head * queries + rows, top + tl.log(total), rows < queries)


@triton.jit
def _of_queries(out_ptr, lse_ptr, grad_ptr, head, rows, queries, v_width):
    grad = _load(grad_ptr, head, rows, queries, v_width)
    out = _load(out_ptr, head, rows, queries, v_width)
    lse = tl.load(lse_ptr + head * queries + rows, rows < queries, 0.0)
    delta = tl.sum(grad.to(tl.float32) * out.to(tl.float32), 1)
    return grad, lse, delta


@triton.jit
def _weights_and_ds(q, k, v, grad, lse, delta, rows, columns, queries, keys, scale):
    inside = (rows[:, None] < queries) & (columns[None, :] < keys)
    weights = tl.exp2((_dot(q, tl.trans(k)) * scale - lse[:, None]) * LOG2_E)
    weights = tl.where(inside & (columns[None, :] <= rows[:, None]), weights, 0.0)
    return weights, weights * (_dot(grad, tl.trans(v)) - delta[:, None])


@_kernel
def _backward_q(
    q_ptr, k_ptr, v_ptr, out_ptr, lse_ptr, grad_ptr, dq_ptr, queries, keys, width, v_width, scale
):
    head, first = _head_and_start(queries)
    rows = first + tl.arange(0, TILE)
    q = _load(q_ptr, head, rows, queries, width)
    grad, lse, delta = _of_queries(out_ptr, lse_ptr, grad_ptr, head, rows, queries, v_width)
    dq = tl.zeros([TILE, WIDEST_HEAD], tl.float32)

    end = tl.minimum(first + TILE, keys)
    for start in range(0, end, TILE):
        columns = start + tl.arange(0, TILE)
        k = _load(k_ptr, head, columns, keys, width)
        v = _load(v_ptr, head, columns, keys, v_width)
        _, ds = _weights_and_ds(q, k, v, grad, lse, delta, rows, columns, queries, keys, scale)
        dq += _dot(ds, k)

    _store(dq_ptr, head, rows, queries, width, dq * scale)


@_kernel
def _backward_kv(
    q_ptr,
    k_ptr,
    v_ptr,
    out_ptr,
    lse_ptr,
    grad_ptr,
    dk_ptr,
    dv_ptr,
    queries,
    keys,
    width,
    v_width,
    scale,
):
    head, first = _head_and_start(keys)
    columns = first + tl.arange(0, TILE)
    k = _load(k_ptr, head, columns, keys, width)
    v = _load(v_ptr, head, columns, keys, v_width)
    dk = tl.zeros([TILE, WIDEST_HEAD], tl.float32)
    dv = tl.zeros([TILE, WIDEST_HEAD], tl.float32)

    for start in range(first, queries, TILE):
        rows = start + tl.arange(0, TILE)
        q = _load(q_ptr, head, rows, queries, width)
        grad, lse, delta = _of_queries(out_ptr, lse_ptr, grad_ptr, head, rows, queries, v_width)
        p, ds = _weights_and_ds(q, k, v, grad, lse, delta, rows, columns, queries, keys, scale)
        dk += _dot(tl.trans(ds), q)
        dv += _dot(tl.trans(p), grad)

    _store(dk_ptr, head, columns, keys, width, dk * scale)
    _store(dv_ptr, head, columns, keys, v_width, dv)


def _launch(kernel: Any, tiled: Tensor, q: Tensor, k: Tensor, v: Tensor, *others: Tensor) -> None:
    """One program for each tile of rows of `tiled`."""
    (queries, width), (keys, v_width) = q.shape[-2:], v.shape[-2:]
    programs = tiled.shape[:-2].numel() * triton.cdiv(tiled.shape[-2], TILE.value)
    sizes = queries, keys, width, v_width
    kernel[(programs,)](q, k, v, *others, *sizes, width**-0.5, num_warps=4, num_stages=1)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        out = q.new_empty(*q.shape[:-1], v.shape[-1])
        lse = q.new_empty(q.shape[:-1], dtype=torch.float32)
        _launch(_forward, q, q, k, v, out, lse)
        ctx.save_for_backward(q, k, v, out, lse)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        q, k, v, out, lse = ctx.saved_tensors
        grad = grad.contiguous()
        dq, dk, dv = (x.new_empty(x.shape) for x in (q, k, v))
        _launch(_backward_q, q, q, k, v, out, lse, grad, dq)
        _launch(_backward_kv, k, q, k, v, out, lse, grad, dk, dv)
        return dq, dk, dv


def fits(q: Tensor, k: Tensor, v: Tensor) -> bool:
    return all(x.numel() and x.shape[-1] <= WIDEST_HEAD.value for x in (q, k, v))


def attention(q: Tensor, k: Tensor, v: Tensor) -> Any:
    batch = torch.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    return _Attention.apply(*(x.expand(*batch, -1, -1).contiguous() for x in (q, k, v)))
