"""The operator of a check: a registered one, or one that is made from a function and an example."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from msgspec import structs

from valfw.checking.call import Call
from valfw.checking.dimensions import guessed_patterns
from valfw.errors import raised, suggest
from valfw.names import AXIS_ATTRIBUTES, dtype_name
from valfw.operators.declaration import COLUMNS
from valfw.operators.definition import define
from valfw.operators.numpy_reference import quietly
from valfw.operators.operator import Operator
from valfw.operators.options import OperatorOptions, listed
from valfw.operators.parameters import Parameters, as_row_value, read_attribute
from valfw.operators.registry import all_operators, find_operator
from valfw.operators.values import Kept
from valfw.tensors.dtypes import Tensors, is_float, widened

if TYPE_CHECKING:
    from valfw.checking.modules import State

Code = Callable[..., Any]
_TRIAL_LENGTH = 2


def registered(reference: str | Code) -> Operator | None:
    """Raises ValueError for an unknown name."""
    if isinstance(reference, str):
        return find_operator(reference)
    return next((o for o in all_operators().values() if o.reference.function is reference), None)


def name_of_code(code: Any, default: str) -> str:
    code = code.func if isinstance(code, partial) else code
    name = getattr(code, "__name__", type(code).__name__)
    return name if re.fullmatch(r"[A-Za-z]\w*", name) and name != "contract" else default


def flattened(result: Any) -> Any:
    """Without the Nones that stand for results which were not asked for."""
    if not isinstance(result, tuple | list):
        return result
    parts = tuple(part for part in result if part is not None)
    return parts[0] if len(parts) == 1 else parts


def operator_for(
    reference: str | Code,
    call: Call,
    options: OperatorOptions,
    state: "State | None",
    randomised: bool,
    output_dtypes: Mapping[str, str],
) -> Operator:
    """Raises ValueError."""
    if known := registered(reference):
        operator = _with_attributes(known, call, options)
    else:
        assert callable(reference)
        operator = _defined(reference, call, {**options}, state, randomised, output_dtypes)
    trained = (*call.requiring_grad, *(state.trained if state else ()))
    if call.requiring_grad and not options.get("differentiable"):
        operator = replace(operator, differentiable=trained)
    elif state and not options.get("differentiable"):
        wanted = (name for name in operator.differentiable if name in (*call.examples, *trained))
        operator = replace(operator, differentiable=tuple(wanted))
    return replace(operator, examples=call.examples | (state.examples if state else {}))


def _with_attributes(operator: Operator, call: Call, options: OperatorOptions) -> Operator:
    """The given attributes become its defaults, so that no case changes them."""
    signature = operator.signature
    if options:
        raise ValueError(f"{operator.name} is already defined, so it takes no {min(options)}=")
    for name in call.examples:
        if name not in signature.inputs:
            raise ValueError(f"{operator.name} takes only {', '.join(signature.inputs)}")
    for name in signature.inputs:
        if name not in call.examples and not signature.specs[name].optional:
            raise ValueError(f"{operator.name} needs an example of {name}")
    attributes = dict(signature.attributes)
    for name, value in call.attributes.items():
        if name not in attributes:
            raise ValueError(f"unknown attribute {name!r}{suggest(name, attributes)}")
        value = (
            dtype_name(as_row_value(value))
            if attributes[name].type == "dtype"
            else as_row_value(value)
        )
        attributes[name] = structs.replace(attributes[name], default=value, required=False)
    if missing := [name for name, attribute in attributes.items() if attribute.required]:
        raise ValueError(f"{operator.name} needs attributes={{{missing[0]!r}: ...}}")
    return replace(operator, signature=structs.replace(signature, attributes=attributes, opt_in=()))


def _defined(
    function: Code,
    call: Call,
    options: dict[str, Any],
    state: "State | None",
    randomised: bool,
    output_dtypes: Mapping[str, str],
) -> Operator:
    arrays = {n: e.values for n, e in (call.examples | (state.examples if state else {})).items()}
    options.setdefault("framework", "torch" if call.device else "numpy")

    def reference(*tensors: Any, **_: Any) -> Any:
        named = dict(zip(arrays, tensors, strict=True))
        if state:
            return flattened(state.call(named, call.arguments(named), call.attributes))
        return flattened(function(*call.arguments(named), **call.attributes))

    vars(reference)["__wrapped__"] = getattr(function, "forward", function)  # for its source line
    device = call.device if options["framework"] == "torch" else None
    results = _trial(reference, arrays, device, listed(options.get("mutates", ())))
    stem = "result" if any(name.startswith("out") for name in arrays) else "out"
    options.setdefault(
        "outputs", [stem] if results == 1 else [f"{stem}{i}" for i in range(results)]
    )

    values = _mapping(options, "values")
    kept = [n for n in call.examples if not is_float(arrays[n].dtype) and n not in values]
    own = state.values(randomised) if state else {}
    options["values"] = {name: Kept(arrays[name]) for name in kept} | own | values
    fixed = [*kept, *own]
    if given := _mapping(options, "shapes"):
        fixed = [name for name in arrays if name not in given]
    options["shapes"] = guessed_patterns({n: a.shape for n, a in arrays.items()}, fixed) | given
    options["dtypes"] = _dtypes(arrays, options.get("dtypes"), output_dtypes)

    # These are read by conditions and fills. The reference gets the caller's own objects.
    attributes = {
        name: read_attribute(inspect.Parameter.empty, value)
        for name, value in call.attributes.items()
        if name not in COLUMNS
        and (type(value) in (bool, int, float, str) or name in AXIS_ATTRIBUTES)
    }
    parameters = Parameters(tuple(arrays), attributes)
    name = name_of_code(function, "reference")
    return define(name, reference, parameters, cast(OperatorOptions, options), device)


def _mapping(options: Mapping[str, Any], option: str) -> dict[str, Any]:
    given = options.get(option) or {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{option} is a mapping from names, not {given!r:.60}")
    return dict(given)


def _dtypes(arrays: Tensors, given: Any, outputs: Mapping[str, str]) -> dict[str, Any]:
    """A list is of further dtypes for the first example of floats, and for all that are like it."""
    own = {name: dtype_name(array.dtype) for name, array in arrays.items()}
    lead = min(arrays, key=lambda name: not is_float(arrays[name].dtype))
    found: dict[str, Any] = {name: [dtype] for name, dtype in (own | dict(outputs)).items()}
    if isinstance(given, Mapping) or not given:
        return found | dict(given or {})
    found |= {name: lead for name, dtypes in found.items() if dtypes == [own[lead]]}
    others = [dtype_name(as_row_value(dtype)) for dtype in listed(given)]
    return found | {lead: list(dict.fromkeys([own[lead], *others]))}


def _trial(reference: Code, arrays: Tensors, device: str | None, mutates: list[str]) -> int:
    """How many results it returns. Raises ValueError if it cannot serve as a reference."""
    # A corner is enough and is quick, unless an index leads outside it.
    corner = {n: np.asarray(a[(slice(_TRIAL_LENGTH),) * a.ndim]) for n, a in arrays.items()}
    has_indices = any(array.dtype.kind in "iu" for array in arrays.values())
    for inputs in [arrays] if has_indices else [corner, arrays]:
        try:
            results = _called(reference, inputs, device)
            break
        except Exception as error:
            if inputs is arrays:
                raise ValueError(f"the reference refuses the example: {raised(error)}") from error
    if not results and not mutates:
        raise ValueError("the reference returns nothing; if it updates an input, say mutates=[...]")
    return len(results)


def _called(reference: Code, inputs: Tensors, device: str | None) -> list[Any]:
    if device is None:
        with quietly():
            result = reference(*map(widened, inputs.values()))
    else:
        import torch

        from valfw.tensors.torch_tensors import to_torch

        generators = torch.get_device_module(device) if device != "cpu" else torch
        before = generators.get_rng_state()
        with torch.no_grad():
            result = reference(*(to_torch(array, device).clone() for array in inputs.values()))
        if not torch.equal(before, generators.get_rng_state()):
            raise RuntimeError("it draws random numbers; for a module with dropout, call eval()")
    return [] if result is None else list(result) if isinstance(result, tuple) else [result]
