"""Operators whose elements do not depend on each other."""

import operator

import numpy as np

from valfw.kernels.numpy import erf as series
from valfw.kernels.numpy.slabs import slabs, widen, working
from valfw.tensors.dtypes import Array


def _apply(ufunc: np.ufunc, *inputs: Array, out: Array) -> None:
    # The ufunc converts 16-bit floats through its own small buffers.
    ufunc(*inputs, out=out, dtype=working(out.dtype), casting="unsafe")


def exp(x: Array, out: Array) -> None:
    _apply(np.exp, x, out=out)


def log(x: Array, out: Array) -> None:
    _apply(np.log, x, out=out)


def sqrt(x: Array, out: Array) -> None:
    _apply(np.sqrt, x, out=out)


def rsqrt(x: Array, out: Array) -> None:
    for slab in slabs(x.shape):
        _apply(np.reciprocal, np.sqrt(widen(x[slab])), out=out[slab])


def sin(x: Array, out: Array) -> None:
    _apply(np.sin, x, out=out)


def cos(x: Array, out: Array) -> None:
    _apply(np.cos, x, out=out)


def erf(x: Array, out: Array) -> None:
    for slab in slabs(x.shape):
        out[slab] = series.erf(widen(x[slab]))


def abs(x: Array, out: Array) -> None:
    _apply(np.absolute, x, out=out)


def neg(x: Array, out: Array) -> None:
    _apply(np.negative, x, out=out)


def floor(x: Array, out: Array) -> None:
    _apply(np.floor, x, out=out)


def round(x: Array, out: Array) -> None:
    _apply(np.rint, x, out=out)


def tanh(x: Array, out: Array) -> None:
    _apply(np.tanh, x, out=out)


def add(a: Array, b: Array, out: Array) -> None:
    _apply(np.add, a, b, out=out)


def mul(a: Array, b: Array, out: Array) -> None:
    _apply(np.multiply, a, b, out=out)


def sub(a: Array, b: Array, out: Array) -> None:
    _apply(np.subtract, a, b, out=out)


def div(a: Array, b: Array, out: Array) -> None:
    _apply(np.divide, a, b, out=out)


def minimum(a: Array, b: Array, out: Array) -> None:
    where((widen(a) < widen(b)) | (a != a), a, b, out)


def maximum(a: Array, b: Array, out: Array) -> None:
    where((widen(a) > widen(b)) | (a != a), a, b, out)


def compare(a: Array, b: Array, out: Array, *, relation: str) -> None:
    out[...] = getattr(operator, relation)(widen(a), widen(b))


def where(condition: Array, a: Array, b: Array, out: Array) -> None:
    out[...] = np.choose(condition, [b, a])


def pow(x: Array, y: Array, out: Array, *, scale: float, shift: float) -> None:
    if y.shape != x.shape:
        y = np.broadcast_to(y.reshape(()), x.shape)
    for slab in slabs(x.shape):
        base, exponent = widen(x[slab]) * scale + shift, widen(y[slab])
        # NumPy takes a square root for a lone 0.5, which is NaN at -inf; C99 gives inf.
        if (lowest := base == -np.inf).any():
            base = np.where(lowest & (exponent == 0.5), -base, base)
        _apply(np.power, base, exponent, out=out[slab])
