"""PyTorch's own operators, as they are. The YAML files list where they break the contracts."""

from importlib.util import find_spec

from valfw.backends.torch_backend import NO_TORCH
from valfw.errors import Unavailable

if find_spec("torch") is None:
    raise Unavailable(NO_TORCH)

# Importing a family registers its kernels.
from valfw.kernels.torch import (  # noqa: F401
    conversion,
    elementwise,
    gradients,
    images,
    movement,
    norms,
    products,
    reductions,
    transformer,
)
from valfw.kernels.torch.adapter import backend

__all__ = ["backend"]
