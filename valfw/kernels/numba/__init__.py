"""Compiled loops over tiles, which are read and written through each tensor's strides."""

from valfw.backends.base import Backend
from valfw.errors import Unavailable

try:
    from valfw.kernels.numba import crop_resize, elementwise, matmul, reductions
except ImportError as error:
    raise Unavailable(f"numba cannot be imported ({error}): pip install numba") from None

__all__ = ["backend"]

backend = Backend("numba")

backend.kernel("exp", inplace=True)(elementwise.exp)
backend.kernel("pow", inplace=True)(elementwise.pow)
backend.kernel("add", inplace=True)(elementwise.add)
backend.kernel("channel_shuffle")(elementwise.channel_shuffle)
backend.kernel("l2_normalize", inplace=True)(reductions.l2_normalize)
backend.kernel("softmax", inplace=True)(reductions.softmax)
backend.kernel("layer_norm", inplace=True)(reductions.layer_norm)
backend.kernel("reduce_sum")(reductions.reduce_sum)
backend.kernel("matmul")(matmul.matmul)
backend.kernel("crop_resize")(crop_resize.crop_resize)
