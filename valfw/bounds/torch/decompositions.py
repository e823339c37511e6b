"""Breaks torch's operators down into those of `operations.py`, by the formulas that kernels use."""

import math
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, decomposition_table

from valfw.bounds.torch.operations import KNOWN

aten = torch.ops.aten
Formula = Callable[..., Any]

# Beyond the core set, these have decompositions of torch's that serve.
_FROM_TORCH = """_log_softmax gelu native_layer_norm native_group_norm native_batch_norm
_native_batch_norm_legit _native_batch_norm_legit_no_training _native_batch_norm_legit_functional
_batch_norm_with_update _batch_norm_no_update _batch_norm_with_update_functional
native_layer_norm_backward native_group_norm_backward native_batch_norm_backward batch_norm_backward
upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_bilinear2d upsample_linear1d
upsample_trilinear3d upsample_bicubic2d embedding_dense_backward _fused_rms_norm
_fused_rms_norm_backward linalg_vector_norm mv dot addmv baddbmm native_dropout _euclidean_dist
logaddexp lerp softshrink hardshrink select_backward slice_backward threshold_backward"""

_OWN: dict[Any, Formula] = {}


@cache
def decompositions() -> dict[Any, Formula]:
    core = dict(core_aten_decompositions())
    wanted = _FROM_TORCH.split()
    further = {op: f for op, f in decomposition_table.items() if _name(op) in wanted}
    return {op: f for op, f in (core | further).items() if _name(op) not in KNOWN} | _OWN


def _name(operator: Any) -> str:
    return str(getattr(operator, "overloadpacket", operator).__name__)


def _for(*operators: Any, widen: bool = True) -> Callable[[Formula], Formula]:
    """With `widen`, 16-bit tensors are computed in float32 and rounded once, as torch does."""

    def register(formula: Formula) -> Formula:
        @wraps(formula)
        def in_float32(*args: Any, **kwargs: Any) -> Any:
            dtype = args[0].dtype
            if dtype not in (torch.float16, torch.bfloat16):
                return formula(*args, **kwargs)
            wide = [a.float() if isinstance(a, Tensor) and a.dtype == dtype else a for a in args]
            result = formula(*wide, **kwargs)
            if isinstance(result, tuple):
                return tuple(part.to(dtype) for part in result)
            return result if result is NotImplemented else result.to(dtype)

        for operator in operators:
            _OWN[operator] = in_float32 if widen else formula
        return formula

    return register


