"""The two functions that users call. docs/python.md describes them."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import cloudpickle

from valfw.backends.kernel import Options
from valfw.checking.call import parameter_names, read_call
from valfw.checking.campaign import Campaign
from valfw.checking.given import judge_given
from valfw.checking.references import registered
from valfw.checking.subject import Subject
from valfw.checking.summary import Checked, failure_message, notes
from valfw.engine.executor import Executor, InProcess
from valfw.engine.supervisor import Supervisor
from valfw.errors import CheckFailed, UsageError, raised, suggest
from valfw.harness.data import forget_data
from valfw.model.tolerance import Tolerances, read_tolerances
from valfw.names import choose
from valfw.operators.options import OperatorOptions, listed
from valfw.report.model import Scope
from valfw.settings import Settings

Code = Callable[..., Any]
_VARIED = ("fill", "memory", "shape")


def check(
    kernel: Code,
    reference: str | Code,
    *examples: Any,
    attributes: Mapping[str, Any] | None = None,
    grad: bool | Code = False,
    vary: Iterable[str] = _VARIED,
    seed: int = 0,
    isolate: bool = False,
    shrink: bool = True,
    **options: Any,
) -> Checked:
    """Check a kernel against a reference: on the examples, and then on cases made from them.

    `reference` is a NumPy or PyTorch function, an `nn.Module`, or an operator's name. `options`
    are those of operators and of kernels, and `attributes` are keywords for both functions. `grad`
    checks gradients too. `vary` chooses among "fill", "memory" and "shape". `isolate` runs the
    kernel in a worker process, which may crash.

    Returns the counts `passed` and `refused`. Raises a subclass of AssertionError if a case fails.
    """
    __tracebackhide__ = True
    try:
        kinds = [choose("kind of variation", kind, _VARIED) for kind in listed(vary)]
        if not callable(kernel):
            raise ValueError("the kernel must be callable; for a result, use assert_close")
        subject, tolerance = _subject(kernel, reference, examples, attributes, grad, options)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if isolate:
        _require_picklable(kernel, reference, grad)
    subject = replace(subject, randomised="fill" in kinds)
    try:
        campaign = _campaign(subject, tolerance, kinds, seed, isolate, shrink)
    finally:
        forget_data()
    if campaign.session.groups:
        raise CheckFailed(failure_message(campaign))
    for note in notes(campaign):
        print(f"valfw: {note}")
    return Checked(len(campaign.session), sum(map(len, campaign.refusals.values())))


def assert_close(
    result: Any,
    reference: str | Code,
    *inputs: Any,
    attributes: Mapping[str, Any] | None = None,
    grad: bool = False,
    **options: Any,
) -> None:
    """Check a result against what the reference gives for these inputs, with no typed tolerance.

    Give the reference itself, not its result: the allowed error is derived from its steps.
    With `grad`, the gradients are checked too. Raises a subclass of AssertionError.
    """
    __tracebackhide__ = True
    try:
        subject, tolerance = _subject(
            lambda *_, **__: result, reference, inputs, attributes, grad, options
        )
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        message = judge_given(subject, tolerance, result, inputs)
    finally:
        forget_data()
    if message:
        raise CheckFailed(message)


def _subject(
    kernel: Code,
    reference: str | Code,
    examples: tuple[Any, ...],
    attributes: Mapping[str, Any] | None,
    grad: bool | Code,
    options: dict[str, Any],
) -> tuple[Subject, Tolerances]:
    """Raises ValueError."""
    if not isinstance(reference, str) and not callable(reference):
        raise ValueError(
            "the reference is a function, a module or an operator's name, and not its result: "
            "the allowed error is derived from its steps"
        )
    known = {*OperatorOptions.__annotations__, *Options.__annotations__}
    if unknown := options.keys() - known:
        name, aside = min(unknown), "the reference's own keywords go in attributes={...}"
        raise ValueError(f"unknown option {name!r} ({aside}){suggest(name, sorted(known))}")
    operator = registered(reference)
    names = (
        operator.signature.inputs
        if operator
        else parameter_names(cast(Code, reference)) or parameter_names(kernel)
    )
    call = read_call(examples, names, attributes or {})
    tolerance = (
        read_tolerances(options.pop("tolerance")) if _is_typed(options.get("tolerance")) else "auto"
    )
    # Both may have `where` and `dtypes`. A reference that is already defined cannot take them.
    of_operator = OperatorOptions.__annotations__.keys() - (
        {"where", "dtypes"} if operator else set()
    )
    state = None
    if (torch := sys.modules.get("torch")) and isinstance(reference, torch.nn.Module):
        from valfw.checking.modules import State

        state = State(reference, call.examples)
    operator_options = cast(OperatorOptions, {n: v for n, v in options.items() if n in of_operator})
    kernel_options = cast(Options, {n: v for n, v in options.items() if n not in of_operator})
    return Subject(
        kernel, reference, call, operator_options, kernel_options, grad, state
    ), tolerance


def _require_picklable(*codes: Any) -> None:
    try:
        cloudpickle.dumps(codes)
    except Exception as error:
        why = "isolate=True sends the kernel and the reference to a worker, which failed"
        advice = "define them in a module that it can import"
        raise UsageError(f"{why} ({raised(error)}); {advice}") from None


def _is_typed(tolerance: Any) -> bool:
    """As a suite has it. One for each dtype is a kernel's, which adds to the derived bound."""
    if isinstance(tolerance, Mapping):
        return not all(isinstance(amounts, Mapping) for amounts in tolerance.values())
    return tolerance is not None


def _campaign(
    subject: Subject,
    tolerance: Tolerances,
    kinds: list[str],
    seed: int,
    isolate: bool,
    shrink: bool,
) -> Campaign:
    name = subject.backend_name
    settings = Settings(
        Path.cwd(), Path.cwd(), backends=(name,), seed=seed, make_backend=subject.backend
    )

    def fresh() -> Executor:
        return Supervisor(settings) if isolate else InProcess(settings)

    with fresh() as executor:
        campaign = Campaign(executor, settings, tolerance)
        example = subject.example_row(campaign.catalog.operators[campaign.operators[0]])
        for operator in campaign.operators:
            if not campaign.settled:
                outcome = campaign.try_example(operator, example)
                if other := subject.accepting(outcome.failure):
                    executor.close()
                    return _campaign(other, tolerance, kinds, seed, isolate, shrink)
        for operator in campaign.operators:
            if kinds and not campaign.settled:
                campaign.vary(operator, example, kinds)
    campaign.session.conclude(Scope())
    if campaign.broke_device and not isolate:
        campaign.session.notes.append(
            "this process can no longer use the device; isolate=True keeps it usable, and shrinks"
        )
    elif shrink:
        campaign.session.investigate(fresh, campaign.catalog)
    return campaign
