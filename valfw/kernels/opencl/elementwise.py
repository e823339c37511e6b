"""Launches the kernels of elementwise.cl."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.kernels.opencl.arguments import axes_of, bits, broadcast, permuted, working
from valfw.kernels.opencl.launch import launch
from valfw.tensors.dtypes import DType
from valfw.tensors.info import TensorInfo

# As in elementwise.cl.
VECTOR = 4
_FUNCTIONS = """
    copy where add sub mul neg abs minimum maximum clamp lt le eq ne
    div pow log sqrt rsqrt sin cos erf floor round dequantize requantize
    tanh sigmoid silu gelu gelu_tanh leaky_relu elu hard_swish softplus
"""
CODES = {name: code for code, name in enumerate(_FUNCTIONS.split())}


def _compute_dtype(source: DType, target: DType) -> Any:
    """That which holds both: a float if either is one, and the wider of two."""
    if working(source) is np.int64 or target == np.float64:
        return working(target)
    return working(source)


def _map(
    function: str, operands: Sequence[View], out: View, alpha: float = 0, beta: float = 0
) -> None:
    """The operands have as many elements as `out`, or one."""
    work = _compute_dtype(operands[0].dtype, out.dtype)
    unused = [operands[0]] * (3 - len(operands))
    tensors: list[Any] = [x for view in (*operands, *unused, out) for x in (view, axes_of(view))]
    # An attribute of a u64 tensor may be beyond the range of long, and passes as its bits.
    scalar = np.uint64 if operands[0].dtype == np.uint64 else work
    choice = CODES[function], len(operands), scalar(alpha), scalar(beta)
    launch("elementwise", out.size, *tensors, out.size, *choice, work=work)


def combine(function: str, operands: Sequence[View], out: View) -> None:
    _map(function, [broadcast(operand, out.shape) for operand in operands], out)


def unary(function: str) -> Callable[[View, View], None]:
    return lambda x, out: _map(function, [x], out)


def binary(function: str) -> Callable[[View, View, View], None]:
    return lambda a, b, out: combine(function, [a, b], out)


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
        launch("exp_vectors", count, x, axes_of(x, outer), x_step, *target, count, self.vectors)


def pow(x: View, y: View, out: View, *, scale: float, shift: float) -> None:
    # One element has no axes left after merging, so every index finds it.
    _map("pow", [x, y], out, scale, shift)


def clamp(x: View, out: View, *, low: float | None, high: float | None) -> None:
    least, most = -np.inf, np.inf
    if x.dtype.kind in "iu":
        least, most = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    _map("clamp", [x], out, least if low is None else low, most if high is None else high)


def relu(x: View, out: View) -> None:
    clamp(x, out, low=0, high=None)


def leaky_relu(x: View, out: View, *, alpha: float) -> None:
    _map("leaky_relu", [x], out, alpha)


def elu(x: View, out: View, *, alpha: float) -> None:
    _map("elu", [x], out, alpha)


def softplus(x: View, out: View, *, beta: float, threshold: float) -> None:
    _map("softplus", [x], out, beta, threshold)


def compare(a: View, b: View, out: View, *, relation: str) -> None:
    if mirrored := {"gt": "lt", "ge": "le"}.get(relation):
        a, b, relation = b, a, mirrored
    combine(relation, [a, b], out)


def where(condition: View, a: View, b: View, out: View) -> None:
    combine("where", [bits(a), bits(b), condition], bits(out))


def cast(x: View, out: View, *, to: DType) -> None:
    _map("copy", [x], out)


def quantize(x: View, out: View, *, scale: float, zero_point: int, to: DType) -> None:
    mantissa, exponent = np.frexp(np.float32(scale))
    # A device's own division may be 2.5 ULP off, so the kernel builds on the reciprocal.
    divisor = mantissa, np.float32(1) / mantissa, int(exponent)
    launch("quantize", x.size, x, axes_of(x), out, axes_of(out), x.size, *divisor, zero_point)


def transpose(x: View, out: View, *, perm: tuple[int, ...]) -> None:
    _map("copy", [bits(permuted(x, perm))], bits(out))


def channel_shuffle(x: View, out: View, *, groups: int, layout: str) -> None:
    """Output channel (k, g) is input channel (g, k), so the shuffle is a strided copy."""
    axis = x.ndim - (1 if layout == "NHWC" else 3)
    members, stride = x.shape[axis] // groups, x.strides[axis]
    source = x._replace(
        shape=(*x.shape[:axis], members, groups, *x.shape[axis + 1 :]),
        strides=(*x.strides[:axis], stride, members * stride, *x.strides[axis + 1 :]),
    )
    _map("copy", [bits(source)], bits(out))
