"""The values that a generated suite gives to an attribute."""

import typing
from typing import Any

import msgspec

from valfw.model.signature import Attribute
from valfw.names import AXIS_ATTRIBUTES, FLOATS

_AXIS = [-1, 0, 1, -2, 2, -3]
_AXES = [[-1], [0], [-2], [0, 1], [0, 2], [1, 2], [-1, -3], [0, 1, 2]]


def choices(name: str, attribute: Attribute) -> list[Any]:
    """The operator's own, or else guesses. Those that break a rule are dropped later."""
    if attribute.choices:
        found = list(attribute.choices)
    else:
        found = [value for value in _guesses(name, attribute) if _fits(value, attribute.type)]
    # `if limit:` takes 0 for absent.
    if _fits(None, attribute.type) and _fits(1, attribute.type) and attribute.type is not Any:
        found += [0] if 0 not in found else []
    return [value for value in found if attribute.required or value != attribute.default]


def _guesses(name: str, attribute: Attribute) -> list[Any]:
    kind, value = attribute.type, attribute.default
    if kind == "dtype":
        return sorted(FLOATS, key=lambda dtype: dtype != "f32")
    if literals := _literals(kind):
        return literals
    if kind in (bool, bool | None):
        return [False, True]
    if name in AXIS_ATTRIBUTES:
        several = name == "axes" or isinstance(value, list) or not _fits(0, kind)
        return _AXES if several else _AXIS
    if isinstance(value, int):
        return [2 * value if value else 1, value + 1]
    if isinstance(value, float):
        # Far enough from a small default, such as an epsilon, to change every result.
        return [0.5 if value != 0.5 and abs(value) < 2 else value / 4]
    if isinstance(value, list) and all(isinstance(n, int | float) for n in value):
        return [[n + 1 + i for i, n in enumerate(value)], value[::-1]]
    if value is not None:
        return []
    if _fits(0.5, kind) and kind is not Any:
        return [0.5, 1.5]
    return [2, 3, 1] if _fits(2, kind) else [[2, 3], [5, 2], [2], [2, 3, 4]]


def _literals(kind: Any) -> list[Any]:
    if typing.get_origin(kind) is typing.Literal:
        return list(typing.get_args(kind))
    if typing.get_origin(kind) is typing.Union:
        return [value for part in typing.get_args(kind) for value in _literals(part)]
    return []


def _fits(value: Any, kind: Any) -> bool:
    try:
        msgspec.convert(value, Any if kind == "dtype" else kind)
    except msgspec.ValidationError:
        return False
    return True
