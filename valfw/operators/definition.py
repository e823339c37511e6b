"""`@valfw.operator`: the one way to define an operator, for users and for valfw itself."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, Unpack, cast

from msgspec.structs import replace

from valfw.errors import RegistrationError, suggest
from valfw.model.signature import Signature
from valfw.names import choose, dtype_name
from valfw.operators import registry
from valfw.operators.declaration import Declaration
from valfw.operators.numpy_reference import NumpyReference
from valfw.operators.operator import Operator
from valfw.operators.options import OperatorOptions, listed
from valfw.operators.parameters import Parameters, read_parameters
from valfw.operators.reference import Reference
from valfw.operators.values import Numbers

F = TypeVar("F", bound=Callable[..., Any])
_FUNCTIONS = ("infer", "unspecified", "bound", "check", "backward")


def operator(name: str, **options: Unpack[OperatorOptions]) -> Callable[[F], F]:
    """Make a NumPy or PyTorch function the reference of a new operator.

    Options such as `shapes`, `dtypes`, `values` and `where` describe its valid inputs.
    docs/extending.md lists them all.
    """
    if not isinstance(name, str):
        raise RegistrationError('give the operator a name: @valfw.operator("name")')

    def register(reference: F) -> F:
        try:
            if not inspect.isfunction(reference):
                raise ValueError("the reference must be a Python function, which may be a lambda")
            tensors = [*listed(options.get("optional", ())), *listed(options.get("shapes", ()))]
            parameters = read_parameters(reference, tensors)
            registry.register(define(name, reference, parameters, options))
        except (ValueError, NameError) as error:
            raise RegistrationError(f"operator {name!r}: {error}") from None
        return reference

    return register


def define(
    name: str,
    reference: Callable[..., Any],
    parameters: Parameters,
    options: OperatorOptions,
    device: str | None = None,
) -> Operator:
    """`device` is where a torch reference expects its tensors. Raises ValueError."""
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    for option, value in given.items():
        if option not in OperatorOptions.__annotations__:
            hint = suggest(option, OperatorOptions.__annotations__)
            raise ValueError(f"unknown option {option!r}{hint}")
        if option in _FUNCTIONS and not callable(value):
            raise ValueError(f"{option} is a function, not {value!r:.60}")
    builtin = registry.is_builtin(reference)
    declaration = Declaration(name, parameters, cast(OperatorOptions, given), builtin)
    code = getattr(inspect.unwrap(reference), "__code__", None)
    signature = replace(
        declaration.signature,
        doc=inspect.getdoc(reference) or "",
        source=f"{code.co_filename}:{code.co_firstlineno}" if code else "",
    )
    framework = choose("framework", given.get("framework", "numpy"), ("numpy", "torch"))
    return Operator(
        signature,
        _reference(reference, signature, declaration, framework, device),
        parameters.attributes,
        declaration.values,
        declaration.ranges,
        infer=options.get("infer"),
        unspecified=options.get("unspecified"),
        bound=options.get("bound"),
        check=options.get("check"),
        exact=options.get("exact", False),
        ulp={dtype_name(dtype): float(ulp) for dtype, ulp in given.get("ulp", {}).items()},
        signed_zero=options.get("signed_zero", False),
        wraps=options.get("wraps", False),
        framework=framework,
        differentiable=declaration.differentiable,
        backward=options.get("backward"),
    )


def _reference(
    function: Callable[..., Any],
    signature: Signature,
    declaration: Declaration,
    framework: str,
    device: str | None,
) -> Reference:
    if framework == "numpy":
        values = declaration.values.items()
        steering = [name for name, given in values if isinstance(given, Numbers) and given.steers]
        return NumpyReference(function, signature, steering)
    try:
        from valfw.operators.torch_reference import TorchReference  # torch is optional
    except ModuleNotFoundError as error:
        raise ValueError(f"{error}; get it with: pip install torch") from None
    return TorchReference(function, signature, device)
