"""Reads an operator's inputs and typed attributes from the parameters of its reference."""

import dis
import inspect
import itertools
import types
import typing
from collections.abc import Callable, Collection, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from valfw.model.signature import Attribute
from valfw.names import dtype_name
from valfw.tensors.dtypes import BY_NAME

_SCALARS = (bool, int, float, str, type(None))
_CONTAINERS = (tuple, list, Sequence, typing.Union, types.UnionType)


class Parameter(NamedTuple):
    """An attribute on both sides: as rows have it, and as the reference and kernels get it."""

    attribute: Attribute
    # Values that rows know only by a name: an Enum's members, or a default that is an object.
    objects: dict[str, Any] = {}  # noqa: RUF012  (never changed)

    def argument(self, value: Any) -> Any:
        if isinstance(value, str) and value in self.objects:
            return self.objects[value]
        if self.attribute.type == "dtype" and value is not None:
            return BY_NAME[value]
        return _frozen(value)


class Parameters(NamedTuple):
    inputs: tuple[str, ...]
    attributes: dict[str, Parameter]
    # Inputs whose default is None.
    optional: tuple[str, ...] = ()
    returns: bool = True


def read_parameters(reference: Callable[..., Any], tensors: Collection[str]) -> Parameters:
    """Inputs are the positional parameters that have no default, or that `tensors` names."""
    inputs, attributes, optional = [], {}, []
    for name, parameter in inspect.signature(reference, eval_str=True).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise ValueError(f"name each input and attribute, in place of {parameter}")
        positional = parameter.kind is not parameter.KEYWORD_ONLY
        if name not in tensors and not (positional and parameter.default is parameter.empty):
            attributes[name] = read_attribute(parameter.annotation, parameter.default)
        elif attributes or not positional:
            raise ValueError(f"the input {name!r} must be positional, and before every attribute")
        else:
            inputs.append(name)
            if parameter.default is None:
                optional.append(name)
    return Parameters(tuple(inputs), attributes, tuple(optional), _returns_value(reference))


def read_attribute(kind: Any, default: Any) -> Parameter:
    """Either may be `inspect.Parameter.empty`."""
    required = default is inspect.Parameter.empty
    default = None if required else default
    if _is_dtype(typing.get_origin(kind) or kind) or _is_dtype(type(default)):
        name = None if default is None else dtype_name(as_row_value(default))
        return Parameter(Attribute("dtype", name, required))
    enum = type(default) if isinstance(default, Enum) else kind
    if isinstance(enum, type) and issubclass(enum, Enum):
        members = dict(enum.__members__)
        attribute = Attribute(Any, getattr(default, "name", None), required, tuple(members))
        return Parameter(attribute, members)
    if kind is inspect.Parameter.empty:
        # Not int: `alpha=1` should not refuse 0.5.
        kind = type(default) if type(default) in (bool, float, str) else Any
    elif default is None and not required:
        kind = kind | None
    kind, value = kind if _is_builtin(kind) else Any, as_row_value(default)
    if not _is_plain(value):
        return Parameter(Attribute(kind, "default"), {"default": default})
    return Parameter(Attribute(kind, value, required))


def as_row_value(value: Any) -> Any:
    """Lists for tuples, and names for dtypes and the members of an Enum."""
    if type(value) in (list, tuple):
        return [as_row_value(item) for item in value]
    if isinstance(value, type) and issubclass(value, np.generic):
        return dtype_name(np.dtype(value))
    if _is_dtype(type(value)):
        return dtype_name(value)
    return value.name if isinstance(value, Enum) else value


def _is_dtype(kind: Any) -> bool:
    """NumPy's or torch's, which is known by its name so that it need not be imported."""
    return isinstance(kind, type) and (
        issubclass(kind, np.dtype) or repr(kind) == "<class 'torch.dtype'>"
    )


def _is_plain(value: Any) -> bool:
    """The parent process reads these without the operator's module."""
    return all(map(_is_plain, value)) if type(value) is list else type(value) in _SCALARS


def _is_builtin(kind: Any) -> bool:
    origin = typing.get_origin(kind) or kind
    if origin is typing.Literal:
        return _is_plain(list(typing.get_args(kind)))
    if origin in _SCALARS or origin is Ellipsis:
        return True
    return origin in _CONTAINERS and all(map(_is_builtin, typing.get_args(kind)))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _returns_value(function: Callable[..., Any]) -> bool:
    """Kernels are registered against the outputs before the reference has ever been called."""
    steps = list(dis.get_instructions(inspect.unwrap(function)))
    for before, step in itertools.pairwise(steps):
        if step.opname == "RETURN_CONST" and step.argval is not None:
            return True
        gives_none = before.opname == "LOAD_CONST" and before.argval is None
        if step.opname == "RETURN_VALUE" and not gives_none:
            return True
    return False
