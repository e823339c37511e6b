"""Kernels that ignore an attribute."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from valfw.audit.call import Call
from valfw.audit.fault import Fault
from valfw.audit.remedies import ORDINARY, Stock, with_column
from valfw.generation.choices import choices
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
    fixed = operator.parameters[name].argument(written)

    def differs(value: Any) -> bool:
        return (value is None) != (fixed is None) or bool(value != fixed)

    def does(call: Call) -> None:
        if not call.fits(call.values(), **{name: fixed}):
            raise ValueError("the result does not fit the output")
        results = call.answer(call.values(), **{name: fixed})
        if isinstance(fixed, np.dtype):
            results = [round_to(result, fixed) for result in results]
        call.write(results)

    guesses = choices(name, replace(attribute, choices=(), default=written, required=False))
    others = [value for value in [*attribute.choices, *guesses] if value != written]
    used = (stock.space.bind(row).attributes[name] for row in stock.rows)
    # Without another value, nothing can show whether the attribute matters.
    changed = (stock.changed(stock.rows[0], name, value) for value in others)
    untried = all(value == written for value in used) and not any(changed)
    return Fault(
        f"attribute {name} ignored",
        lambda call: differs(call.attributes[name]),
        does,
        with_column(name.title().replace("_", ""), name, others),
        unless="no value of it changes a result",
        hint=f"add rows in which {name} is not {written!r}" if untried else "",
    )
