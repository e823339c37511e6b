"""Every built-in operator, written with NumPy and computed in float32 (float64 for f64)."""

from collections.abc import Callable
from typing import Unpack

import numpy as np

from valfw.backends.base import Backend
from valfw.backends.kernel import Options
from valfw.kernels.numpy import copying, elementwise, hooks, products, reductions, spatial

__all__ = ["backend"]

backend = Backend("numpy")


def _offer(kernel: Callable[..., None], **options: Unpack[Options]) -> None:
    # Overflow and NaN are results here, not events to warn about.
    backend.kernel(kernel.__name__, **options)(np.errstate(all="ignore")(kernel))


_offer(elementwise.exp, inplace=True, infer=hooks.infer_exp)
_offer(elementwise.log, inplace=True)
_offer(elementwise.sqrt, inplace=True)
_offer(elementwise.tanh, inplace=True)
_offer(elementwise.sigmoid, inplace=True)
_offer(elementwise.gelu, inplace=True)
_offer(elementwise.pow, inplace=True)
_offer(elementwise.add, inplace=True)
_offer(elementwise.mul, inplace=True)
_offer(elementwise.cast, inplace=True)
_offer(elementwise.quantize)
_offer(copying.channel_shuffle, validate=hooks.validate_channel_shuffle)
_offer(copying.transpose)
_offer(
    reductions.l2_normalize,
    inplace=True,
    validate=hooks.validate_l2_normalize,
    infer=hooks.infer_l2_normalize,
)
_offer(reductions.softmax, inplace=True)
_offer(reductions.layer_norm, inplace=True)
_offer(reductions.reduce_sum)
_offer(reductions.argmax)
_offer(products.matmul)
_offer(spatial.conv2d)
_offer(spatial.max_pool2d)
_offer(spatial.crop_resize, validate=hooks.validate_crop_resize)
