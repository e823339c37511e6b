"""Operators that only copy."""

from typing import Any

import numpy as np

from valfw.names import DTYPES
from valfw.operators.contract import Rule
from valfw.operators.define import contract, distinct_axes
from valfw.tensors.domain import Domain
from valfw.tensors.info import TensorInfo

_COPY: dict[str, Any] = {
    "dtypes": DTYPES,
    "exact": True,
    "symmetric": True,
    "signed_zero": True,
    "domain": lambda *_: Domain(span=1),
}


@contract(
    Rule("rank", "x is (N,C,H,W) or (C,H,W)", lambda d: d.x.ndim in (3, 4)),
    Rule("too_few_groups", "groups is 2 or more", lambda d: d.groups >= 2),
    Rule("too_many_groups", "groups is less than C", lambda d: d.groups < d.x.shape[-3]),
    Rule("divisible", "groups divides C", lambda d: d.x.shape[-3] % d.groups == 0),
    layouts=True,
    **_COPY,
)
def channel_shuffle(x: Any, *, groups: int) -> Any:
    """With K = C/groups, output channel k*groups + g is input channel g*K + k."""
    size = x.shape[-3] // groups
    return x[..., [g * size + k for k in range(size) for g in range(groups)], :, :]


@contract(
    Rule(
        "perm",
        "perm names each axis of x once",
        lambda d: len(d.perm) == d.x.ndim and distinct_axes(d.perm, d.x.ndim),
    ),
    output=lambda d: TensorInfo([d.x.shape[axis] for axis in d.perm], d.x.dtype),
    **_COPY,
)
def transpose(x: Any, *, perm: tuple[int, ...]) -> Any:
    """Axis i of the output is axis perm[i] of x."""
    return np.transpose(x, perm)
