"""Tells random data from constants, ties and counting, which round alike everywhere."""

from collections.abc import Sequence

import numpy as np

from valfw.tensors.dtypes import Array, is_float

_SAMPLE = 128
# What masks and fresh weights hold. Such a tensor rounds nothing by itself.
_NEUTRAL = (0, 1, -1, np.inf, -np.inf)
_MASKING = -1e4


def look_random(arrays: Sequence[Array]) -> bool:
    """Whether all the large float tensors do. Weights and biases may hold anything."""
    samples = [(array.size, _sample(array)) for array in arrays if is_float(array.dtype)]
    samples = [(size, sample) for size, sample in samples if not _is_neutral(sample)]
    largest = max((size for size, _ in samples), default=0)
    return bool(samples) and all(_is_random(s) for size, s in samples if 4 * size >= largest)


def _sample(array: Array) -> Array:
    """Some neighbours from the middle, and some elements from all over."""
    if array.size <= _SAMPLE:
        return array.reshape(-1).astype(np.float64)
    neighbours = array.size // 2 + np.arange(_SAMPLE // 2)
    others = np.arange(_SAMPLE // 2) * (array.size // (_SAMPLE // 2) - 1 | 1)
    return np.asarray(array.flat[np.append(neighbours, others)], np.float64)


def _is_neutral(sample: Array) -> bool:
    distinct = set(sample.tolist())
    return len(distinct) <= 3 and all(value in _NEUTRAL or value <= _MASKING for value in distinct)


def _is_random(sample: Array) -> bool:
    """Zeros are left aside, since ReLU and padding make many."""
    values = sample[sample != 0]
    if not np.isfinite(values).all() or 3 * len(set(values.tolist())) < values.size:
        return False
    # A ramp, as from arange or linspace, never turns.
    steps = np.diff(values[: _SAMPLE // 2])
    turns = np.count_nonzero(steps[1:] * steps[:-1] < 0)
    return bool(values.size < 16 or 4 * turns > steps.size)
