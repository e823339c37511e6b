"""Faults planted in FlagGems 5.0.2, in the kernels that an H100 runs at the production shapes."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from benchmarks.kernels.gpu.faults.edit import Edit, edited
from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault


class _Gelu(torch.autograd.Function):
    """FlagGems leaves it to torch's dispatcher to join its two passes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, module: ModuleType) -> Any:
        ctx.save_for_backward(x)
        ctx.module = module
        return module.gelu(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.module.gelu_backward(grad, *ctx.saved_tensors), None


def _fault(name: str, work: str, dtype: torch.dtype, edit: Edit, grad: bool = False) -> Fault:
    original = f"flag_gems.ops.{work}"

    def make(faulty: bool) -> Code:
        module = edited(original, edit if faulty else None)
        calls = {
            "softmax": lambda x: module.softmax(x, -1),
            "sum": lambda x: module.sum_dim(x, [-1]),
            "gelu": lambda x: _Gelu.apply(x, module),
        }
        return calls.get(work, lambda x: getattr(module, work)(x))

    return Fault(name, work, dtype, make, grad, planted=(original, edit))


FAULTS = [
    # A count of 2 takes in the kernel for outer dimensions, which never runs here.
    _fault(
        "denominator loses one warp of sixteen",
        "softmax",
        BF16,
        Edit("tl.sum(e, 0)", "tl.sum(tl.where(n_offsets // 256 == 15, 0.0, e), 0)", 2),
    ),
    _fault(
        "exponentials kept in bf16",
        "softmax",
        F16,
        Edit("e = tl.exp(inp - m)", "e = tl.exp(inp - m).to(tl.bfloat16).to(tl.float32)"),
    ),
    _fault(
        "last element left out",
        "sum",
        BF16,
        Edit("tl.sum(inp, axis=0)", "tl.sum(tl.where(n_offsets < N - 1, inp, 0.0), axis=0)"),
    ),
    _fault(
        "terms pass through f16",
        "sum",
        F32,
        Edit("tl.sum(inp, axis=0)", "tl.sum(inp.to(tl.float16).to(cdtype), axis=0)"),
    ),
    _fault(
        "log2(e) is 1.44",
        "exp",
        F16,
        Edit("tl.exp(x.to(tl.float32))", "tl.exp2(x.to(tl.float32) * 1.44)"),
    ),
    _fault("log2(e) is 1.4427", "sigmoid", F32, Edit("1.4426950408889634", "1.4427")),
    _fault(
        "rational approximation of low order",
        "tanh",
        BF16,
        Edit(
            "return _tanh(x.to(tl.float32))",
            "x = x.to(tl.float32); return x * (27 + x * x) / (27 + 9 * x * x)",
        ),
    ),
    _fault(
        "tanh approximation in place of erf",
        "gelu",
        F32,
        Edit("gelu_none(self)", "gelu_tanh(self)"),
    ),
    _fault(
        "derivative's density has 0.4 for 0.3989",
        "gelu",
        F16,
        Edit("0.3989422803", "0.4"),
        grad=True,
    ),
]
