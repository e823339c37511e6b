"""OpenCL C kernels, on the same `OpenCLBackend` that users get."""

from valfw.backends.opencl_device import pyopencl
from valfw.kernels.opencl import elementwise, images, products, quantised, reductions
from valfw.kernels.opencl.launch import backend
from valfw.names import FLOATS, NUMBERS

__all__ = ["backend"]

# Raises Unavailable where the package is missing.
pyopencl()

_MATHS = "log sqrt rsqrt sin cos erf abs neg floor round"
_ACTIVATIONS = "tanh sigmoid silu gelu gelu_tanh hard_swish"
_BINARY = "sub mul div minimum maximum"

for name in _MATHS.split() + _ACTIVATIONS.split():
    backend.kernel(name, inplace=True)(elementwise.unary(name))
for name in _BINARY.split():
    backend.kernel(name, inplace=True)(elementwise.binary(name))
backend.kernel("exp", inplace=True)(elementwise.Exp)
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
backend.kernel("l2_normalize", inplace=True)(reductions.l2_normalize)
backend.kernel("softmax", inplace=True)(reductions.softmax)
backend.kernel("layer_norm", inplace=True)(reductions.layer_norm)
backend.kernel("rms_norm", inplace=True)(reductions.rms_norm)
backend.kernel("reduce_sum")(reductions.reduce_sum)
backend.kernel("argmax")(reductions.argmax)
backend.kernel("matmul")(products.matmul)
backend.kernel("attention")(products.attention)
backend.kernel("avg_pool2d")(images.avg_pool2d)
backend.kernel("max_pool2d")(images.max_pool2d)
backend.kernel("crop_resize")(images.crop_resize)

backend.kernel("add", dtypes=[*NUMBERS, "qu8", "qi8"], inplace=True)(quantised.add)
backend.kernel("conv2d", dtypes=[*FLOATS, "qu8", "qi8"])(quantised.conv2d)
