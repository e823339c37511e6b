"""The backend, and what its families of kernels share.

Each kernel is one ONNX node, in the dtypes that the CPU provider runs.
"""

from pathlib import Path

import onnxruntime

from valfw.backends.base import Backend
from valfw.names import INTEGERS

Pair = tuple[int, int]
Axes = tuple[int, ...]

# Where it has no f16 kernel, ONNX Runtime itself casts to f32 and back. It does not for bf16.
UP_TO_F32 = ("f16", "f32")
FLOATS = (*UP_TO_F32, "f64")
NUMBERS = (*FLOATS, *INTEGERS)
WITHOUT_16_BIT_INTEGERS = tuple(dtype for dtype in NUMBERS if dtype not in ("i16", "u16"))


class OnnxRuntime(Backend):
    def start(self) -> str:
        return f"cpu, onnxruntime {onnxruntime.__version__}"


backend = OnnxRuntime("onnxruntime", known=Path(__file__).with_name("known.yaml"))
