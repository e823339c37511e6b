"""Dot products that compensate, or that truncate as some hardware does."""

import math

import numpy as np
from numba import njit

from benchmarks.kernels.correct.sums import dot_product


@njit(cache=True)
def chopped(value, bits):
    """Rounded towards zero, to so many significant bits."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(math.trunc(math.ldexp(fraction, bits)), exponent - bits)


@dot_product()
def compensated(a, b, out):
    """Kahan's sum."""
    out[0] = lost = a[0] * 0
    for i in range(len(a)):
        term = a[i] * b[i] - lost
        total = out[0] + term
        lost, out[0] = (total - out[0]) - term, total


@dot_product()
def truncating(a, b, out):
    """Every fused step rounds towards zero."""
    total = 0.0
    for i in range(len(a)):
        total = chopped(total + np.float64(a[i]) * b[i], 24)
    out[0] = total


@dot_product()
def matrix_unit(a, b, out):
    """As tensor cores add: 8 exact products and the total are cut to the bits of the largest."""
    total = 0.0
    for start in range(0, len(a), 8):
        products = a[start : start + 8].astype(np.float64) * b[start : start + 8]
        step = math.ldexp(1.0, math.frexp(max(abs(total), np.abs(products).max()))[1] - 25)
        total = chopped((np.trunc(products / step).sum() + math.trunc(total / step)) * step, 24)
    out[0] = total
