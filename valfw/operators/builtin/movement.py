"""Operators that only copy."""

from typing import Any

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.names import NUMBERS


@operator(
    "channel_shuffle",
    shapes={"x": "... C H W", "out": "... C H W"},
    sizes={"C": 6, "H": 5, "W": 7},
    dtypes={"x": NUMBERS, "out": "x"},
    values={"x": numbers(span=1), "groups": [2, 3]},
    layouts=["x", "out"],
    rules={
        "rank": "x.ndim in [3, 4]",
        "too_few_groups": "groups >= 2",
        "too_many_groups": "groups < C",
        "divisible": "C % groups == 0",
    },
    exact=True,
    signed_zero=True,
)
def channel_shuffle(x: Any, *, groups: int) -> Any:
    """With K = C/groups, output channel k*groups + g is input channel g*K + k."""
    size = x.shape[-3] // groups
    return x[..., [g * size + k for k in range(size) for g in range(groups)], :, :]


def _transposed(x: TensorInfo, *, perm: tuple[int, ...]) -> TensorInfo:
    return TensorInfo([x.shape[axis] for axis in perm], x.dtype)


@operator(
    "transpose",
    shapes={"x": "..."},
    dtypes={"x": NUMBERS},
    values={
        "x": numbers(span=1),
        "perm": [(1, 0), (2, 0, 1), (1, 0, 2), (0, 2, 3, 1), (3, 0, 4, 2, 1), (0,), ()],
    },
    rules={
        "perm": [
            "len(perm) == x.ndim",
            "all(-x.ndim <= axis < x.ndim for axis in perm)",
            "distinct([axis % x.ndim for axis in perm])",
        ]
    },
    infer=_transposed,
    exact=True,
    signed_zero=True,
)
def transpose(x: Any, *, perm: tuple[int, ...]) -> Any:
    """Axis i of the output is axis perm[i] of x."""
    return np.transpose(x, perm)
