"""Kernels from torch, Liger and FlagGems. Each takes what its work's reference takes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.kernels.gpu.workloads import EPSILON, WORKS

HALVES = torch.bfloat16, torch.float16
ALL = *HALVES, torch.float32


@dataclass(frozen=True)
class Kernel:
    name: str
    work: str
    code: Callable[..., Any]
    dtypes: tuple[torch.dtype, ...] = ALL
    grad: bool = False
    # What its authors document of it. None of these is a tolerance.
    options: dict[str, Any] = field(default_factory=dict)
    # Less, for one that compiles or tunes itself again for each shape.
    vary: tuple[str, ...] = ("fill", "memory", "shape")
    # It may kill its process, or leave the device unusable.
    isolate: bool = False
    # Options that keep clear of a fault in docs/findings.md, so that the other cases run too.
    avoiding: dict[str, Any] = field(default_factory=dict)


def fused_attention(backend: str, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(getattr(SDPBackend, f"{backend}_ATTENTION")):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def of_torch() -> list[Kernel]:
    flash, cudnn, efficient = (partial(fused_attention, n) for n in ("FLASH", "CUDNN", "EFFICIENT"))
    attention, not_empty = partial(Kernel, work="attention", grad=True), {"where": "q.size > 0"}
    dense, finite = {"memory": ["contiguous"]}, {"finite_only": True}
    isolated = partial(attention, isolate=True)
    return [
        isolated("flash attention", code=flash, dtypes=HALVES, avoiding=not_empty | finite),
        attention("cudnn attention", code=cudnn, dtypes=HALVES, avoiding=not_empty | dense),
        isolated("efficient attention", code=efficient, avoiding=dense | finite),
        Kernel("cublas matmul", "matmul", torch.mm, grad=True),
    ]


def of_inductor() -> list[Kernel]:
    # Dynamo would otherwise fall back to eager after a few shapes and strides, unseen.
    torch._dynamo.config.recompile_limit = 1 << 16
    torch._dynamo.config.accumulated_recompile_limit = 1 << 16
    compiled = {
        work: torch.compile(WORKS[work].reference, fullgraph=True, dynamic=False)
        for work in ("rms_norm", "layer_norm", "swiglu", "cross_entropy")
    }
    return [
        Kernel(f"inductor {w}", w, code, grad=True, vary=("fill",)) for w, code in compiled.items()
    ]


def liger_call(work: str, module: Any) -> Callable[..., Any]:
    """`module` is Liger's for this work, such as `liger_kernel.ops.rms_norm`, or a changed copy."""

    def rms_norm(x: Tensor, weight: Tensor) -> Any:
        in_place = False
        return module.LigerRMSNormFunction.apply(x, weight, EPSILON, 0.0, "llama", in_place)

    def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Any:
        return module.LigerLayerNormFunction.apply(x, weight, bias, EPSILON)

    def swiglu(gate: Tensor, up: Tensor) -> Any:
        return module.LigerSiLUMulFunction.apply(gate, up)

    def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Any:
        tables = (torch.cat([table, table], -1)[None] for table in (cos, sin))
        return module.LigerRopeFunction.apply(q, k, *tables)

    def cross_entropy(logits: Tensor, target: Tensor) -> Any:
        function = module.LigerCrossEntropyFunction
        return function.apply(logits, target, None, -100, 0.0, 0.0, "none")[0]

    return {f.__name__: f for f in (rms_norm, layer_norm, swiglu, rope, cross_entropy)}[work]


# Liger saves memory by writing into these.
LIGER_CLOBBERS = {
    "swiglu": ["gate", "up"],
    "rope": ["q", "k", "grad_out0", "grad_out1"],
    "cross_entropy": ["logits"],
}
LIGER_WORKS = ("rms_norm", "layer_norm", "swiglu", "rope", "cross_entropy")


def of_liger() -> list[Kernel]:
    return [
        Kernel(
            f"liger {work}",
            work,
            liger_call(work, import_module(f"liger_kernel.ops.{work}")),
            grad=True,
            options={"clobbers": LIGER_CLOBBERS.get(work, [])},
            avoiding={"memory": {"logits": ["contiguous"]}} if work == "cross_entropy" else {},
        )
        for work in LIGER_WORKS
    ]


TUNED = dict.fromkeys(("softmax", "sum", "layer_norm"), ("fill", "memory")) | {"matmul": ("fill",)}


def of_flag_gems() -> list[Kernel]:
    import flag_gems as gems

    codes = {
        **{name: getattr(gems, name) for name in ("exp", "sigmoid", "tanh", "gelu")},
        "softmax": lambda x: gems.softmax(x, -1),
        "sum": lambda x: gems.sum_dim(x, [-1]),
        "layer_norm": lambda x, w, b: gems.layer_norm(x, x.shape[-1:], w, b, EPSILON)[0],
    }
    kernels = []
    for work, code in (codes | {"matmul": gems.mm}).items():
        kernel = Kernel(f"flag_gems {work}", work, code)
        kernels.append(replace(kernel, vary=TUNED.get(work, kernel.vary)))
    return kernels


LIBRARIES = {
    "inductor": of_inductor,
    "torch": of_torch,
    "liger": of_liger,
    "flag_gems": of_flag_gems,
}
