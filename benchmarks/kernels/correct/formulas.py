"""The rearrangements that fast kernels use: one pass over the data, and no division in a loop."""

from functools import partial

import numpy as np

import valfw
from benchmarks.kernels import plain
from benchmarks.kernels.correct.gufunc import gufunc
from benchmarks.kernels.correct.offer import offer
from benchmarks.kernels.plain import mean, peak, wide

streaming = valfw.Backend("streaming")
folded = valfw.Backend("folded")
IMAGES = ["u8", "u16", "i16", "u32", "i32", "f16", "f32"]
TWO_RESULTS = ["f4[:], f4[:], f4[:]", "f8[:], f8[:], f8[:]"], "(k)->(),()"


def rsqrt(x):
    return 1 / np.sqrt(x)


@gufunc(*TWO_RESULTS)
def running_softmax(x, top, total):
    top[0], total[0] = -np.inf, 0
    for value in x:
        if value > top[0]:
            total[0] *= np.exp(top[0] - value)
            top[0] = value
        if value != -np.inf:
            total[0] += np.exp(value - top[0])


@gufunc(*TWO_RESULTS)
def welford(x, centre, squares):
    centre[0] = squares[0] = 0
    for i, value in enumerate(x):
        step = value - centre[0]
        centre[0] += step / x.dtype.type(i + 1)
        squares[0] += step * (value - centre[0])


@offer(streaming, "softmax")
def online_softmax(x, *, axis):
    x = np.moveaxis(wide(x), axis, -1)
    top, total = running_softmax(x)
    return np.moveaxis(np.exp(x - top[..., None]) / total[..., None], -1, axis)


@offer(streaming, "layer_norm")
def welford_layer_norm(x, weight, bias, *, epsilon):
    centre, squares = (t[..., None] for t in welford(wide(x)))
    return (wide(x) - centre) * rsqrt(squares / x.shape[-1] + epsilon) * wide(weight) + wide(bias)


@offer(streaming, "sigmoid")
def two_sided_sigmoid(x):
    e = np.exp(-np.abs(wide(x)))
    return np.where(x < 0, e, 1) / (1 + e)


@offer(streaming, "tanh")
def expm1_tanh(x):
    e = np.expm1(-2 * np.abs(wide(x)))
    return np.copysign(e / (e + 2), wide(x))


offer(streaming, "crop_resize", dtypes=IMAGES)(plain.crop_resize)


@offer(folded, "softmax")
def exp2_softmax(x, *, axis):
    x = wide(x)
    e = np.exp2((x - peak(x, axis)) * float(np.log2(np.e)))
    return e * (1 / e.sum(axis, keepdims=True))


@offer(folded, "layer_norm")
def scale_and_shift_layer_norm(x, weight, bias, *, epsilon):
    x = wide(x)
    scale = rsqrt(mean(plain.centred(x) ** 2) + epsilon)
    return (x * scale - mean(x) * scale) * wide(weight) + wide(bias)


@offer(folded, "l2_normalize")
def rsqrt_l2_normalize(x, *, axes, epsilon):
    x = wide(x)
    return x * rsqrt(np.maximum((x * x).sum(axes, keepdims=True), epsilon))


@offer(folded, "gelu")
def factored_gelu(x):
    return wide(x) * (0.5 + 0.5 * plain.erf(wide(x) / 2**0.5))


@offer(folded, "pow", dtypes=["f16", "bf16", "f32"])
def fused_base_pow(x, y, *, scale, shift):
    base = x.astype(float) * float(plain.F32(scale)) + float(plain.F32(shift))
    return plain.pow(np.asarray(base, plain.F32), y)


def lerps(a, b, c, d, dy, dx):
    top, bottom = a + (b - a) * dx, c + (d - c) * dx
    result = top + (bottom - top) * dy
    # A difference of infinities is NaN, where the weighted sum is not.
    return np.where(np.isfinite(result), result, plain.four_weights(a, b, c, d, dy, dx))


offer(folded, "crop_resize", dtypes=IMAGES)(partial(plain.crop_resize, blend=lerps))
