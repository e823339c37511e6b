"""Liger and FlagGems as backends, for `valfw fuzz` and the modes huge and exhaustive.

valfw run --mode huge --backend benchmarks.kernels.gpu.library_backends
"""

from importlib import import_module

import flag_gems
import torch

import valfw
from benchmarks.kernels.gpu.libraries import LIGER_CLOBBERS, liger_call
from benchmarks.kernels.gpu.workloads import WORKS

OPTIONS = {"dtypes": ["bf16"], "precision": "fast", "finite_only": True}
SHAPES = {
    "rms_norm": {"x": "T N", "weight": "N"},
    "layer_norm": {"x": "T N", "weight": "N", "bias": "N"},
    "swiglu": {"gate": "T N", "up": "T N"},
    "rope": {},
    "cross_entropy": {},
}
# Liger refuses rows past 65,536.
SIZES = {
    "rope": ["q.size > 0", "k.size > 0"],
    "cross_entropy": ["T > 0", "V > 0"],
}

liger = valfw.TorchBackend("liger")
for work, shapes in SHAPES.items():
    # They are operators as a user would write them, with PyTorch references.
    options = {"shapes": shapes, **WORKS[work].options}
    if work == "rope":
        options["outputs"] = ["out0", "out1"]
    valfw.operator(f"llama_{work}", framework="torch", **options)(WORKS[work].reference)
    liger.function(
        f"llama_{work}",
        grad=True,
        clobbers=[*LIGER_CLOBBERS.get(work, [])],
        where=SIZES.get(work, ["T > 0", "0 < N <= 65536"]),
        **OPTIONS,
    )(liger_call(work, import_module(f"liger_kernel.ops.{work}")))

gems = valfw.TorchBackend("flag_gems")
for name in ("exp", "sigmoid", "tanh", "silu", "erf"):
    both = OPTIONS | {"dtypes": ["bf16", "f32"]}
    gems.function(name, **both)(getattr(flag_gems, name))


def offer(operator: str, **options):
    return gems.function(operator, **OPTIONS | options)


@offer("add")
def add(a, b):
    return flag_gems.add(a, b)


@offer("softmax", where="x.size > 0")
def softmax(x, *, axis):
    return flag_gems.softmax(x, axis)


@offer("log_softmax", where="x.size > 0")
def log_softmax(x, *, axis):
    return flag_gems.log_softmax(x, axis)


@offer("reduce_sum", where="x.size > 0")
def reduce_sum(x, *, axes, keepdims):
    return flag_gems.sum_dim(x, [*axes], keepdims)


@offer("reduce_max", where="x.size > 0")
def reduce_max(x, *, axes, keepdims):
    return flag_gems.amax(x, [*axes], keepdims)


@offer("argmax", where="x.size > 0")
def argmax(x, *, axis):
    return flag_gems.argmax(x, axis)


@offer("cumsum", where=["x.size > 0", "not exclusive", "not reverse"])
def cumsum(x, *, axis, exclusive, reverse):
    return flag_gems.cumsum(x, axis)


@offer("layer_norm", where="x.size > 0")
def layer_norm(x, weight, bias, *, epsilon):
    return flag_gems.layer_norm(x, x.shape[-1:], weight, bias, epsilon)[0]


@offer("rms_norm", where=["x.size > 0", "weight.present", "weight_offset == 0"])
def rms_norm(x, weight, *, epsilon, weight_offset):
    with torch.no_grad():
        return flag_gems.rms_norm(x, x.shape[-1:], weight, epsilon)
