"""The backend, its program, and how a kernel of that is launched."""

from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.backends.opencl_backend import OpenCLBackend
from valfw.kernels.opencl.arguments import dtype_code, working

# As in tensor.cl. One local size for all: PoCL compiles a kernel again for each new one.
GROUP = 64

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


def launch(name: str, items: int, *args: Any, work: Any = None) -> None:
    """Each `View` fills an INPUT or an OUTPUT. By default the first decides the compute dtype."""
    values: list[Any] = []
    for arg in args:
        values += (arg, dtype_code(arg.dtype)) if isinstance(arg, View) else (arg,)
    program.launch(name, items, GROUP, *values, defines=_MACROS[work or working(args[0].dtype)])
