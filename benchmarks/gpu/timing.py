"""The times of `valfw bench` on CUDA, over those of Triton's `do_bench`."""

from functools import partial

import torch
import triton
import triton.language as tl
from tabulate import tabulate
from torch.profiler import ProfilerActivity, profile
from triton.testing import do_bench

import valfw
from benchmarks.timing import in_turn
from valfw.report.timings import seconds_text
from valfw.timing.cuda import FLUSHED_BYTES

BLOCK, PROFILED_CALLS = 1024, 100
CASES = [
    ("exp", [1024], "f32"),
    ("neg", [1024], "f32"),
    ("exp", [1024, 1024], "f32"),
    ("neg", [2048, 4096], "f16"),
    ("softmax", [256, 1024], "f32"),
    ("softmax", [2048, 4096], "f32"),
    ("matmul", [2048, 2048], "f16"),
    ("matmul", [2048, 2048], "f32"),
]
# The inputs of the latest call.
LATEST = []


@triton.jit
def negate(x, out, size, block: tl.constexpr):
    index = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + index, -tl.load(x + index, index < size), index < size)


def neg(x):
    LATEST[:] = [x]
    out = torch.empty_like(x)
    negate[(triton.cdiv(x.numel(), BLOCK),)](x, out, x.numel(), BLOCK)
    return out


def exp(x):
    LATEST[:] = [x]
    return x.exp()


def softmax(x, *, axis=-1):
    LATEST[:] = [x]
    return x.softmax(axis)


def matmul(a, b):
    LATEST[:] = a, b
    return a @ b


KERNELS = {"neg": neg, "exp": exp, "softmax": softmax, "matmul": matmul}


def by_do_bench(kernel):
    """On valfw's own buffers, since a product's speed depends on its values."""
    return do_bench(partial(kernel, *LATEST), return_mode="median") / 1e3


def by_profiler(call):
    """The seconds for which its kernels run, with cold caches and without the events' own."""
    ballast = torch.empty(FLUSHED_BYTES // 4, dtype=torch.int32, device="cuda")
    with profile(activities=[ProfilerActivity.CUDA], acc_events=True) as profiler:
        for _ in range(PROFILED_CALLS):
            ballast.zero_()
            call()
        torch.cuda.synchronize()
    own = [event for event in profiler.key_averages() if "FillFunctor" not in event.key]
    return sum(event.device_time_total for event in own) / PROFILED_CALLS / 1e6


def main():
    backend = valfw.TorchBackend("torch on cuda", device="cuda")
    for name, kernel in KERNELS.items():
        backend.function(name, precision="fast")(kernel)
    lines, calls = [], []
    for operator, shape, dtype in CASES:
        kernel, row = KERNELS[operator], {"shape": shape, "dtype": dtype}
        lines.append(in_turn(backend, operator, row, "cold", partial(by_do_bench, kernel)))
        calls.append(partial(kernel, *[tensor.clone() for tensor in LATEST]))
    # Last, since a profiler that has once been attached may slow launches down.
    for line, call in zip(lines, calls, strict=True):
        line.append(seconds_text(by_profiler(call)))
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {triton.__version__}")
    print(tabulate(lines, ["case", "caches", "valfw", "do_bench", "ratio", "profiler"], "github"))


if __name__ == "__main__":
    main()
