"""valfw run suite.yaml --backend buggy.py"""

import numpy as np

import valfw

backend = valfw.Backend("buggy")


@valfw.operator("rms_norm")
def reference(x, weight, *, epsilon: float = 1e-6):
    return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + epsilon) * weight


@backend.kernel("rms_norm", dtypes={"x": ["bf16"], "weight": ["f32"]}, inplace=True)
def rms_norm(x, weight, out, *, epsilon):
    wide = x.astype(np.float32)
    squares = np.einsum("...i,...i", wide, wide)[..., None]
    scale = 1 / (np.sqrt(squares / x.shape[-1]) + epsilon)  # the bug: epsilon is outside the root
    out[...] = wide * scale * weight
