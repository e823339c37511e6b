"""Operators that handle each tile of the output on its own. One loop serves them all."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from valfw.kernels.numba.functions import CODES, apply
from valfw.kernels.numba.launch import compiled, launch, working
from valfw.kernels.numba.tiles import TILE, load, reading, store, writing
from valfw.tensors.dtypes import Array, DType


@compiled
def _elementwise(
    first: int,
    last: int,
    code: int,
    arity: int,
    x: Array,
    y: Array,
    z: Array,
    out: Array,
    alpha: Any,
    beta: Any,
) -> None:
    tiles = np.empty((3, TILE), type(alpha))
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        for operand in range(arity):
            load((x, y, z)[operand], start, count, tiles[operand])
        apply(code, count, tiles[0], tiles[1], tiles[2], alpha, beta)
        store(out, start, count, tiles[0])


def _map(
    function: str, operands: Sequence[Array], out: Array, alpha: float = 0, beta: float = 0
) -> None:
    work = working(operands[0].dtype)
    sources = [reading(np.broadcast_to(operand, out.shape), work) for operand in operands]
    unused = sources[:1] * (3 - len(sources))
    tensors = *sources, *unused, writing(out, work)
    choice = CODES[function], len(sources)
    launch(_elementwise, out.size, 2, *choice, *tensors, work(alpha), work(beta))


def _bits(tensor: Array) -> Array:
    """Copies need only the width, and leave each NaN as it is."""
    return tensor.view(f"i{tensor.itemsize}")


def unary(function: str) -> Callable[[Array, Array], None]:
    return lambda x, out: _map(function, [x], out)


def binary(function: str) -> Callable[[Array, Array, Array], None]:
    return lambda a, b, out: _map(function, [a, b], out)


def pow(x: Array, y: Array, out: Array, *, scale: float, shift: float) -> None:
    _map("pow", [x, y if y.shape == x.shape else y.reshape(())], out, scale, shift)


def clamp(x: Array, out: Array, *, low: float | None, high: float | None) -> None:
    least, most = -np.inf, np.inf
    if x.dtype.kind in "iu":
        least, most = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    _map("clamp", [x], out, least if low is None else low, most if high is None else high)


def relu(x: Array, out: Array) -> None:
    clamp(x, out, low=0, high=None)


def leaky_relu(x: Array, out: Array, *, alpha: float) -> None:
    _map("leaky_relu", [x], out, alpha)


def elu(x: Array, out: Array, *, alpha: float) -> None:
    _map("elu", [x], out, alpha)


def softplus(x: Array, out: Array, *, beta: float, threshold: float) -> None:
    _map("softplus", [x], out, beta, threshold)


def compare(a: Array, b: Array, out: Array, *, relation: str) -> None:
    if mirrored := {"gt": "lt", "ge": "le"}.get(relation):
        a, b, relation = b, a, mirrored
    _map(relation, [a, b], out)


def where(condition: Array, a: Array, b: Array, out: Array) -> None:
    _map("where", [_bits(a), _bits(b), _bits(condition)], _bits(out))


def cast(x: Array, out: Array, *, to: DType) -> None:
    _map("copy", [x], out)


def quantize(x: Array, out: Array, *, scale: float, zero_point: int, to: DType) -> None:
    _map("quantize", [x], out, scale, zero_point)


def transpose(x: Array, out: Array, *, perm: tuple[int, ...]) -> None:
    _map("copy", [_bits(x).transpose(perm)], _bits(out))


def channel_shuffle(x: Array, out: Array, *, groups: int, layout: str) -> None:
    """With the channels split into (group, member), the shuffle is a transposing copy."""
    axis = x.ndim - (1 if layout == "NHWC" else 3)
    split = (*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])
    source = _bits(x).reshape(split).swapaxes(axis, axis + 1)
    # Splitting an axis never copies, whatever its stride.
    _map("copy", [source], _bits(out).reshape(source.shape))
