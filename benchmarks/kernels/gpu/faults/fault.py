"""What a planted fault is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from benchmarks.kernels.gpu.faults.edit import Edit

Code = Callable[..., Any]
BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32


@dataclass(frozen=True)
class Fault:
    name: str
    # A key of WORKS.
    work: str
    dtype: torch.dtype
    # make(True) is the faulty kernel, and make(False) its fixed version.
    make: Callable[[bool], Code]
    # The fault is in the backward pass.
    grad: bool = False
    # Only "clobbers", as for the libraries' kernels.
    options: dict[str, Any] = field(default_factory=dict)
    # It writes far outside its tensors, so it needs a process of its own.
    dangerous: bool = False
    # The module and the change to it, if the fault is planted in a copy of one.
    planted: tuple[str, Edit] | None = None


def either(wrong: Code, right: Code) -> Callable[[bool], Code]:
    return lambda faulty: wrong if faulty else right
