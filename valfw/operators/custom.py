"""`@valfw.operator`: a user's operator, from its reference alone."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from valfw.errors import RegistrationError
from valfw.model.catalog import Signature
from valfw.names import DTYPES
from valfw.operators.contract import Described, Operator
from valfw.operators.registry import all_operators, register
from valfw.operators.signature import read_parameters
from valfw.tensors.domain import Domain

F = TypeVar("F", bound=Callable[..., Any])

_COLUMNS = ("shape", "dtype", "fill", "memory", "inplace", "valid", "error", "note")


def operator(
    name: str,
    *,
    outputs: Iterable[str] = ("out",),
    bound: Callable[..., Any] | None = None,
    check: Callable[..., Any] | None = None,
) -> Callable[[F], F]:
    """Make a NumPy function the reference of a new operator.

    `bound(*inputs, **attributes)` returns the absolute error allowed in each output.
    `check(*inputs, *outputs, **attributes)` replaces the comparison, for results that are not
    unique: it raises AssertionError or returns False to reject them.
    """
    if not isinstance(name, str):
        raise RegistrationError('give the operator a name: @valfw.operator("name")')
    names = (outputs,) if isinstance(outputs, str) else tuple(outputs)

    def define(reference: F) -> F:
        all_operators()  # so that a built-in name is found taken
        try:
            signature = _signature(name, reference, names)
            domain = partial(_domain, len(signature.inputs))
            register(Operator(signature, reference, domain=domain, bound=bound, check=check))
        except (ValueError, NameError) as error:
            raise RegistrationError(f"operator {name!r}: {error}") from None
        return reference

    return define


def _signature(name: str, reference: Callable[..., Any], outputs: tuple[str, ...]) -> Signature:
    if not inspect.isfunction(reference):
        raise ValueError("the reference must be a Python function")
    inputs, attributes = read_parameters(reference)
    if not inputs or not outputs:
        raise ValueError("it needs an input and an output")
    names = [*inputs, *outputs, *attributes]
    for taken in names:
        if names.count(taken) > 1:
            raise ValueError(f"{taken!r} names two of its tensors or attributes")
        if taken in attributes and taken in _COLUMNS:
            raise ValueError(f"{taken!r} is a column of every suite; rename that attribute")
    rules = {"reference": "the reference raises no ValueError"}
    doc = inspect.getdoc(reference) or ""
    return Signature(name, inputs, outputs, attributes, DTYPES, rules=rules, doc=doc)


def _domain(inputs: int, tensor: str, described: Described) -> Domain:
    # By convention these attributes name the axes that an operator works along.
    names = ("axis", "axes", "dim")
    axes = next((a for name in names if (a := getattr(described, name, None)) is not None), -1)
    axes = axes if isinstance(axes, tuple) else (axes,)
    known = all(isinstance(axis, int) for axis in axes)
    return Domain(integers=(-100, 100), subnormals=inputs == 1, axes=axes if known else (-1,))
