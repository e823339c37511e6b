"""Every operator that sums, in each order of summation."""

from functools import partial

import numpy as np

import valfw
from benchmarks.kernels import plain
from benchmarks.kernels.correct.gufunc import gufunc
from benchmarks.kernels.correct.offer import offer
from benchmarks.kernels.plain import wide

dot_product = partial(gufunc, ["f4[:], f4[:], f4[:]", "f8[:], f8[:], f8[:]"], "(k),(k)->()")


@dot_product()
def in_sequence(a, b, out):
    out[0] = 0
    for i in range(len(a)):
        out[0] += a[i] * b[i]


@dot_product(fastmath={"contract"})
def with_fma(a, b, out):
    out[0] = 0
    for i in range(len(a) - 1, -1, -1):
        out[0] += a[i] * b[i]


@dot_product()
def in_pairs(a, b, out):
    terms, n = a * b, len(a)
    while n > 1:
        half = (n + 1) // 2
        for i in range(n - half):
            terms[i] += terms[i + half]
        n = half
    out[0] = terms[0] if n else 0


@dot_product()
def in_blocks(a, b, out):
    """Eight lanes, emptied into the total after each 256 terms."""
    out[0] = 0
    lanes = np.zeros(8, a.dtype)
    for start in range(0, len(a), 256):
        lanes[:] = 0
        for i in range(start, min(start + 256, len(a))):
            lanes[i % 8] += a[i] * b[i]
        for lane in lanes:
            out[0] += lane


def summing(name, dot, **options) -> valfw.Backend:
    backend = valfw.Backend(name)

    def total(x):
        return dot(x, np.ones(x.shape[-1], x.dtype))[..., None]

    @offer(backend, "matmul", **options)
    def matmul(a, b):
        return dot(wide(a)[..., :, None, :], wide(b.swapaxes(-1, -2))[..., None, :, :])

    offer(backend, "conv2d", **options)(partial(plain.conv2d, product=matmul))

    @offer(backend, "reduce_sum", **options)
    def reduce_sum(x, *, axes, keepdims):
        result = total(plain.terms(wide(x), axes))[..., 0]
        return np.expand_dims(result, axes) if keepdims else result

    @offer(backend, "softmax", **options)
    def softmax(x, *, axis):
        x = np.moveaxis(wide(x), axis, -1)
        e = np.exp(x - plain.peak(x))
        return np.moveaxis(e / total(e), -1, axis)

    @offer(backend, "layer_norm", **options)
    def layer_norm(x, weight, bias, *, epsilon):
        n = x.shape[-1]
        d = wide(x) - total(wide(x)) / n
        return d / np.sqrt(dot(d, d)[..., None] / n + epsilon) * wide(weight) + wide(bias)

    @offer(backend, "l2_normalize", **options)
    def l2_normalize(x, *, axes, epsilon):
        terms = plain.terms(wide(x), axes)
        return wide(x) / np.sqrt(np.maximum(np.expand_dims(dot(terms, terms), axes), epsilon))

    return backend


sequential = summing("sequential", in_sequence)
fused = summing("fused", with_fma)
pairwise = summing("pairwise", in_pairs)
blocked = summing("blocked", in_blocks)
