"""ONNX Runtime's CPU operators, as they are. known.yaml lists where they break the contracts."""

from importlib.util import find_spec

from valfw.errors import Unavailable

if not (find_spec("onnx") and find_spec("onnxruntime")):
    raise Unavailable("onnx or onnxruntime is missing; get both with: pip install onnx onnxruntime")

# Importing a family registers its kernels.
from valfw.kernels.onnxruntime import (  # noqa: F401
    conversion,
    elementwise,
    images,
    movement,
    norms,
    products,
    reductions,
    transformer,
)
from valfw.kernels.onnxruntime.adapter import backend

__all__ = ["backend"]
