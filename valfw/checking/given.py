"""Judges a result that the user has already computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from valfw.backends.base import Backend
from valfw.checking.references import flattened
from valfw.checking.subject import Subject
from valfw.errors import BadRow, Failed, Refused, Unsupported, UsageError
from valfw.harness.comparator import Comparator
from valfw.harness.context import CaseContext
from valfw.harness.data import data_for
from valfw.harness.harness import checked_results
from valfw.model.case import Bound, Case
from valfw.model.tolerance import Tolerances
from valfw.report.messages import message
from valfw.tensors.dtypes import Tensors
from valfw.worker.clock import Clock
from valfw.worker.process_state import ProcessState
from valfw.worker.watch import CaseWatch


def judge_given(subject: Subject, tolerance: Tolerances, result: Any, inputs: Sequence[Any]) -> str:
    """The message of a failure, or nothing. Raises UsageError."""
    backend = subject.backend()
    try:
        with np.errstate(all="ignore"):
            for name in backend._kernels:
                _judge(subject, backend, name, tolerance, flattened(result), inputs)
    except Failed as error:
        if other := subject.accepting(error.failure):
            return judge_given(other, tolerance, result, inputs)
        return f"{error.failure.check}: {message(error.failure, error.bound or Bound())}"
    except Refused as error:
        raise UsageError(f"the inputs do not meet the requirement that {error}") from None
    except (BadRow, Unsupported) as error:
        raise UsageError(str(error)) from error.__cause__
    return ""


def _judge(
    subject: Subject,
    backend: Backend,
    name: str,
    tolerance: Tolerances,
    result: Any,
    inputs: Sequence[Any],
) -> None:
    kernel = backend._kernels[name]
    operator = kernel.operator
    case = Case(name, name, backend.name, "run", subject.example_row(operator.signature), tolerance)
    context = CaseContext(case, operator, backend, kernel, CaseWatch(Clock(), None, ProcessState()))
    description = context.describe()
    reference = data_for(description, 0).first
    outputs = description.outputs_of(reference)
    parts = list(result) if isinstance(result, tuple) else [result]
    if operator.forward:
        given = dict(zip(subject.call.names, inputs, strict=True))
        sources = [operator.signature.specs[output].gradient_of for output in outputs]
        parts = _gradients(
            parts,
            reference.inputs,
            operator.signature.inputs,
            {n: given.get(n) for n in sources},
            subject,
        )
    updated = {name: description.inputs[name] for name in operator.signature.mutates}
    results = checked_results([*map(backend.to_numpy, parts)], outputs | updated)
    comparator = Comparator(context, description, outputs)
    if mismatch := comparator.mismatch(reference, results):
        raise comparator.failure("values", reference, results, mismatch)
    if untracked := comparator.bound().untracked:
        print(f"valfw: the bound is estimated, not derived, because of the reference: {untracked}")


def _gradients(
    results: list[Any],
    inputs: Tensors,
    names: Sequence[str],
    leaves: dict[str, Any],
    subject: Subject,
) -> list[Any]:
    """By autograd, from the incoming gradients that were drawn, which are the first inputs."""
    import torch

    from valfw.tensors.torch_tensors import to_torch

    if subject.state:
        leaves = {n: subject.state.holders(None).get(n, leaf) for n, leaf in leaves.items()}
    live = [(r, inputs[n]) for r, n in zip(results, names, strict=False) if r.requires_grad]
    if not live or not all(leaf.requires_grad for leaf in leaves.values()):
        raise UsageError("grad=True needs a result that was computed from inputs that require grad")
    incoming = [to_torch(gradient, result.device).clone() for result, gradient in live]
    roots = [result for result, _ in live]
    return [
        *torch.autograd.grad(
            roots, [*leaves.values()], incoming, retain_graph=True, materialize_grads=True
        )
    ]
