"""Launches the kernels of the .cl files."""

import math
from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.backends.opencl_backend import OpenCLBackend
from valfw.kernels.opencl.arguments import as_unsigned, axes_of, broadcast, macros, real
from valfw.tensors.info import TensorInfo

# As in the .cl files. One local size for all: PoCL compiles a kernel again for each new one.
GROUP = 64
VECTOR = 4
BLOCK = 32

backend = OpenCLBackend("opencl")
program = backend.program(
    "tensor.cl", "elementwise.cl", "reductions.cl", "matmul.cl", "crop_resize.cl"
)


def _launch(name: str, items: int, *args: Any) -> None:
    program.launch(name, items, GROUP, *args, defines=macros(args[0].dtype))


def _map(name: str, *tensors: View, attributes: tuple[Any, ...] = ()) -> None:
    """One work-item for each element of tensors that have one size."""
    size = math.prod(tensors[-1].shape)
    args: list[Any] = [arg for tensor in tensors for arg in (tensor, axes_of(tensor))]
    _launch(name, size, *args, size, *attributes)


def _reduce(name: str, reduced: tuple[int, ...], x: View, out: View | None, *args: Any) -> None:
    """Teams of work-items, one for each slice of `x` along the `reduced` axes."""
    inner = sorted(axis % x.ndim for axis in reduced)
    outer = [axis for axis in range(x.ndim) if axis not in inner]
    slices, n = (math.prod(x.shape[axis] for axis in part) for part in (outer, inner))
    team = min(GROUP, 1 << (n // 8).bit_length())
    target = () if out is None else (out, axes_of(out, outer), axes_of(out, inner))
    _launch(
        name,
        slices * team,
        x,
        axes_of(x, outer),
        axes_of(x, inner),
        *target,
        *args,
        slices,
        n,
        team,
    )


@backend.kernel("exp", inplace=True)
class Exp:
    """Rows are padded to whole vectors, so that the kernel has no tail."""

    def __init__(self, x: TensorInfo, out: TensorInfo) -> None:
        *outer, width = x.shape or (1,)
        self.rows, self.vectors = math.prod(outer), math.ceil(width / VECTOR)
        if x.ndim:
            x.request_padding(-width % VECTOR)
            out.request_padding(-width % VECTOR)

    def __call__(self, x: View, out: View) -> None:
        count, outer = self.rows * self.vectors, range(x.ndim - 1)
        # Rank 0 has no padding: at stride 0, every lane is its one element.
        x_step, out_step = (view.element_strides[-1] if view.ndim else 0 for view in (x, out))
        target = out, axes_of(out, outer), out_step
        _launch("exp_vectors", count, x, axes_of(x, outer), x_step, *target, count, self.vectors)


@backend.kernel("pow", inplace=True)
def pow(x: View, y: View, out: View, *, scale: float, shift: float) -> None:
    # One element has no axes left after merging, so every index finds it.
    _map("scaled_pow", x, y, out, attributes=(real(scale, x.dtype), real(shift, x.dtype)))


@backend.kernel("add", inplace=True)
def add(a: View, b: View, out: View) -> None:
    tensors = broadcast(a, out.shape), broadcast(b, out.shape), out
    _map("add", *(map(as_unsigned, tensors) if a.dtype.kind == "i" else tensors))


@backend.kernel("channel_shuffle")
def channel_shuffle(x: View, out: View, *, groups: int, layout: str) -> None:
    """Output channel (k, g) is input channel (g, k), so the shuffle is a strided copy."""
    axis = x.ndim - (1 if layout == "NHWC" else 3)
    members, stride = x.shape[axis] // groups, x.strides[axis]
    source = x._replace(
        shape=(*x.shape[:axis], members, groups, *x.shape[axis + 1 :]),
        strides=(*x.strides[:axis], stride, members * stride, *x.strides[axis + 1 :]),
    )
    _map("copy", as_unsigned(source), as_unsigned(out))


@backend.kernel("l2_normalize", inplace=True)
def l2_normalize(x: View, out: View, *, axes: tuple[int, ...], epsilon: float) -> None:
    _reduce("l2_normalize", axes, x, out, real(epsilon, x.dtype))


@backend.kernel("softmax", inplace=True)
def softmax(x: View, out: View, *, axis: int) -> None:
    _reduce("softmax", (axis,), x, out)


@backend.kernel("layer_norm", inplace=True)
def layer_norm(x: View, weight: View, bias: View, out: View, *, epsilon: float) -> None:
    affine = weight, *weight.element_strides, bias, *bias.element_strides
    _reduce("layer_norm", (-1,), x, out, *affine, real(epsilon, x.dtype))


@backend.kernel("reduce_sum")
def reduce_sum(x: View, out: View, *, axes: tuple[int, ...], keepdims: bool) -> None:
    _reduce("reduce_sum", axes, x, None, out, axes_of(out))


@backend.kernel("matmul")
def matmul(a: View, b: View, out: View) -> None:
    *batch, m, n = out.shape
    k = a.shape[-1]
    a, b = broadcast(a, (*batch, m, k)), broadcast(b, (*batch, k, n))
    blocks = math.prod(batch) * math.ceil(m / BLOCK) * math.ceil(n / BLOCK)
    args: list[Any] = []
    for view in a, b, out:
        args += view, axes_of(view, range(len(batch))), *view.element_strides[-2:]
    _launch("matmul", blocks * GROUP, *args, m, n, k)


@backend.kernel("crop_resize")
def crop_resize(
    x: View,
    boxes: View,
    box_index: View,
    out: View,
    *,
    crop_size: tuple[int, int],
    method: str,
    extrapolation: float,
) -> None:
    args: list[Any] = []
    for view in x, boxes, box_index, out:
        args += view, *view.element_strides
    pixels = math.prod(out.shape[:3])
    # A device's own division may be 2.5 ULP off, so the kernel builds on these.
    reciprocals = np.float32(1) / np.array(crop_size, np.float32)
    sizes = pixels, *x.shape[1:], *crop_size, *reciprocals
    _launch("crop_resize", pixels, *args, *sizes, method == "bilinear", np.float32(extrapolation))
