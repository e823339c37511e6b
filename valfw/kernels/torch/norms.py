"""Softmax and the norms."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import Axes, backend, in_layout


@backend.kernel("softmax")
def softmax(x: Tensor, out: Tensor, *, axis: int) -> None:
    torch.ops.aten.softmax.int_out(x, axis, out=out)


@backend.kernel("log_softmax")
def log_softmax(x: Tensor, out: Tensor, *, axis: int) -> None:
    torch.ops.aten.log_softmax.int_out(x, axis, out=out)


@backend.kernel("l2_normalize")
def l2_normalize(x: Tensor, out: Tensor, *, axes: Axes, epsilon: float) -> None:
    # torch's eps is a floor for the norm, and ours for its square.
    functional.normalize(x, dim=axes, eps=math.sqrt(epsilon), out=out)  # type: ignore[arg-type]


@backend.function("layer_norm", grad=True)
def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, epsilon: float) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], weight, bias, epsilon)


@backend.function("rms_norm", where="weight_offset == 0", grad=True)
def rms_norm(x: Tensor, weight: Tensor | None, *, epsilon: float, weight_offset: float) -> Tensor:
    return torch.rms_norm(x, x.shape[-1:], weight, epsilon)


# The wrappers of these two in torch.nn.functional refuse the statistics of a single value.
@backend.function("group_norm", grad=True)
def group_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    *,
    groups: int,
    epsilon: float,
    layout: str,
) -> Tensor:
    return in_layout(layout, x, lambda x: torch.group_norm(x, groups, weight, bias, epsilon))


@backend.function("batch_norm", grad=True)
def batch_norm(
    x: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    *,
    epsilon: float,
    layout: str,
) -> Tensor:
    def normalized(x: Tensor) -> Tensor:
        return torch.batch_norm(
            x,
            weight,
            bias,
            mean,
            variance,
            training=mean is None,
            momentum=0.0,
            eps=epsilon,
            cudnn_enabled=torch.backends.cudnn.enabled,
        )

    return in_layout(layout, x, normalized)
