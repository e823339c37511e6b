"""Compiled loops over tiles, which are read and written through each tensor's strides."""

from valfw.backends.base import Backend
from valfw.errors import Unavailable
from valfw.names import FLOATS, NUMBERS

try:
    from valfw.kernels.numba import (
        attention,
        crop_resize,
        elementwise,
        matmul,
        norms,
        pooling,
        quantised,
        reductions,
    )
except ImportError as error:
    raise Unavailable(f"numba cannot be imported ({error}): pip install numba") from None

__all__ = ["backend"]

backend = Backend("numba")

_MATHS = "exp log sqrt rsqrt sin cos erf abs neg floor round"
_ACTIVATIONS = "tanh sigmoid silu gelu gelu_tanh hard_swish"
_BINARY = "sub mul div minimum maximum"

for name in _MATHS.split() + _ACTIVATIONS.split():
    backend.kernel(name, inplace=True)(elementwise.unary(name))
for name in _BINARY.split():
    backend.kernel(name, inplace=True)(elementwise.binary(name))
backend.kernel("pow", inplace=True)(elementwise.pow)
backend.kernel("relu", inplace=True)(elementwise.relu)
backend.kernel("leaky_relu", inplace=True)(elementwise.leaky_relu)
backend.kernel("clamp", inplace=True)(elementwise.clamp)
backend.kernel("elu", inplace=True)(elementwise.elu)
backend.kernel("softplus", inplace=True)(elementwise.softplus)
backend.kernel("compare")(elementwise.compare)
backend.kernel("where", inplace=True)(elementwise.where)
backend.kernel("cast", inplace=True)(elementwise.cast)
backend.kernel("quantize")(elementwise.quantize)
backend.kernel("transpose")(elementwise.transpose)
backend.kernel("channel_shuffle")(elementwise.channel_shuffle)
backend.kernel("l2_normalize", inplace=True)(norms.l2_normalize)
backend.kernel("softmax", inplace=True)(norms.softmax)
backend.kernel("layer_norm", inplace=True)(norms.layer_norm)
backend.kernel("rms_norm", inplace=True)(norms.rms_norm)
backend.kernel("reduce_sum")(reductions.reduce_sum)
backend.kernel("argmax")(reductions.argmax)
backend.kernel("matmul")(matmul.matmul)
backend.kernel("attention")(attention.attention)
backend.kernel("avg_pool2d")(pooling.avg_pool2d)
backend.kernel("max_pool2d")(pooling.max_pool2d)
backend.kernel("crop_resize")(crop_resize.crop_resize)

backend.kernel("add", dtypes=[*NUMBERS, "qu8", "qi8"], inplace=True, requantize="fixed_point")(
    quantised.add
)
backend.kernel("conv2d", dtypes=[*FLOATS, "qu8", "qi8"], requantize="fixed_point")(quantised.conv2d)
