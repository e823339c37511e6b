"""The time and memory of a verdict at production size, on the CPU or on a GPU."""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import valfw
from benchmarks.kernels.gpu.workloads import attention, matmul

GIB = 1 << 30
fused = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=True)


def numpy_attention(q, k, v):
    scores = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
    scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True) @ v


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def on_cpu(framework: str, length: int) -> None:
    tensors = [torch.randn(1, 8, length, 64).bfloat16() for _ in range(3)]
    reference = attention if framework == "torch" else numpy_attention
    check = partial(valfw.check, fused, reference, framework=framework, vary=[])
    check(*(t[:, :1, :8] for t in tensors))  # start-up
    ours = min(seconds(lambda: check(*tensors)) for _ in range(3))
    # Read before the reference runs whole, which takes more.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / GIB
    wide = [t.double() if framework == "torch" else t.double().numpy() for t in tensors]
    theirs = min(seconds(lambda: reference(*wide)) for _ in range(3))
    print(f"attention 8x{length}x64, {framework}: {ours:.1f} s, {ours / theirs:.1f} times ", end="")
    print(f"one float64 run of its reference; {peak:.2f} GiB in all")


def on_gpu() -> None:
    def normal(*shape: int) -> torch.Tensor:
        return torch.randn(shape, device="cuda").bfloat16()

    heads, square = [normal(1, 16, 4096, 128) for _ in range(3)], normal(4096, 4096)
    tiny, matrices = [t[:, :1, :8] for t in heads], [square, normal(4096, 4096)]
    # docs/findings.md has what torch's attention does with no heads, and with NaN.
    clear_of_findings = {"where": "q.size > 0", "finite_only": True}
    runs = {
        "start-up, with a tiny case": (fused, attention, tiny, {"vary": []}),
        "attention 16x4096x128": (fused, attention, heads, {"vary": []}),
        "attention with gradients": (fused, attention, heads, {"vary": [], "grad": True}),
        "matmul 4096^3": (torch.mm, matmul, matrices, {"vary": []}),
        "matmul with the made-up cases": (torch.mm, matmul, matrices, {}),
        "attention with the made-up cases": (fused, attention, heads, clear_of_findings),
    }
    for name, (kernel, reference, inputs, options) in runs.items():
        torch.cuda.reset_peak_memory_stats()
        taken = seconds(partial(valfw.check, kernel, reference, *inputs, **options))
        print(
            f"{name}: {taken:.1f} s, {torch.cuda.max_memory_allocated() / GIB:.1f} GiB on the GPU",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("where", choices=["torch", "numpy", "gpu"], help="the first two: the CPU")
    parser.add_argument("--length", type=int, default=2048, help="of the CPU's attention")
    arguments = parser.parse_args()
    if arguments.where == "gpu":
        on_gpu()
    else:
        on_cpu(arguments.where, arguments.length)


if __name__ == "__main__":
    main()
