"""The kernels of the stored reports."""

import numpy as np

import valfw

backend = valfw.Backend("mine")


@backend.kernel("exp", dtypes=["f16", "f32"], tolerance={"f32": {"ulp": 8}})
def exp(x, out):
    if x.ndim > 3:
        raise valfw.Unsupported("ranks above 3")
    out[...] = np.exp(x.astype(np.float64))
    if x.dtype == np.float16:
        out[...] = -1
    elif not x.flags.c_contiguous:
        out[..., 8:] = -1


@backend.function("softmax", dtypes=["f32"], validate=lambda x, *, axis: None)
def softmax(x, *, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)
