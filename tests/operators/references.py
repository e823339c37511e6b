"""Calls the reference of a built-in operator."""

from valfw.model.binding import Binding
from valfw.operators.parameters import as_row_value
from valfw.operators.registry import find_operator


def evaluate(name, *inputs, **attributes):
    """Its one output, with the defaults of the attributes filled in."""
    operator = find_operator(name)
    row = {key: as_row_value(value) for key, value in attributes.items()}
    arguments = operator.arguments(Binding(operator.signature, row).attributes)
    tensors = dict(zip(operator.signature.inputs, inputs, strict=True))
    return operator.evaluate(tensors, arguments)["out"]
