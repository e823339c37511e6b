"""Existing code, which knows nothing of valfw."""

import numpy as np


def softmax(x, axis=-1):
    # The bug: one maximum for the whole tensor, so a row far below it underflows to 0 / 0.
    powers = np.exp(x - x.max(initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def fixed_softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)
