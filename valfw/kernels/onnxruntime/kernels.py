"""One ONNX node for each operator, in the dtypes that the CPU provider runs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from valfw.backends.base import Backend
from valfw.errors import Unsupported
from valfw.kernels.onnxruntime.session import element_type, run
from valfw.names import DTYPES
from valfw.tensors.dtypes import Array, DType

Pair = tuple[int, int]
Axes = tuple[int, ...]

# Where it has no f16 kernel, ONNX Runtime itself casts to f32 and back. It does not for bf16.
FLOATS = ("f16", "f32", "f64")
NUMBERS = tuple(dtype for dtype in DTYPES if dtype != "bf16")


class OnnxRuntime(Backend):
    def start(self) -> str:
        return f"cpu, onnxruntime {onnxruntime.__version__}"


backend = OnnxRuntime("onnxruntime", known=Path(__file__).with_name("known.yaml"))


def _plain(op: str) -> Callable[..., None]:
    return lambda *tensors: run(op, tensors[:-1], tensors[-1])


for _op in ("Exp", "Log", "Sqrt", "Tanh", "Sigmoid"):
    backend.kernel(_op.lower(), dtypes=FLOATS)(_plain(_op))
for _op in ("Add", "Mul"):
    backend.kernel(_op.lower(), dtypes=NUMBERS)(_plain(_op))
backend.kernel("gelu", dtypes=["f16", "f32"])(_plain("Gelu"))


@backend.kernel("pow", dtypes=FLOATS)
def power(x: Array, y: Array, out: Array, *, scale: float, shift: float) -> None:
    if (scale, shift) != (1, 0):
        raise Unsupported("Pow has no scale or shift")
    run("Pow", [x, y if y.shape == x.shape else y.reshape(())], out)


@backend.kernel("softmax", dtypes=FLOATS)
def softmax(x: Array, out: Array, *, axis: int) -> None:
    run("Softmax", [x], out, axis=axis)


@backend.kernel("layer_norm")
def layer_norm(x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float) -> None:
    run("LayerNormalization", [x, weight, bias], out, epsilon=float(epsilon))


@backend.kernel("reduce_sum", dtypes=FLOATS)
def reduce_sum(x: Array, out: Array, *, axes: Axes, keepdims: bool) -> None:
    run("ReduceSum", [x, np.array(axes, np.int64)], out, keepdims=int(keepdims))


@backend.kernel("argmax", dtypes=[*FLOATS, "i8", "u8", "i32", "i64"])
def argmax(x: Array, out: Array, *, axis: int) -> None:
    run("ArgMax", [x], out, axis=axis, keepdims=0)


@backend.kernel("matmul", dtypes=[*FLOATS, "i8", "u8"])
def matmul(a: Array, b: Array, out: Array) -> None:
    run("MatMulInteger" if a.itemsize == 1 else "MatMul", [a, b], out)


@backend.kernel("conv2d", dtypes=["f16", "f32"], layouts=["NCHW"])
def conv2d(
    x: Array,
    weight: Array,
    bias: Array,
    out: Array,
    *,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> None:
    pads = (*padding, *padding)
    run("Conv", [x, weight, bias], out, strides=stride, pads=pads, dilations=dilation, group=groups)


@backend.kernel("max_pool2d", dtypes=[*FLOATS, "i8", "u8"], layouts=["NCHW"])
def max_pool2d(
    x: Array, out: Array, *, window: Pair, stride: Pair, padding: Pair, layout: str
) -> None:
    run("MaxPool", [x], out, kernel_shape=window, strides=stride, pads=(*padding, *padding))


@backend.kernel("transpose")
def transpose(x: Array, out: Array, *, perm: Axes) -> None:
    # ONNX has neither negative entries in perm nor an empty one.
    run("Transpose", [x], out, perm=tuple(axis % x.ndim for axis in perm) or None)


@backend.kernel("cast")
def cast(x: Array, out: Array, *, to: DType) -> None:
    run("Cast", [x], out, to=element_type(out))


@backend.kernel("quantize")
def quantize(x: Array, out: Array, *, scale: float, zero_point: int, to: DType) -> None:
    given = np.array(scale, x.dtype)
    if given != np.float32(scale):
        raise Unsupported("QuantizeLinear takes the scale in x's dtype, which cannot hold it")
    run("QuantizeLinear", [x, given, np.array(zero_point, to)], out)
