"""Every built-in operator, written with NumPy and computed in float32 (float64 for f64)."""

from collections.abc import Callable
from typing import Unpack

import numpy as np

from valfw.backends.base import Backend
from valfw.backends.kernel import Options
from valfw.kernels.numpy import (
    activations,
    attention,
    conversion,
    convolution,
    copying,
    elementwise,
    gradients,
    hooks,
    low_precision,
    norms,
    pooling,
    products,
    reductions,
    serving,
    spatial,
    transformer,
)
from valfw.kernels.numpy.through_floats import through_floats

__all__ = ["backend"]

backend = Backend("numpy")


def _offer(kernel: Callable[..., None], **options: Unpack[Options]) -> None:
    operator = kernel.__name__.replace("_grad", ".grad")
    # Overflow and NaN are results here, not events to warn about.
    backend.kernel(operator, **options)(np.errstate(all="ignore")(kernel))


_offer(elementwise.exp, inplace=True, infer=hooks.infer_exp)
_offer(elementwise.log, inplace=True)
_offer(elementwise.sqrt, inplace=True)
_offer(elementwise.rsqrt, inplace=True)
_offer(elementwise.sin, inplace=True)
_offer(elementwise.cos, inplace=True)
_offer(elementwise.erf, inplace=True)
_offer(elementwise.abs, inplace=True)
_offer(elementwise.neg, inplace=True)
_offer(elementwise.floor, inplace=True)
_offer(elementwise.round, inplace=True)
_offer(through_floats(elementwise.tanh, ["x"]), inplace=True)
_offer(elementwise.pow, inplace=True)
_offer(through_floats(elementwise.add, ["a", "b"]), inplace=True)
_offer(elementwise.mul, inplace=True)
_offer(elementwise.sub, inplace=True)
_offer(elementwise.div, inplace=True)
_offer(elementwise.minimum, inplace=True)
_offer(elementwise.maximum, inplace=True)
_offer(elementwise.where, inplace=True)
_offer(elementwise.compare)
_offer(conversion.cast, inplace=True)
_offer(conversion.quantize)
_offer(through_floats(activations.sigmoid, ["x"]), inplace=True)
_offer(through_floats(activations.relu, ["x"]), inplace=True)
_offer(through_floats(activations.leaky_relu, ["x"]), inplace=True)
_offer(through_floats(activations.clamp, ["x"]), inplace=True)
_offer(activations.silu, inplace=True)
_offer(through_floats(activations.gelu, ["x"]), inplace=True)
_offer(activations.gelu_tanh, inplace=True)
_offer(activations.elu, inplace=True)
_offer(through_floats(activations.hard_swish, ["x"]), inplace=True)
_offer(activations.softplus, inplace=True)
_offer(copying.channel_shuffle, validate=hooks.validate_channel_shuffle)
_offer(copying.transpose)
_offer(copying.concat)
_offer(copying.pad)
_offer(copying.slice)
_offer(copying.gather)
_offer(
    norms.l2_normalize,
    inplace=True,
    validate=hooks.validate_l2_normalize,
    infer=hooks.infer_l2_normalize,
)
_offer(norms.softmax, inplace=True)
_offer(norms.layer_norm, inplace=True)
_offer(norms.log_softmax, inplace=True)
_offer(norms.rms_norm, inplace=True)
_offer(norms.group_norm, inplace=True)
_offer(norms.batch_norm, inplace=True)
_offer(norms.add_rms_norm)
_offer(gradients.silu_grad)
_offer(gradients.softmax_grad)
_offer(gradients.layer_norm_grad)
_offer(gradients.rms_norm_grad)
_offer(reductions.reduce_sum)
_offer(reductions.reduce_mean)
_offer(reductions.reduce_max)
_offer(reductions.reduce_min)
_offer(reductions.argmax)
_offer(reductions.argmin)
_offer(reductions.topk)
_offer(reductions.cumsum, inplace=True)
_offer(reductions.scatter_add, inplace=True)
_offer(products.matmul)
_offer(products.linear)
_offer(products.grouped_matmul)
_offer(convolution.conv2d)
_offer(convolution.conv_transpose2d)
_offer(pooling.max_pool2d)
_offer(pooling.avg_pool2d)
_offer(attention.attention)
_offer(attention.attention_grad)
_offer(serving.varlen_attention)
_offer(serving.paged_attention)
_offer(serving.cache_write)
_offer(transformer.rope, inplace=True)
_offer(transformer.gated_activation)
_offer(transformer.cross_entropy)
_offer(transformer.cross_entropy_grad)
_offer(spatial.resize)
_offer(spatial.crop_resize, validate=hooks.validate_crop_resize)
_offer(low_precision.scaled_matmul)
_offer(low_precision.int4_matmul)
_offer(low_precision.block_scaled_matmul)
_offer(low_precision.dequantize)
_offer(low_precision.dynamic_quantize)
