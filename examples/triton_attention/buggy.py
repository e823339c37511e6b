"""Causal flash attention in Triton. Run: valfw run suite.yaml --backend buggy.py"""

import reference  # noqa: F401 (it registers the operator)
import torch
import triton
import triton.language as tl

import valfw

# With 64, Triton 3.6 miscompiles this kernel for an H100 when k has a stride: see docs/gpu.md.
ROWS = 32
# The products are in bf16, except under TRITON_INTERPRET=1, whose `tl.dot` is wrong for it.
HALF = "f16" if triton.knobs.runtime.interpret else "bf16"
OPERANDS = tl.constexpr(tl.float16 if HALF == "f16" else tl.bfloat16)

backend = valfw.TorchBackend("triton")


@triton.jit
def tile(base, strides, rows, length, depth, DEPTH: tl.constexpr):
    """The addresses of some rows of this program's head, and which of them exist."""
    rows, columns = rows[:, None], tl.arange(0, DEPTH)[None, :]
    offsets = tl.program_id(1) * strides[0] + rows * strides[1] + columns * strides[2]
    return base + offsets, (rows < length) & (columns < depth)


@triton.jit
def load(base, strides, rows, length, depth, DEPTH: tl.constexpr):
    addresses, inside = tile(base, strides, rows, length, depth, DEPTH)
    return tl.load(addresses, mask=inside, other=0.0).to(OPERANDS)


@triton.jit
def attention_kernel(
    q, k, v, out, sq, sk, sv, so, length, depth, scale, BLOCK: tl.constexpr, DEPTH: tl.constexpr
):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    queries = load(q, sq, rows, length, depth, DEPTH)
    top = tl.full([BLOCK], -float("inf"), tl.float32)
    total = tl.zeros([BLOCK], tl.float32)
    mixed = tl.zeros([BLOCK, DEPTH], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        scores = tl.dot(queries, tl.trans(load(k, sk, keys, length, depth, DEPTH))) * scale
        scores = tl.where(keys[None, :] <= rows[:, None], scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.exp(scores - new_top[:, None])
        shrink = tl.exp(top - new_top)
        total = total * shrink + tl.sum(weights, 1)
        # The bug: `mixed` is not shrunk with `total`, which is right only for a single block.
        mixed += tl.dot(weights.to(OPERANDS), load(v, sv, keys, length, depth, DEPTH))
        top = new_top
    addresses, inside = tile(out, so, rows, length, depth, DEPTH)
    tl.store(addresses, mixed / total[:, None], mask=inside)


@backend.kernel("attention", dtypes=[HALF, "f32"], matmul_inputs=HALF)
def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, out: torch.Tensor) -> None:
    heads, length, depth = q.shape
    strides = [tensor.stride() for tensor in (q, k, v, out)]
    padded = max(16, triton.next_power_of_2(depth))
    attention_kernel[triton.cdiv(length, ROWS), heads](
        q, k, v, out, *strides, length, depth, depth**-0.5, BLOCK=ROWS, DEPTH=padded
    )
