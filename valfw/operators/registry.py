"""Every operator that this process knows. A project's hides a built-in one of the same name."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from valfw import redefinition
from valfw.errors import suggest
from valfw.names import GRADIENT_SUFFIX
from valfw.operators import builtin
from valfw.operators.gradient import gradient_of, why_no_gradient
from valfw.operators.operator import Operator

_builtin: dict[str, Operator] = {}
_project: dict[str, Operator] = {}
_gradient_of = cache(gradient_of)


def is_builtin(reference: Callable[..., Any]) -> bool:
    return str(getattr(reference, "__module__", "")).startswith(builtin.__name__)


def register(operator: Operator) -> None:
    """Raises ValueError if the project has another of that name."""
    if operator.signature.builtin:
        _builtin[operator.name] = operator
        return
    earlier = _project[operator.name].reference.function if operator.name in _project else None
    redefinition.claim("operator", operator.name, operator.reference.function, earlier)
    _project[operator.name] = operator


def all_operators() -> dict[str, Operator]:
    _load_builtins()
    forward = _builtin | _project
    backward = [_gradient_of(o) for o in forward.values() if not why_no_gradient(o)]
    return {operator.name: operator for operator in backward} | forward


def find_operator(name: str) -> Operator:
    """Raises ValueError."""
    _load_builtins()
    if operator := _project.get(name) or _builtin.get(name):
        return operator
    if name.endswith(GRADIENT_SUFFIX):
        return _gradient_of(find_operator(name.removesuffix(GRADIENT_SUFFIX)))
    hint = suggest(name, all_operators())
    raise ValueError(f"unknown operator {name!r}{hint} (define your own before its kernels)")


@contextmanager
def builtin_only() -> Iterator[None]:
    """For importing the built-in kernels, which are written for the built-in operators."""
    hidden = dict(_project)
    _project.clear()
    try:
        yield
    finally:
        _project.update(hidden)


@cache
def _load_builtins() -> None:
    for module in pkgutil.iter_modules(builtin.__path__):
        import_module(f"{builtin.__name__}.{module.name}")
