"""Causal flash attention for 16-bit types, forward only, with a switch for each fault.

The switches, sizes and alignments are all run-time values, so each dtype compiles once.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE = 64
WIDEST_HEAD = 128
LOG2_E = 1.4426950408889634

_RUN_TIME = [
    *("q_ptr", "k_ptr", "v_ptr", "out_ptr", "queries", "keys", "width", "v_width"),
    *("lookahead", "lost_tile", "stale_sum", "phantom_key"),
]


@triton.jit(do_not_specialize=_RUN_TIME, do_not_specialize_on_alignment=_RUN_TIME)
def _forward(
    q_ptr,
    k_ptr,
    v_ptr,
    out_ptr,
    queries,
    keys,
    width,
    v_width,
    scale,
    lookahead,
    lost_tile,
    stale_sum,
    phantom_key,
    least_growth,
    TILE: tl.constexpr,
    WIDTH: tl.constexpr,
):
    tiles = tl.cdiv(queries, TILE)
    head = (tl.program_id(0) // tiles).to(tl.int64)
    tile = tl.program_id(0) % tiles
    q_ptr += head * queries * width
    k_ptr += head * keys * width
    v_ptr += head * keys * v_width
    out_ptr += head * queries * v_width

    rows = tile * TILE + tl.arange(0, TILE)[:, None]
    channels = tl.arange(0, WIDTH)[None, :]
    q = tl.load(q_ptr + rows * width + channels, (rows < queries) & (channels < width), 0.0)
    top = tl.zeros([TILE], tl.float32) + tl.where(phantom_key != 0, 0.0, -float("inf"))
    # As in Triton's tutorial: the first rescaling wipes the 1 out, if `top` starts at -inf.
    total = tl.zeros([TILE], tl.float32) + 1.0
    out = tl.zeros([TILE, WIDTH], tl.float32)

    end = tl.minimum((tile + 1) * TILE, keys)
    end = tl.where((lost_tile != 0) & (tile == tiles - 1) & (tile > 0), tile * TILE, end)
    for start in range(0, end, TILE):
        columns = start + tl.arange(0, TILE)
        at = columns[:, None]
        k = tl.load(k_ptr + at * width + channels, (at < keys) & (channels < width), 0.0)
        v = tl.load(v_ptr + at * v_width + channels, (at < keys) & (channels < v_width), 0.0)
        seen = (columns[None, :] <= rows + lookahead) & (columns[None, :] < keys)
        scores = tl.where(seen, tl.dot(q, tl.trans(k)) * scale, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.exp2(scores - new_top[:, None])
        shrink = tl.where(new_top - top < least_growth, 1.0, tl.exp2(top - new_top))
        total *= tl.where((stale_sum != 0) & (start > 0), 1.0, shrink)
        total += tl.sum(weights, 1)
        out = tl.dot(weights.to(v.dtype), v, out * shrink[:, None])
        top = new_top

    inside = (rows < queries) & (channels < v_width)
    tl.store(out_ptr + rows * v_width + channels, out / total[:, None], inside)


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    log2_e: float = LOG2_E,
    lookahead: int = 0,
    lost_tile: bool = False,
    stale_sum: bool = False,
    phantom_key: bool = False,
    least_growth: float = 0.0,
) -> Tensor:
    """Right with the defaults, for heads of 1 to WIDEST_HEAD channels."""
    batch = torch.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    q, k, v = (x.expand(*batch, -1, -1).contiguous() for x in (q, k, v))
    (queries, width), (keys, v_width) = q.shape[-2:], v.shape[-2:]
    out = q.new_empty(*batch, queries, v_width)
    if out.numel():
        _forward[(batch.numel() * triton.cdiv(queries, TILE),)](
            *(q, k, v, out, queries, keys, width, v_width, log2_e / width**0.5),
            *(lookahead, int(lost_tile), int(stale_sum), int(phantom_key), least_growth),
            TILE=TILE,
            WIDTH=WIDEST_HEAD,
            num_warps=8,
            num_stages=1,
        )
    return out
