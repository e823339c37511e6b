"""The operator: two outputs, a typed attribute, and a check because ties have many answers."""

import numpy as np

import valfw


def any_order_of_ties(x, values, indices, *, k):
    largest = np.flip(np.sort(x), -1)[..., :k]
    assert np.array_equal(values, largest, equal_nan=True), "values are not the largest, in order"
    assert (indices >= 0).all(), "an index is negative"
    pointed_at = np.take_along_axis(x, indices, -1)
    assert np.array_equal(pointed_at, values, equal_nan=True), "an index points at another value"
    assert (np.diff(np.sort(indices)) != 0).all(), "an index is repeated"


@valfw.operator("topk", outputs=("values", "indices"), check=any_order_of_ties)
def topk(x, *, k: int):
    """The k largest along the last axis, largest first, and where they are. NaN is the largest."""
    if x.ndim == 0 or not 1 <= k <= x.shape[-1]:
        raise ValueError("k is from 1 to the length of the last axis")
    indices = np.flip(np.argsort(x), -1)[..., :k]
    return np.take_along_axis(x, indices, -1), indices
