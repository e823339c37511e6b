"""Operators that only copy."""

from typing import Any, Literal

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.names import NUMBERS
from valfw.operators.builtin.rules import held_by_x, with_length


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
    """With K = C/groups, output channel k*groups + g is input channel g*K + k.

    So six channels in three groups take 0, 2, 4, 1, 3, 5. One group and C groups are refused only
    as wasteful: a backend that accepts them lists that as a known failure.
    """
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


def _joined(a: TensorInfo, b: TensorInfo, c: TensorInfo | None, *, axis: int) -> TensorInfo:
    return with_length(a, axis, sum(part.shape[axis] for part in (a, b, c) if part is not None))


def _fits_beside_a(name: str) -> list[str]:
    others = "for i in range(a.ndim) if i != axis % a.ndim"
    return [f"{name}.ndim == a.ndim and all({name}.shape[i] == a.shape[i] {others})"]


@operator(
    "concat",
    dtypes={"a": NUMBERS, "b": "a", "c": "a"},
    values=dict.fromkeys(["a", "b", "c"], numbers(span=1)),
    optional=["c"],
    rules={
        "axis": "-a.ndim <= axis < a.ndim",
        "other_axes": [*_fits_beside_a("b"), *_fits_beside_a("c")],
    },
    infer=_joined,
    exact=True,
    signed_zero=True,
)
def concat(a: Any, b: Any, c: Any, *, axis: int = -1) -> Any:
    """a, b and, if it is there, c, end to end along `axis`. Their other axes are equal."""
    return np.concatenate([a, b] if c is None else [a, b, c], axis=axis)


Padding = tuple[tuple[int, int], ...]

_PADDED_AXES = "for i in range(-min(len(padding), x.ndim), 0)"


def _all_axes(rank: int, padding: Padding) -> Padding:
    return ((0, 0),) * (rank - len(padding)) + padding


def _padded(x: TensorInfo, *, padding: Padding, **_: Any) -> TensorInfo:
    sides = zip(x.shape, _all_axes(x.ndim, padding), strict=True)
    return TensorInfo([before + n + after for n, (before, after) in sides], x.dtype)


@operator(
    "pad",
    shapes={"x": "..."},
    dtypes={"x": NUMBERS},
    values={
        "x": numbers(span=1),
        "padding": [((1, 0), (2, 3)), ((0, 1),), ((2, 1), (0, 0)), ((1, 2), (0, 1), (1, 1))],
        "value": [7.0],
    },
    rules={
        "padding": ["1 <= len(padding) <= x.ndim", "all(min(ends) >= 0 for ends in padding)"],
        "too_wide": [
            f"mode == 'constant' or all(x.shape[i] > 0 {_PADDED_AXES})",
            f"mode != 'reflect' or all(max(padding[i]) < x.shape[i] {_PADDED_AXES})",
            f"mode in ['constant', 'edge'] or all(max(padding[i]) <= x.shape[i] {_PADDED_AXES})",
        ],
        "value": held_by_x("value"),
    },
    infer=_padded,
    exact=True,
    signed_zero=True,
)
def pad(
    x: Any,
    *,
    padding: Padding,
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    value: float = 0.0,
) -> Any:
    """Adds (before, after) elements to each of the last len(padding) axes, in NumPy's modes.

    Only `constant` reads `value`. `reflect` leaves out the edge, and `symmetric` repeats it.
    """
    if mode == "constant":
        return np.pad(x, _all_axes(x.ndim, padding), constant_values=x.dtype.type(value))
    return np.pad(x, _all_axes(x.ndim, padding), mode)


Slices = tuple[tuple[int, int, int], ...]

# Past the end of any axis, in either direction.
_END = 2**31 - 1


def _sliced(x: TensorInfo, *, slices: Slices) -> TensorInfo:
    whole = x.ndim - len(slices)
    cut = zip(x.shape[whole:], slices, strict=True)
    lengths = [len(range(n)[start:stop:step]) for n, (start, stop, step) in cut]
    return TensorInfo([*x.shape[:whole], *lengths], x.dtype)


@operator(
    "slice",
    shapes={"x": "..."},
    dtypes={"x": NUMBERS},
    values={
        "x": numbers(span=1),
        "slices": [
            ((1, _END, 1),),
            ((0, -1, 1), (1, _END, 2)),
            ((-1, -_END, -1),),
            ((-2, 0, -2), (-5, 40, 3)),
            ((1, 3, 1), (0, _END, 2), (0, _END, 1)),
        ],
    },
    rules={
        "slices": "1 <= len(slices) <= x.ndim",
        "step": "all(bounds[2] != 0 for bounds in slices)",
    },
    infer=_sliced,
    exact=True,
    signed_zero=True,
)
def strided_slice(x: Any, *, slices: Slices) -> Any:
    """Takes (start, stop, step) of each of the last len(slices) axes, as Python does.

    A negative place counts from the end, and one past either end is clamped.
    """
    return x[(..., *(slice(*bounds) for bounds in slices))]
