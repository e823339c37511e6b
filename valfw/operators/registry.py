"""Every operator that this process knows, by name."""

import pkgutil
from functools import cache
from importlib import import_module

from valfw.errors import suggest
from valfw.operators import builtin
from valfw.operators.contract import Operator

_registered: dict[str, Operator] = {}


def register(operator: Operator) -> None:
    """Raises ValueError if another function has the name. A file that is loaded again may."""
    earlier = _registered.get(operator.name)
    if earlier and _origin(earlier) != _origin(operator):
        raise ValueError(f"the name is taken by {_origin(earlier)[0]}; choose another")
    _registered[operator.name] = operator


def all_operators() -> dict[str, Operator]:
    _load_builtins()
    return _registered


def find_operator(name: str) -> Operator:
    """Raises ValueError."""
    operators = all_operators()
    if name not in operators:
        hint = suggest(name, operators)
        raise ValueError(f"unknown operator {name!r}{hint} (define your own before its kernels)")
    return operators[name]


def _origin(operator: Operator) -> tuple[str, str]:
    return operator.reference.__code__.co_filename, operator.reference.__qualname__


@cache
def _load_builtins() -> None:
    for module in pkgutil.iter_modules(builtin.__path__):
        family = import_module(f"{builtin.__name__}.{module.name}")
        for value in vars(family).values():
            if isinstance(value, Operator):
                register(value)
