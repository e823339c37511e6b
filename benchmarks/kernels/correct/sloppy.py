"""Kernels whose maths functions are as wrong as the contract allows."""

import ml_dtypes
import numpy as np

import valfw
from benchmarks.kernels import plain
from benchmarks.kernels.correct.offer import offer
from benchmarks.kernels.plain import BF16, mean, peak, wide

# In ULP: for float32, for float64, and for a 16-bit result.
ALLOWED = {
    np.exp: (3, 3, 2),
    np.log: (4, 3, 2),
    np.tanh: (6, 5, 2),
    np.sqrt: (3, 0.5, 2),
    np.divide: (2.5, 0.5, 0.5),
    plain.power: (16, 16, 4),
}


def rounded(x, dtype):
    return plain.cast(x.astype(float), to=dtype) if dtype == BF16 else x.astype(dtype)


def sloppy(name, direction) -> valfw.Backend:
    backend = valfw.Backend(name)

    def miss(exact, dtype, ulps):
        form = ml_dtypes.finfo(dtype)
        # At a power of two, the ULP is the smaller one from below.
        binade = np.frexp(exact * (1 - float(form.eps)))[1] - 1
        ulp = np.ldexp(np.longdouble(float(form.eps)), np.maximum(binade, form.minexp))
        # The rounding takes the last half ULP, unless it crosses into coarser steps.
        size = np.abs(exact) + direction(exact) * (ulps - 0.5) * ulp
        moved = rounded(np.copysign(np.maximum(size, 0), exact), dtype)
        allowed = np.abs(moved.astype(float) - exact) <= ulps * ulp
        # Libraries get the exact cases right, such as exp(0) and pow(x, 0).
        return np.where(allowed & ~np.isin(np.abs(exact), (0, 1)), moved, rounded(exact, dtype))

    def call(function, *operands, dtype=None):
        dtype = dtype or operands[-1].dtype
        exact = function(*(np.asarray(t, float).astype(np.longdouble) for t in operands))
        return miss(exact, dtype, ALLOWED[function][{4: 0, 8: 1, 2: 2}[dtype.itemsize]])

    for function in (np.exp, np.log, np.sqrt):
        offer(backend, function.__name__)(lambda x, function=function: call(function, x))

    @offer(backend, "tanh")
    def tanh(x):
        return np.clip(call(np.tanh, x), -1, 1)  # the contract has a range too

    @offer(backend, "pow")
    def pow(x, y, *, scale, shift):
        return call(plain.power, *plain.pow_operands(x, y, scale, shift), dtype=x.dtype)

    @offer(backend, "sigmoid")
    def sigmoid(x):
        return call(np.divide, 1, 1 + call(np.exp, -wide(x)))

    @offer(backend, "gelu")
    def gelu(x):
        x = wide(x)
        exact = plain.erf((x * 0.5**0.5).astype(float)).astype(np.longdouble)
        # SciPy's own error counts against the 16 ULP of float64.
        erf = miss(exact, x.dtype, 16 if x.itemsize == 4 else 12)
        return x / 2 * (1 + np.clip(erf, -1, 1))

    @offer(backend, "softmax")
    def softmax(x, *, axis):
        e = call(np.exp, wide(x) - peak(wide(x), axis))
        return call(np.divide, e, e.sum(axis, keepdims=True))

    @offer(backend, "layer_norm")
    def layer_norm(x, weight, bias, *, epsilon):
        d = plain.centred(x)
        return call(np.divide, d, call(np.sqrt, mean(d * d) + epsilon)) * wide(weight) + wide(bias)

    @offer(backend, "l2_normalize")
    def l2_normalize(x, *, axes, epsilon):
        total = np.maximum((wide(x) ** 2).sum(axes, keepdims=True), epsilon)
        return call(np.divide, wide(x), call(np.sqrt, total))

    return backend


high = sloppy("high", lambda exact: 1)
low = sloppy("low", lambda exact: -1)
scattered = sloppy("scattered", lambda exact: np.sign(np.frexp(exact)[0] * 4096 % 1 - 0.5))
