"""The backend, its program, and how a kernel of that is launched."""

from functools import cache
from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.backends.opencl_backend import OpenCLBackend
from valfw.kernels.opencl.arguments import dtype_code, working

_MACROS = {
    np.float32: {"SINGLE": "", "WORK": "float", "WORK_DTYPE": "F32"},
    np.float64: {"DOUBLE": "", "WORK": "double", "WORK_DTYPE": "F64"},
    np.int64: {"INTEGER": "", "WORK": "long", "WORK_DTYPE": "I64"},
}

backend = OpenCLBackend("opencl")
program = backend.program(
    "tensor.cl",
    "elementwise.cl",
    "reductions.cl",
    "norms.cl",
    "matmul.cl",
    "attention.cl",
    "windows.cl",
    "crop_resize.cl",
)


@cache
def group_side() -> int:
    """The square root of the local size, since matmul's work-items form a square."""
    most = min(backend.device.max_work_group_size, backend.device.max_work_item_sizes[0])
    return next(side for side in (8, 4, 2, 1) if side * side <= most)


def group_size() -> int:
    """One local size for all: PoCL compiles a kernel again for each new one."""
    return group_side() ** 2


def launch(name: str, items: int, *args: Any, work: Any = None) -> None:
    """Each `View` fills an INPUT or an OUTPUT. By default the first decides the compute dtype."""
    values: list[Any] = []
    for arg in args:
        values += (arg, dtype_code(arg.dtype)) if isinstance(arg, View) else (arg,)
    defines = {**_MACROS[work or working(args[0].dtype)], "SIDE": group_side()}
    program.launch(name, items, group_size(), *values, defines=defines)
