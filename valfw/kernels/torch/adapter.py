"""The backend, and what its families of kernels share.

Each kernel is one call into torch: with `out=` where it has one, so that strides count.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from valfw.backends.torch_backend import TorchBackend, choose_device
from valfw.errors import Unsupported
from valfw.names import FLOATS

Pair = tuple[int, int]
Axes = tuple[int, ...]

# torch stores u16, u32 and u64, but few of its operators take them.
COMMON = (*FLOATS, "i8", "i16", "i32", "i64", "u8")
FP8 = ("f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz")

# CUDA has other kernels than the CPU, so other dtypes and other faults.
CUDA = choose_device().type == "cuda"

backend = TorchBackend(
    "torch", known=Path(__file__).with_name("known_cuda.yaml" if CUDA else "known.yaml")
)


def needs_torch(version: str) -> None:
    """Skips a call that the oldest supported torch lacks."""
    if torch.__version__ < version:  # compares as a version, not as text
        raise Unsupported(f"this kernel is written for torch {version} or later")


def in_layout(layout: str, x: Tensor, call: Callable[[Tensor], Tensor]) -> Tensor:
    """To torch, NHWC is an NCHW view with other strides: its channels-last format."""
    return call(x) if layout == "NCHW" else call(x.movedim(-1, -3)).movedim(-3, -1)
