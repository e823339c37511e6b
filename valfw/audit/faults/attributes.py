"""Kernels that ignore an attribute."""

import typing
from collections.abc import Iterator
from typing import Any

import numpy as np

from valfw.audit.call import Call
from valfw.audit.fault import Fault
from valfw.audit.remedies import ORDINARY, Stock, with_column
from valfw.names import DTYPES
from valfw.tensors.dtypes import round_to


def faults(stock: Stock) -> Iterator[Fault]:
    attributes = stock.operator.signature.attributes
    yield from (_ignored(stock, name) for name in attributes)
    if not attributes:
        why = "the operator has no attributes"
        yield Fault("attribute ignored", bool, Call.write, ORDINARY, why, ruled_out=True)


def _ignored(stock: Stock, name: str) -> Fault:
    """It is left at its default, or without one at a value that the suite uses."""
    operator = stock.operator
    attribute = operator.signature.attributes[name]
    written = stock.rows[0][name] if attribute.required else attribute.default
    fixed = operator.complete({name: written})[name]

    def differs(value: Any) -> bool:
        return (value is None) != (fixed is None) or bool(value != fixed)

    def does(call: Call) -> None:
        if not call.fits(call.values(), **{name: fixed}):
            raise ValueError("the result does not fit the output")
        results = call.answer(call.values(), **{name: fixed})
        call.write(
            [round_to(r, fixed) for r in results] if isinstance(fixed, np.dtype) else results
        )

    others = _others(written, attribute.type)
    # Without another value, nothing can show whether the attribute matters.
    untried = not any(differs(operator.complete(row)[name]) for row in stock.rows) and not any(
        stock.valid(stock.rows[0] | {name: value}) for value in others
    )
    return Fault(
        f"attribute {name} ignored",
        lambda call: differs(call.attributes[name]),
        does,
        with_column(name.title().replace("_", ""), name, others),
        unless="no value of it changes a result",
        hint=f"add rows in which {name} is not {written!r}" if untried else "",
    )


def _others(value: Any, kind: Any) -> list[Any]:
    """Values to try. Those of the wrong type, or that break a rule, are dropped later."""
    if kind == "dtype":
        others: list[Any] = [*DTYPES]
    elif typing.get_origin(kind) is typing.Literal:
        others = [*typing.get_args(kind)]
    elif isinstance(value, bool):
        others = [not value]
    elif isinstance(value, int):
        others = [value + 1, 2 * value, value - 1, 0, 3]
    elif isinstance(value, float):
        others = [0.5, 2 * value, value + 1]
    elif isinstance(value, list | tuple) and all(isinstance(v, int | float) for v in value):
        others = [[v + 1 for v in value], [*value[::-1]], [v - 1 for v in value], [0]]
    else:
        others = [0.5, 1, True, [0]] if value is None else []
    return [other for other in others if other != value]
