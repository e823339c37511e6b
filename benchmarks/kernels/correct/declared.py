"""Kernels that take a liberty and declare it."""

from functools import partial

import numpy as np

import valfw
from benchmarks.kernels import plain
from benchmarks.kernels.correct.offer import offer
from benchmarks.kernels.correct.sums import in_blocks, summing
from benchmarks.kernels.plain import BF16, F32


def rounding(name, round_operand) -> valfw.Backend:
    def product(a, b):
        return round_operand(a) @ round_operand(b)

    backend = valfw.Backend(f"{name}_inputs")
    declared = partial(offer, backend, dtypes=["f32"], matmul_inputs=name)
    declared("matmul")(product)
    declared("conv2d")(partial(plain.conv2d, product=product))
    return backend


def flush(x):
    return np.where(np.abs(x) < np.finfo(F32).tiny, x * 0, x) if x.dtype in (F32, BF16) else x


def flushed(formula, *inputs, **attributes):
    return flush(formula(*map(flush, inputs), **attributes))


def in_any_order(a, b):
    order = np.random.default_rng().permutation(a.shape[-1])
    return in_blocks(a[..., order], b[..., order])


tf32_inputs = rounding("tf32", plain.tf32)
bf16_inputs = rounding("bf16", lambda x: x.astype(BF16).astype(F32))
unordered = summing("unordered", in_any_order, deterministic=False)

flushing = valfw.Backend("flushing")
ELEMENTWISE = ("exp", "log", "sqrt", "tanh", "sigmoid", "gelu", "pow", "add", "mul")
WINDOWED = ("softmax", "layer_norm", "l2_normalize", "reduce_sum", "matmul", "conv2d", "max_pool2d")
for operator in (*ELEMENTWISE, *WINDOWED):
    formula = partial(flushed, getattr(plain, operator))
    offer(flushing, operator, dtypes=["f32", "bf16"], flush_to_zero=True)(formula)
