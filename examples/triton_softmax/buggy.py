"""A Triton softmax. Run: valfw run softmax --backend buggy.py"""

import torch
import triton
import triton.language as tl

import valfw

# Under TRITON_INTERPRET=1, a store truncates to bf16 where a GPU rounds.
DTYPES = ["f16", "f32"] if triton.knobs.runtime.interpret else ["f16", "bf16", "f32"]

backend = valfw.TorchBackend("triton")


@triton.jit
def softmax_kernel(x, out, n, step, BLOCK: tl.constexpr):
    """One program for each slice of `n` elements, which lie `step` apart."""
    index = tl.program_id(0)
    first = index // step * n * step + index % step
    top = tl.full([BLOCK], -float("inf"), tl.float32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        logits = tl.load(x + first + i * step, mask=i < n, other=-float("inf"))
        top = tl.maximum(top, logits.to(tl.float32))
    largest = tl.max(top)
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        logits = tl.load(x + first + i * step, mask=i < n, other=-float("inf"))
        sums += tl.exp(logits.to(tl.float32) - largest)
    total = tl.sum(sums)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        logits = tl.load(x + first + i * step, mask=i < n, other=-float("inf"))
        result = tl.exp(logits.to(tl.float32) - largest) / total
        # The bug: the last block is stored whole, which is right only if BLOCK divides n.
        tl.store(out + first + i * step, result)


@backend.kernel("softmax", dtypes=DTYPES, memory=["contiguous", "offset"])
def softmax(x: torch.Tensor, out: torch.Tensor, *, axis: int) -> None:
    if x.numel():
        n, step = x.shape[axis], x.shape[axis:][1:].numel()
        softmax_kernel[(x.numel() // n,)](x, out, n, step, BLOCK=128)
