"""Maths functions, activations and arithmetic."""

from collections.abc import Callable

import torch
from torch import Tensor

from valfw.errors import Unsupported
from valfw.kernels.torch.adapter import COMMON, CUDA, backend
from valfw.names import NUMBERS

# torch.nn.functional has no out= for most activations, but the operators behind it do.
aten = torch.ops.aten


def _unary(call: Callable[..., Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda x, out: call(x, out=out)


def _binary(call: Callable[..., Tensor]) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    return lambda a, b, out: call(a, b, out=out)


for _name in ("exp", "log", "sqrt", "rsqrt", "sin", "cos", "erf", "tanh", "sigmoid"):
    backend.kernel(_name, inplace=True)(_unary(getattr(torch, _name)))
for _name in ("floor", "round", "neg"):
    backend.kernel(_name, inplace=True)(_unary(getattr(torch, _name)))
backend.kernel("abs", dtypes=COMMON, inplace=True)(_unary(torch.abs))
backend.kernel("gelu", inplace=True)(_unary(aten.gelu.out))
backend.kernel("silu", inplace=True)(_unary(aten.silu.out))
backend.kernel("hard_swish", inplace=True)(_unary(aten.hardswish.out))
backend.function("relu", grad=True)(lambda x: torch.relu(x))

for _name in ("add", "sub", "minimum", "maximum"):
    backend.kernel(_name, dtypes=COMMON, inplace=True)(_binary(getattr(torch, _name)))
backend.kernel("mul", dtypes=COMMON if CUDA else NUMBERS, inplace=True)(_binary(torch.mul))
backend.kernel("div", inplace=True)(_binary(torch.div))


@backend.kernel("gelu_tanh", inplace=True)
def gelu_tanh(x: Tensor, out: Tensor) -> None:
    aten.gelu.out(x, approximate="tanh", out=out)


@backend.kernel("leaky_relu", inplace=True)
def leaky_relu(x: Tensor, out: Tensor, *, alpha: float) -> None:
    aten.leaky_relu.out(x, alpha, out=out)


@backend.kernel("elu", inplace=True)
def elu(x: Tensor, out: Tensor, *, alpha: float) -> None:
    aten.elu.out(x, alpha, out=out)


@backend.kernel("softplus", inplace=True)
def softplus(x: Tensor, out: Tensor, *, beta: float, threshold: float) -> None:
    aten.softplus.out(x, beta, threshold, out=out)


@backend.kernel("clamp", dtypes=COMMON, where="low != null or high != null", inplace=True)
def clamp(x: Tensor, out: Tensor, *, low: float | None, high: float | None) -> None:
    # A limit that is a float would promote integers.
    number = float if x.is_floating_point() else int
    low, high = (None if limit is None else number(limit) for limit in (low, high))
    torch.clamp(x, low, high, out=out)


@backend.kernel("pow", inplace=True)
def power(x: Tensor, y: Tensor, out: Tensor, *, scale: float, shift: float) -> None:
    if (scale, shift) != (1, 0):
        if x.itemsize < 4:
            raise Unsupported("torch.pow has no scale or shift, and a 16-bit base would round")
        x = scale * x + shift
    torch.pow(x, y if y.shape == x.shape else y.reshape(()), out=out)


@backend.kernel("compare", dtypes=COMMON)
def compare(a: Tensor, b: Tensor, out: Tensor, *, relation: str) -> None:
    getattr(torch, relation)(a, b, out=out)


@backend.kernel("where", dtypes={"a": COMMON}, inplace=True)
def where(condition: Tensor, a: Tensor, b: Tensor, out: Tensor) -> None:
    torch.where(condition, a, b, out=out)
