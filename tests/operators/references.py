"""Calls the references of built-in operators, and compares them with what torch computed."""

import numpy as np

from valfw.model.binding import Binding
from valfw.operators.parameters import as_row_value
from valfw.operators.registry import find_operator


def results(name, *inputs, **attributes):
    """All of them by name, with the defaults of the attributes filled in. An input may be None."""
    operator = find_operator(name)
    row = {key: as_row_value(value) for key, value in attributes.items()}
    arguments = operator.arguments(Binding(operator.signature, row).attributes)
    named = zip(operator.signature.inputs, inputs, strict=True)
    return operator.evaluate({n: array for n, array in named if array is not None}, arguments)


def evaluate(name, *inputs, **attributes):
    """The result of an operator that has one."""
    return results(name, *inputs, **attributes)["out"]


def arrays(tensors):
    return [None if tensor is None else tensor.detach().numpy() for tensor in tensors]


def assert_same(ours, theirs):
    """An array and a torch tensor, but for the rounding of float64."""
    np.testing.assert_allclose(ours, theirs.detach().numpy(), 1e-11, 1e-12, strict=True)


def assert_agrees(name, theirs, *inputs, **attributes):
    """Torch computed `theirs` from the inputs. The gradients are compared too, if there are any."""
    assert_same(evaluate(name, *arrays(inputs), **attributes), theirs)
    operator = find_operator(name)
    if not operator.backward:
        return
    grad_out = theirs.new_empty(theirs.shape).normal_()
    theirs.backward(grad_out)
    ours = results(f"{name}.grad", *arrays([grad_out, *inputs]), **attributes)
    given = dict(zip(operator.signature.inputs, inputs, strict=True))
    wanted = {f"grad_{n}": given[n].grad for n in operator.differentiable if given[n] is not None}
    assert ours.keys() == wanted.keys()
    for gradient in wanted:
        assert_same(ours[gradient], wanted[gradient])
