"""How built-in operators are written, and the rules that several of them share."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from valfw.model.catalog import Signature
from valfw.names import FLOATS
from valfw.operators.contract import Described, Operator, Rule
from valfw.operators.signature import read_parameters
from valfw.tensors.dtypes import name_of
from valfw.tensors.info import Shape, TensorInfo

AXIS = Rule("axis", "axis is within x's rank", lambda d: -d.x.ndim <= d.axis < d.x.ndim)
AXES = Rule(
    "axes",
    "axes is not empty, is within x's rank and names no axis twice",
    lambda d: d.axes and distinct_axes(d.axes, d.x.ndim),
)


def contract(
    *rules: Rule,
    output: Callable[[Described], TensorInfo] = lambda d: d.x,
    dtypes: tuple[str, ...] = FLOATS,
    layouts: bool = False,
    controls: dict[str, str] | None = None,
    derived: tuple[str, ...] = (),
    **traits: Any,
) -> Callable[[Callable[..., Any]], Operator]:
    """Turn a reference into an operator. `traits` are fields of `Operator`.

    `controls` are inputs that steer the operator, with their dtypes: fills leave them alone.
    """
    fixed = controls or {}

    def define(reference: Callable[..., Any]) -> Operator:
        inputs, attributes = read_parameters(reference)
        all_rules = (*_dtype_rules(inputs, dtypes, fixed), *rules)
        signature = Signature(
            name=reference.__name__,
            inputs=inputs,
            outputs=("out",),
            attributes=attributes,
            dtypes=dtypes,
            has_layouts=layouts,
            fixed_dtypes=fixed,
            derived_shapes=derived,
            own_fills=tuple(fixed),
            rules={rule.name: rule.text for rule in all_rules},
            doc=inspect.getdoc(reference) or "",
        )
        return Operator(signature, reference, all_rules, output, **traits)

    return define


def _dtype_rules(
    inputs: tuple[str, ...], dtypes: tuple[str, ...], fixed: dict[str, str]
) -> Iterable[Rule]:
    first, *others = (name for name in inputs if name not in fixed)
    yield Rule(
        "dtype",
        f"{first} is one of {', '.join(dtypes)}",
        lambda d: name_of(getattr(d, first).dtype) in dtypes,
    )
    if others:
        yield Rule(
            "same_dtype",
            f"{', '.join(others)} and {first} have one dtype",
            lambda d: all(getattr(d, name).dtype == getattr(d, first).dtype for name in others),
        )


def distinct_axes(axes: tuple[int, ...], rank: int) -> bool:
    return all(-rank <= a < rank for a in axes) and len({a % rank for a in axes}) == len(axes)


def broadcast(a: Shape, b: Shape) -> Shape | None:
    try:
        return np.broadcast_shapes(a, b)
    except ValueError:
        return None
