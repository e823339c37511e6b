"""Faults planted in FlagGems 5.0.2, in the kernels that an H100 runs at the production shapes."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from benchmarks.kernels.gpu.faults.edit import Edit, edited
from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault
from benchmarks.kernels.gpu.workloads import EPSILON


class _Sigmoid(torch.autograd.Function):
    """FlagGems leaves it to torch's dispatcher to join its two passes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, module: ModuleType) -> Any:
        out = module.sigmoid(x)
        ctx.save_for_backward(out)
        ctx.module = module
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.module.sigmoid_backward(grad, *ctx.saved_tensors), None


def _fault(name: str, work: str, dtype: torch.dtype, edit: Edit, grad: bool = False) -> Fault:
    original = f"flag_gems.ops.{work.replace('_', '')}"

    def make(faulty: bool) -> Code:
        module = edited(original, edit if faulty else None)
        calls: dict[str, Code] = {
            "softmax": lambda x: module.softmax(x, -1),
            "sum": lambda x: module.sum_dim(x, [-1]),
            "layer_norm": lambda x, w, b: module.layer_norm(x, x.shape[-1:], w, b, EPSILON)[0],
            "sigmoid": lambda x: _Sigmoid.apply(x, module),
        }
        return calls.get(work, lambda x: getattr(module, work)(x))

    return Fault(name, work, dtype, make, grad, planted=(original, edit))


FAULTS = [
    _fault(
        "argument of exp2 rounded to 16 bits",
        "exp",
        BF16,
        Edit(
            "tl.exp(x.to(tl.float32))",
            "tl.exp2((x.to(tl.float32) * 1.4426950408889634).to(x.dtype).to(tl.float32))",
        ),
    ),
    _fault(
        "negative half is one minus a 16-bit sigmoid",
        "sigmoid",
        F16,
        Edit(
            "return 1 / (1 + exp2(-x.to(tl.float32) * log2e))",
            "y = 1 / (1 + exp2(-tl.abs(x.to(tl.float32)) * log2e)); "
            "return tl.where(x < 0, 1 - y.to(x.dtype).to(tl.float32), y)",
        ),
    ),
    _fault(
        "backward takes the saved output for the input",
        "sigmoid",
        F32,
        Edit("y_f32 = y.to(tl.float32)", "y_f32 = tl.sigmoid(y.to(tl.float32))"),
        grad=True,
    ),
    _fault(
        "tanh from an exponential cancels near zero",
        "tanh",
        F32,
        Edit("_tanh(x.to(tl.float32))", "1 - 2 / (tl.exp(2 * x.to(tl.float32)) + 1)"),
    ),
    _fault(
        "sigmoid approximation in place of erf",
        "gelu",
        BF16,
        Edit(
            "0.5 * x * (1 + erf(x.to(tl.float32) * scale))",
            "x * tl.sigmoid(1.702 * x.to(tl.float32))",
        ),
    ),
    _fault(
        "last column is never stored",
        "softmax",
        F16,
        Edit(
            "mask=mask)\n    else:\n        m = tl.full([TILE_N],",
            "mask=n_offsets < N - 1)\n    else:\n        m = tl.full([TILE_N],",
        ),
    ),
    _fault(
        "row is added up in f16",
        "sum",
        F16,
        Edit("tl.sum(inp, axis=0)", "tl.sum(inp.to(input_ptr.dtype.element_ty), axis=0)"),
    ),
    _fault(
        "rows are read with a stride one short",
        "sum",
        BF16,
        Edit("inp_offset = pid_m * N + n_offsets", "inp_offset = pid_m * (N - 1) + n_offsets"),
    ),
    _fault(
        "last eight columns get no bias",
        "layer_norm",
        BF16,
        Edit("rstd * w + b\n\n", "rstd * w + tl.where(n_offsets < N - 8, b, 0.0)\n\n"),
    ),
]
