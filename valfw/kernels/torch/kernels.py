"""One call into torch for each operator: with `out=` where it has one, so that strides count."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from valfw.backends.kernel import Options
from valfw.backends.torch_backend import TorchBackend, choose_device
from valfw.errors import Unsupported
from valfw.names import DTYPES, FLOATS
from valfw.tensors.dtypes import DType

Pair = tuple[int, int]
Axes = tuple[int, ...]

# torch stores u16, u32 and u64, but few of its operators take them.
COMMON = (*FLOATS, "i8", "i16", "i32", "i64", "u8")

# CUDA has other kernels than the CPU, so other dtypes and other faults.
CUDA = choose_device().type == "cuda"
# torch lets cuDNN round to tf32 unless told otherwise, and documents that.
CONVOLUTION: Options = {"matmul_inputs": "tf32"} if CUDA else {}

backend = TorchBackend(
    "torch", known=Path(__file__).with_name("known_cuda.yaml" if CUDA else "known.yaml")
)


def _unary(call: Callable[..., Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda x, out: call(x, out=out)


for _name in ("exp", "log", "sqrt", "tanh", "sigmoid"):
    backend.kernel(_name, inplace=True)(_unary(getattr(torch, _name)))
backend.kernel("gelu", inplace=True)(_unary(torch.ops.aten.gelu.out))


@backend.kernel("add", dtypes=COMMON, inplace=True)
def add(a: Tensor, b: Tensor, out: Tensor) -> None:
    torch.add(a, b, out=out)


@backend.kernel("mul", dtypes=COMMON if CUDA else DTYPES, inplace=True)
def mul(a: Tensor, b: Tensor, out: Tensor) -> None:
    torch.mul(a, b, out=out)


@backend.kernel("pow", inplace=True)
def power(x: Tensor, y: Tensor, out: Tensor, *, scale: float, shift: float) -> None:
    if (scale, shift) != (1, 0):
        if x.itemsize < 4:
            raise Unsupported("torch.pow has no scale or shift, and a 16-bit base would round")
        x = scale * x + shift
    torch.pow(x, y if y.shape == x.shape else y.reshape(()), out=out)


@backend.kernel("softmax")
def softmax(x: Tensor, out: Tensor, *, axis: int) -> None:
    torch.ops.aten.softmax.int_out(x, axis, out=out)


@backend.function("layer_norm")
def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, epsilon: float) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], weight, bias, epsilon)


@backend.kernel("l2_normalize")
def l2_normalize(x: Tensor, out: Tensor, *, axes: Axes, epsilon: float) -> None:
    # torch's eps is a floor for the norm, and ours for its square.
    functional.normalize(x, dim=axes, eps=math.sqrt(epsilon), out=out)  # type: ignore[arg-type]


@backend.kernel("reduce_sum")
def reduce_sum(x: Tensor, out: Tensor, *, axes: Axes, keepdims: bool) -> None:
    torch.sum(x, axes, keepdims, dtype=out.dtype, out=out)


@backend.kernel("argmax", dtypes=COMMON)
def argmax(x: Tensor, out: Tensor, *, axis: int) -> None:
    torch.argmax(x, axis, out=out)


@backend.kernel("matmul", dtypes=FLOATS)
def matmul(a: Tensor, b: Tensor, out: Tensor) -> None:
    torch.matmul(a, b, out=out)


def _in_layout(layout: str, x: Tensor, call: Callable[[Tensor], Tensor]) -> Tensor:
    """To torch, NHWC is an NCHW view with other strides: its channels-last format."""
    return call(x) if layout == "NCHW" else call(x.movedim(-1, -3)).movedim(-3, -1)


@backend.function("conv2d", **CONVOLUTION)
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
    layout: str,
) -> Tensor:
    return _in_layout(
        layout, x, lambda x: functional.conv2d(x, weight, bias, stride, padding, dilation, groups)
    )


@backend.function("max_pool2d", dtypes=FLOATS if CUDA else (*FLOATS, "i8", "u8"))
def max_pool2d(x: Tensor, *, window: Pair, stride: Pair, padding: Pair, layout: str) -> Tensor:
    return _in_layout(layout, x, lambda x: functional.max_pool2d(x, window, stride, padding))


@backend.function("channel_shuffle", dtypes=COMMON)
def channel_shuffle(x: Tensor, *, groups: int, layout: str) -> Tensor:
    batch = x if x.ndim == 4 else x[None]
    result = _in_layout(layout, batch, lambda x: torch.channel_shuffle(x, groups))
    return result if x.ndim == 4 else result[0]


@backend.kernel("transpose")
def transpose(x: Tensor, out: Tensor, *, perm: Axes) -> None:
    out.copy_(x.permute(perm))


@backend.kernel("cast")
def cast(x: Tensor, out: Tensor, *, to: DType) -> None:
    out.copy_(x)


@backend.function("quantize", dtypes=["f32"])
def quantize(x: Tensor, *, scale: float, zero_point: int, to: DType) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.quantize_per_tensor.* deprecated")
        quantized = torch.quantize_per_tensor(x, scale, zero_point, getattr(torch, f"q{to.name}"))
    return quantized.int_repr()
