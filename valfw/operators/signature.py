"""Reads an operator's tensors and typed attributes from its reference."""

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from valfw.model.catalog import Attribute
from valfw.names import dtype_name

_SCALARS = (bool, int, float, str, type(None), Ellipsis)
_CONTAINERS = (tuple, list, Sequence, typing.Union, types.UnionType)


def read_parameters(reference: Callable[..., Any]) -> tuple[tuple[str, ...], dict[str, Attribute]]:
    """Inputs are the positional parameters without a default. The others are attributes."""
    inputs, attributes = [], {}
    for name, parameter in inspect.signature(reference, eval_str=True).parameters.items():
        required = parameter.default is parameter.empty
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise ValueError(f"name each input and attribute, in place of {parameter}")
        if required and parameter.kind is not parameter.KEYWORD_ONLY:
            inputs.append(name)
        else:
            attributes[name] = _attribute(parameter, required)
    return tuple(inputs), attributes


def _attribute(parameter: inspect.Parameter, required: bool) -> Attribute:
    kind, default = parameter.annotation, None if required else parameter.default
    if (typing.get_origin(kind) or kind) is np.dtype or isinstance(default, np.dtype):
        named = default is not None and dtype_name(
            default if isinstance(default, str) else np.dtype(default)
        )
        return Attribute("dtype", named or None, required)
    if kind is parameter.empty:
        # Not int: `alpha=1` should not refuse 0.5.
        kind = type(default) if type(default) in (bool, float, str) else Any
    elif default is None and not required:
        kind = kind | None
    return Attribute(kind if _is_builtin(kind) else Any, default, required)


def _is_builtin(kind: Any) -> bool:
    """Collection reads these types in a process that has not imported the operator's module."""
    origin = typing.get_origin(kind) or kind
    if origin is typing.Literal or origin in _SCALARS:
        return True
    return origin in _CONTAINERS and all(map(_is_builtin, typing.get_args(kind)))
