"""Other sizes for a problem's inputs, which one and the same model must take."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch

from valfw.problems.conditions import Conditions
from valfw.problems.source import Sizes, independent_names


def other_sizes(conditions: Conditions) -> Iterator[Sizes]:
    """Larger ones and smaller ones, for as many names as the reference allows.

    A name that `get_init_inputs` reads stays, since a model may well build that size in.
    """
    module, own = conditions.module(), _description(conditions)
    names = [name for name in independent_names(conditions.problem) if name in vars(module)]
    for resize in (_larger, _smaller):
        changes: dict[str, Any] = {}
        latest = own
        for name in names:
            value = _resized(vars(module)[name], resize)
            if value is None:
                continue
            sizes = {**conditions.sizes, **changes, name: value}
            other = _description(replace(conditions, sizes=sizes))
            if own and other and other != latest and other[0] == own[0]:
                changes[name], latest = value, other
        if changes:
            yield changes


def _larger(size: int) -> int:
    return size + 3


def _smaller(size: int) -> int:
    return size // 2 | 1


def _resized(value: Any, resize: Callable[[int], int]) -> Any:
    if type(value) is int and value > 0:
        return resize(value)
    if type(value) in (tuple, list) and all(type(n) is int and n > 0 for n in value):
        return type(value)(map(resize, value))
    return None


def _description(conditions: Conditions) -> tuple[str, list[Any]] | None:
    """The model's arguments and the inputs' shapes, or None if the reference refuses them."""
    try:
        module = conditions.module()
        arguments = conditions.init_inputs(module)
        inputs = conditions.moved(module.get_inputs())
        shapes = [tensor.shape for tensor in inputs if torch.is_tensor(tensor)]
        with torch.no_grad():
            conditions.build(module.Model, arguments)(*inputs)
    except Exception:
        return None
    return repr(arguments), shapes
