"""Products of matrices."""

import torch
from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import backend
from valfw.names import FLOATS


@backend.kernel("matmul", dtypes=FLOATS)
def matmul(a: Tensor, b: Tensor, out: Tensor) -> None:
    torch.matmul(a, b, out=out)


@backend.function("linear", grad=True)
def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return functional.linear(x, weight, bias)
