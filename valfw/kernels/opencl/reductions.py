"""Launches the kernels of reductions.cl and norms.cl."""

import math
from typing import Any

from valfw.backends.base import View
from valfw.kernels.opencl.arguments import axes_of, working
from valfw.kernels.opencl.launch import group_size, launch


def _reduce(name: str, reduced: tuple[int, ...], x: View, out: View | None, *args: Any) -> None:
    """Teams of work-items, one for each slice of `x` along the `reduced` axes."""
    inner = sorted(axis % x.ndim for axis in reduced)
    outer = [axis for axis in range(x.ndim) if axis not in inner]
    slices, n = (math.prod(x.shape[axis] for axis in part) for part in (outer, inner))
    team = min(group_size(), 1 << (n // 8).bit_length())
    target = () if out is None else (out, axes_of(out, outer), axes_of(out, inner))
    source = x, axes_of(x, outer), axes_of(x, inner)
    launch(name, slices * team, *source, *target, *args, slices, n, team)


def l2_normalize(x: View, out: View, *, axes: tuple[int, ...], epsilon: float) -> None:
    _reduce("l2_normalize", axes, x, out, working(x.dtype)(epsilon))


def softmax(x: View, out: View, *, axis: int) -> None:
    _reduce("softmax", (axis,), x, out)


def layer_norm(x: View, weight: View, bias: View, out: View, *, epsilon: float) -> None:
    affine = weight, *weight.element_strides, bias, *bias.element_strides
    _reduce("layer_norm", (-1,), x, out, *affine, working(x.dtype)(epsilon))


def rms_norm(
    x: View, weight: View | None, out: View, *, epsilon: float, weight_offset: float
) -> None:
    work = working(x.dtype)
    weighting = (x, 0, False) if weight is None else (weight, *weight.element_strides, True)
    _reduce("rms_norm", (-1,), x, out, *weighting, work(epsilon), work(weight_offset))


def reduce_sum(x: View, out: View, *, axes: tuple[int, ...], keepdims: bool) -> None:
    _reduce("reduce_sum", axes, x, None, out, axes_of(out))


def argmax(x: View, out: View, *, axis: int) -> None:
    _reduce("argmax", (axis,), x, None, out, axes_of(out))
