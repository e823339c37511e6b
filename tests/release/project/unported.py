"""A port that has only begun: each kernel has its operator's released signature, and no body.

A case is skipped only if its kernel can still be registered, and called with just these arguments.
"""

import valfw

backend = valfw.Backend("unported")


def later():
    raise valfw.Unsupported("not ported yet")


KERNELS = {
    "add": lambda a, b, out: later(),
    "argmax": lambda x, out, *, axis: later(),
    "cast": lambda x, out, *, to: later(),
    "channel_shuffle": lambda x, out, *, groups, layout: later(),
    "conv2d": lambda x, weight, bias, out, *, stride, padding, dilation, groups, layout: later(),
    "crop_resize": lambda x, boxes, box_index, out, *, crop_size, method, extrapolation: later(),
    "exp": lambda x, out: later(),
    "gelu": lambda x, out: later(),
    "l2_normalize": lambda x, out, *, axes, epsilon: later(),
    "layer_norm": lambda x, weight, bias, out, *, epsilon: later(),
    "log": lambda x, out: later(),
    "matmul": lambda a, b, out: later(),
    "max_pool2d": lambda x, out, *, window, stride, padding, layout: later(),
    "mul": lambda a, b, out: later(),
    "pow": lambda x, y, out, *, scale, shift: later(),
    "quantize": lambda x, out, *, scale, zero_point, to: later(),
    "reduce_sum": lambda x, out, *, axes, keepdims: later(),
    "sigmoid": lambda x, out: later(),
    "softmax": lambda x, out, *, axis: later(),
    "sqrt": lambda x, out: later(),
    "tanh": lambda x, out: later(),
    "transpose": lambda x, out, *, perm: later(),
}
for operator, kernel in KERNELS.items():
    backend.kernel(operator)(kernel)
