"""The gradients of operators whose kernels write to `out=`, which autograd cannot follow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import backend

_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "hard_swish": functional.hardswish,
    "elu": functional.elu,
    "softplus": functional.softplus,
    "leaky_relu": lambda x, alpha: functional.leaky_relu(x, alpha),
    "softmax": lambda x, axis: torch.softmax(x, axis),
    "log_softmax": lambda x, axis: torch.log_softmax(x, axis),
}


def _backward(forward: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def backward(grad_out: Tensor, x: Tensor, **attributes: Any) -> Tensor:
        leaf = x.detach().requires_grad_()
        with torch.enable_grad():
            return torch.autograd.grad(forward(leaf, **attributes), leaf, grad_out)[0]

    return backward


for _name, _forward in _FUNCTIONS.items():
    backend.function(f"{_name}.grad")(_backward(_forward))
