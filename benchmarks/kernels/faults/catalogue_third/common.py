"""Arithmetic that several families share."""

import math

import numpy as np

F32 = np.float32


def wide(x):
    """A dense float32 copy."""
    return x.astype(F32, order="C")


def as_rows(x):
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def merged(x, axes):
    """x with `axes` as one dense last axis."""
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    kept = x.ndim - len(axes)
    return moved.copy().reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))


def nchw(x, layout):
    return x.transpose(0, 3, 1, 2) if layout == "NHWC" else x


def silu(x):
    return x / (1 + np.exp(-x))


def gelu_tanh(x):
    return x / (1 + np.exp(F32(-1.5957691216) * (x + F32(0.044715) * x * x * x)))
