"""`NAME.grad`: the operator that gives the gradients of NAME's inputs from those of its outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from valfw.model.patterns import Pattern
from valfw.model.signature import Signature, TensorSpec
from valfw.names import FLOATS, GRADIENT_SUFFIX
from valfw.operators.operator import Operator
from valfw.operators.reference import by_name
from valfw.operators.values import Numbers


def gradient_name(tensor: str) -> str:
    return f"grad_{tensor}"


def why_no_gradient(operator: Operator) -> str:
    signature = operator.signature
    if operator.framework != "torch" and not operator.backward:
        return f"gradients need a PyTorch reference or backward=, and {operator.name} has neither"
    if signature.mutates or operator.check or operator.forward:
        return "gradients need an operator without mutates= and check="
    if operator.unspecified and not operator.backward:
        return "the gradients of an operator with unspecified= need backward="
    if clash := {*map(gradient_name, signature.tensors)} & {
        *signature.tensors,
        *signature.attributes,
    }:
        return f"{min(clash)} is the name of a gradient, and of a parameter of {operator.name}"
    return "" if operator.differentiable else f"{operator.name} has no input of floats"


def gradient_of(forward: Operator) -> Operator:
    """Raises ValueError."""
    if why := why_no_gradient(forward):
        raise ValueError(why)
    signature = _signature(forward)
    incoming = {gradient_name(name): Numbers(cautious=True) for name in forward.signature.outputs}
    backward = forward.backward or by_autograd(forward.reference.function, forward)
    return Operator(
        signature,
        forward.reference.like(backward, signature),
        forward.parameters,
        incoming | forward.values,
        ranges={},
        unspecified=_where_nan(backward) if forward.unspecified else None,
        framework=forward.framework,
        forward=forward,
        examples=forward.examples,
    )


def _where_nan(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Where a result is unspecified, the formula for its gradients has no value either."""

    def unspecified(*tensors: Any, **attributes: Any) -> tuple[Any, ...]:
        returned = backward(*tensors, **attributes)
        gradients = returned if isinstance(returned, tuple) else (returned,)
        return tuple(None if gradient is None else np.isnan(gradient) for gradient in gradients)

    return unspecified


def _signature(operator: Operator) -> Signature:
    forward = operator.signature
    specs = {name: forward.specs[name] for name in forward.inputs}
    if forward.lead in operator.differentiable:
        specs[forward.lead] = _preferring_floats(specs[forward.lead])
    for name in forward.outputs:
        # Only the worker can tell its shape and dtype, so planning takes it for a scalar.
        layout = forward.specs[name].has_layout
        specs[gradient_name(name)] = TensorSpec(Pattern(""), has_layout=layout, gradient_of=name)
    for name in operator.differentiable:
        layout = forward.specs[name].has_layout
        specs[gradient_name(name)] = TensorSpec(
            dtype_like=name, has_layout=layout, gradient_of=name
        )
    return replace(
        forward,
        name=forward.name + GRADIENT_SUFFIX,
        inputs=(*map(gradient_name, forward.outputs), *forward.inputs),
        outputs=tuple(map(gradient_name, operator.differentiable)),
        specs=specs,
        elementwise=False,
        doc=f"The gradients of {forward.name}.",
    )


def _preferring_floats(spec: TensorSpec) -> TensorSpec:
    """Integers have no gradient, so a generated suite does not start from them."""
    floats = tuple(dtype for dtype in spec.dtypes if dtype in FLOATS)
    others = tuple(dtype for dtype in spec.dtypes if dtype not in FLOATS)
    return (
        replace(spec, dtypes=floats, further_dtypes=others + spec.further_dtypes)
        if floats
        else spec
    )


def by_autograd(function: Callable[..., Any], operator: Operator) -> Callable[..., Any]:
    """The backward function that torch derives from a forward one, a kernel or a reference."""
    signature = operator.signature

    def backward(*tensors: Any, **attributes: Any) -> tuple[Any, ...]:
        import torch  # it is optional

        incoming, given = tensors[: len(signature.outputs)], tensors[len(signature.outputs) :]
        inputs = dict(zip(signature.inputs, given, strict=True))
        leaves = {
            name: inputs[name]
            if inputs[name].requires_grad
            else inputs[name].detach().requires_grad_()
            for name in operator.differentiable
            if inputs[name] is not None and inputs[name].is_floating_point()
        }
        with torch.enable_grad():
            outputs = by_name(
                function(*(inputs | leaves).values(), **attributes), signature.outputs
            )
        pairs = zip(outputs.values(), incoming, strict=True)
        live = [(output, gradient) for output, gradient in pairs if output.requires_grad]
        if not live:
            raise RuntimeError("its result has no grad_fn, so autograd cannot give its gradients")
        roots, gradients = zip(*live, strict=True)
        found = torch.autograd.grad(roots, [*leaves.values()], gradients, materialize_grads=True)
        return tuple(map(dict(zip(leaves, found, strict=True)).get, operator.differentiable))

    return backward