def _constant(like: Tensor, value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else like.new_full((), value)


@_for(aten.add.Tensor, aten.add.Scalar, widen=False)
def _add(x: Tensor, y: Any, alpha: Any = 1) -> Any:
    return NotImplemented if alpha == 1 else x + y * alpha


@_for(aten.sub.Tensor, aten.sub.Scalar, widen=False)
def _sub(x: Tensor, y: Any, alpha: Any = 1) -> Any:
    return NotImplemented if alpha == 1 else x - y * alpha


@_for(aten.div.Tensor_mode, aten.div.Scalar_mode, widen=False)
def _div(x: Tensor, y: Any, *, rounding_mode: str | None) -> Tensor:
    if rounding_mode == "floor":
        return torch.floor_divide(x, y)
    if rounding_mode and not x.is_floating_point():
        return torch.floor_divide(x - torch.fmod(x, y), y)
    return torch.trunc(x / y) if rounding_mode else x / y


@_for(aten.reciprocal.default)
def _reciprocal(x: Tensor) -> Tensor:
    return torch.div(_constant(x, 1), x)


@_for(aten.rsqrt.default)
def _rsqrt(x: Tensor) -> Tensor:
    return _reciprocal(torch.sqrt(x))  # type: ignore[no-any-return]


@_for(aten.sigmoid.default)
def _sigmoid(x: Tensor) -> Tensor:
    return _reciprocal(1 + torch.exp(-x))  # type: ignore[no-any-return]


# The activations are written with maximum and minimum, which show that they have no jump.
@_for(
    aten.clamp.default,
    aten.clamp.Tensor,
    aten.clamp_min.default,
    aten.clamp_min.Tensor,
    widen=False,
)
def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else torch.maximum(x, _constant(x, min))
    return x if max is None else torch.minimum(x, _constant(x, max))


@_for(aten.clamp_max.default, aten.clamp_max.Tensor, widen=False)
def _clamp_max(x: Tensor, max: Any) -> Any:
    return _clamp(x, None, max)


@_for(aten.hardtanh.default, widen=False)
def _hardtanh(x: Tensor, min_val: float = -1, max_val: float = 1) -> Any:
    return _clamp(x, min_val, max_val)


@_for(aten.relu.default, widen=False)
def _relu(x: Tensor) -> Any:
    return _clamp(x, 0)


@_for(aten.leaky_relu.default)
def _leaky_relu(x: Tensor, negative_slope: float = 0.01) -> Any:
    return _relu(x) + negative_slope * _clamp_max(x, 0)


@_for(aten.elu.default)
def _elu(x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    return scale * (_relu(x) + alpha * torch.expm1(_clamp_max(x, 0) * input_scale))


@_for(aten.softplus.default)
def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Any:
    if threshold < 20:  # the jump at the threshold would show in float32
        return torch.where(x * beta > threshold, x, torch.log1p(torch.exp(x * beta)) / beta)
    return (_relu(x * beta) + torch.log1p(torch.exp(-torch.abs(x * beta)))) / beta


@_for(aten._softmax.default, widen=False)
def _softmax(x: Tensor, dim: int, half_to_float: bool = False) -> Tensor:
    wide = x if x.dtype == torch.float64 else x.float()
    powers = torch.exp(wide - wide.amax(dim, keepdim=True) if x.numel() else wide)
    result = powers / powers.sum(dim, keepdim=True)
    return result if half_to_float else result.to(x.dtype)


@_for(aten.logsumexp.default)
def _logsumexp(x: Tensor, dim: list[int], keepdim: bool = False) -> Tensor:
    top = x.amax(dim, keepdim=True)
    top = torch.where(top.abs() == math.inf, 0, top)
    result = torch.log(torch.exp(x - top).sum(dim, keepdim=True)) + top
    return result if keepdim else result.squeeze(tuple(dim))


@_for(aten.var_mean.correction)
def _var_mean(
    x: Tensor, dim: Any = None, *, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    dims = tuple(dim or range(x.ndim))
    mean = x.mean(dims, keepdim=True)
    count = math.prod(x.shape[d] for d in dims) - (1 if correction is None else correction)
    variance = ((x - mean) ** 2).sum(dims, keepdim=keepdim) / max(count, 0)
    return variance, mean if keepdim else mean.squeeze(dims)


@_for(aten.var.correction)
def _var(x: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _var_mean(x, *args, **kwargs)[0]


@_for(aten.native_batch_norm.default, widen=False)
def _batch_norm(
    x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, *rest: float
) -> Any:
    """With running statistics, torch's kernel folds all into one scale and one shift.

    That loses more than `x - mean` does where the two are close, so its bound holds for both.
    """
    usual = decomposition_table[aten.native_batch_norm.default]
    result, *saved = usual(x, weight, bias, mean, variance, training, *rest)
    if training:
        return result, *saved
    wide, channels = torch.promote_types(x.dtype, torch.float32), (-1, *[1] * (x.ndim - 2))
    scale = torch.rsqrt(variance.to(wide) + rest[-1]) * (1 if weight is None else weight.to(wide))
    shift = (0 if bias is None else bias.to(wide)) - mean.to(wide) * scale
    result = x.to(wide) * scale.reshape(channels) + shift.reshape(channels)
    return result.to(x.dtype), *saved


@_for(aten.addmm.default, widen=False)
def _addmm(bias: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    product = torch.mm(a, b) if alpha == 1 else torch.mm(a, b) * alpha
    return product if beta == 0 else product + (bias if beta == 1 else bias * beta)


def _upsampled_backward(along_one_axis: Any) -> Formula:
    """Each axis is resized by a matrix, which resizing the identity gives."""

    def backward(grad: Tensor, new: list[int], old: list[int], *options: Any) -> Tensor:
        common = options[:1] if along_one_axis is aten.upsample_linear1d.default else ()
        scales = [*options[len(common) :], *[None] * len(new)]
        for axis, (size, scale) in enumerate(zip(new, scales, strict=False), 2):
            identity = torch.eye(old[axis], dtype=grad.dtype, device=grad.device)[None]
            matrix = along_one_axis(identity, [size], *common, scale)[0]
            grad = (grad.movedim(axis, -1) @ matrix.T).movedim(-1, axis)
        return grad

    return backward


_for(
    aten.upsample_nearest1d_backward.default,
    aten.upsample_nearest2d_backward.default,
    aten.upsample_nearest3d_backward.default,
)(_upsampled_backward(aten.upsample_nearest1d.default))
_for(
    aten.upsample_linear1d_backward.default,
    aten.upsample_bilinear2d_backward.default,
    aten.upsample_trilinear3d_backward.default,
)(_upsampled_backward(aten.upsample_linear1d.default))


@_for(aten.convolution.default, widen=False)
def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *rest: Any) -> Any:
    if bias is None:
        return NotImplemented
    return aten.convolution(x, weight, None, *rest) + bias.reshape(-1, *[1] * (x.ndim - 2))


@_for(aten.convolution_backward.default, widen=False)
def _convolution_backward(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> Any:
    """One gradient at a time, since each is a contraction of its own."""
    *options, (of_x, of_weight, of_bias) = rest
    if of_x + of_weight == 1 and not of_bias:
        return NotImplemented

    def only(i: int) -> Any:
        return aten.convolution_backward(grad, x, weight, *options, [i == 0, i == 1, False])[i]

    of_all_but_channels = [0, *range(2, grad.ndim)]
    return (
        only(0) if of_x else None,
        only(1) if of_weight else None,
        grad.sum(of_all_but_channels) if of_bias else None,
    )
