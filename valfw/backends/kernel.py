"""Checks a kernel and its options against the operator, when it is registered."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypedDict, cast

from msgspec.structs import replace

from valfw.errors import suggest
from valfw.model.catalog import Capabilities
from valfw.model.declared import Declared
from valfw.model.signature import Signature
from valfw.model.tolerance import Allowance, read_allowance
from valfw.names import GRADIENT_SUFFIX, LAYOUTS, MEMORY_FORMS, QUANTISED, choose, dtype_name
from valfw.operators.declaration import read_conditions
from valfw.operators.gradient import by_autograd, gradient_of
from valfw.operators.operator import Operator
from valfw.operators.options import Where, listed
from valfw.operators.parameters import as_row_value

Code = Callable[..., Any]


class Options(TypedDict, total=False):
    dtypes: Iterable[Any] | Mapping[str, Iterable[Any]]
    memory: Iterable[str] | Mapping[str, Iterable[str]]
    layouts: Iterable[str]
    where: Where
    inplace: bool
    clobbers: Iterable[str]
    validate: Code | Literal["raises"]
    infer: Code
    builder: Code
    tolerance: Mapping[str, Mapping[str, float]]
    precision: Literal["strict", "fast"]
    matmul_inputs: Literal["tf32", "bf16", "f16"]
    accumulator: Literal["f16", "bf16"] | int
    requantize: Literal["float", "fixed_point"]
    deterministic: bool
    flush_to_zero: bool
    finite_only: bool
    domain: Mapping[str, tuple[float, float]]
    grad: bool
    constants: Iterable[str]
    configs: Iterable[Any]
    default_stream: bool
    capturable: bool


@dataclass(frozen=True, eq=False)
class Kernel:
    code: Code
    # The one that had the name when the kernel was registered.
    operator: Operator
    capabilities: Capabilities
    # The inputs that it uses as scratch.
    clobbers: tuple[str, ...]
    validate: Code | Literal["raises"] | None
    # `validate` takes the descriptions of the outputs too.
    validates_outputs: bool
    infer: Code | None
    builder: Code | None
    # The range that each input must lie in, where it has one.
    limits: dict[str, tuple[float, float]]
    tolerance: dict[str, Allowance]
    declared: Declared
    deterministic: bool
    # The inputs whose values its first stage gets.
    constants: tuple[str, ...] = ()
    # It gets one of these as `config`: the first, unless all are being checked.
    configs: tuple[Any, ...] = ()
    # It is only ever called on the default stream.
    default_stream: bool = False
    capturable: bool = False

    @property
    def two_stage(self) -> bool:
        return not self.capabilities.returns and inspect.isclass(self.code)


def declare(
    operator: Operator, code: Code, options: Options, returns: bool, forms: tuple[str, ...]
) -> Kernel:
    """Raises ValueError, naming the argument or option that does not fit."""
    signature = operator.signature
    for name in options:
        if name not in Options.__annotations__:
            raise ValueError(f"unknown option {name!r}{suggest(name, Options.__annotations__)}")
    opted_in = _opted_in(signature, code, options)
    keywords = [*signature.keywords, *opted_in]
    tensors = signature.inputs if returns else signature.tensors
    configs = _configs(signature, options)
    _require_fit("it", code, tensors, [*keywords, "config"] if configs else keywords)
    two_stage = False
    if inspect.isclass(code) and not returns:
        two_stage = True
        if not any("__call__" in vars(base) for base in code.__mro__):
            raise ValueError(f"a two-stage kernel needs __call__(self, {', '.join(tensors)})")
        _require_fit("__call__", code.__call__, ("self", *tensors), [])

    validate, infer = options.get("validate"), options.get("infer")
    validates_outputs = not returns
    if callable(validate):
        if _misfit(validate, tensors, keywords):
            validates_outputs = returns
            if _misfit(validate, signature.tensors if returns else signature.inputs, keywords):
                _require_fit("validate", validate, tensors, keywords)
    elif validate not in (None, "raises"):
        raise ValueError(f'validate is a callable or "raises", not {validate!r}')
    if infer is not None:
        _require_fit("infer", infer, signature.inputs, keywords)
    capabilities = _capabilities(signature, options, returns, forms, opted_in)
    if two_stage:  # its first stage is what the fixture `configure` is about
        capabilities = replace(capabilities, hooks=(*capabilities.hooks, "infer"))
    return Kernel(
        code=code,
        operator=operator,
        capabilities=capabilities,
        clobbers=_clobbers(signature, options),
        limits=_limits(signature, options),
        tolerance=_tolerance(options.get("tolerance") or {}),
        validate=validate,
        validates_outputs=validates_outputs,
        infer=infer,
        builder=options.get("builder"),
        declared=_declared(options),
        deterministic=options.get("deterministic", True),
        constants=_constants(signature, options, two_stage),
        configs=configs,
        default_stream=bool(options.get("default_stream")),
        capturable=bool(options.get("capturable")),
    )


def declare_all(
    operator: Operator, code: Code, options: Options, returns: bool, forms: tuple[str, ...]
) -> list[Kernel]:
    """With `grad=True`, a second kernel gives the gradients, by autograd. Raises ValueError."""
    code = as_function(code)
    if not options.get("grad"):
        return [declare(operator, code, options, returns, forms)]
    if options["grad"] is not True or not returns:
        raise ValueError(
            "grad=True is for a function that autograd can follow; "
            f'register a separate backward kernel for "{operator.name}{GRADIENT_SUFFIX}"'
        )
    backward = gradient_of(operator)
    return [
        declare(operator, code, options_for(operator, backward, options), returns, forms),
        declare(
            backward,
            by_autograd(code, operator),
            options_for(backward, operator, options),
            returns,
            forms,
        ),
    ]


def options_for(operator: Operator, other: Operator, options: Options) -> Options:
    """Of options that serve both passes, those for one: without the tensors of the other alone."""
    foreign = set(other.signature.tensors) - set(operator.signature.tensors)
    own: dict[str, Any] = {**options}
    own["clobbers"] = [
        name for name in listed(options.get("clobbers") or ()) if name not in foreign
    ]
    for option in ("dtypes", "memory", "domain"):
        if isinstance(own.get(option), Mapping):
            own[option] = {
                name: value for name, value in own[option].items() if name not in foreign
            }
    hooks = ("validate", "infer", "builder") if operator.forward else ()
    return cast(Options, {option: value for option, value in own.items() if option not in hooks})


def as_function(code: Code) -> Code:
    """An `autograd.Function` is called by its `apply`, which takes no keywords."""
    function: Any = code
    if not (inspect.isclass(code) and hasattr(code, "apply") and hasattr(code, "backward")):
        return code

    def apply(*tensors: Any, **attributes: Any) -> Any:
        names = inspect.signature(function.forward).parameters
        named = [attributes.pop(name) for name in names if name in attributes]
        return function.apply(*tensors, *named, *attributes.values())

    return apply


def _opted_in(signature: Signature, code: Code, options: Options) -> tuple[str, ...]:
    """The further keywords that it names. To list a quantised dtype is to ask for `quant`."""
    named = set(_parameter_names(code))
    dtypes = _by_tensor(options.get("dtypes"), [signature.lead], signature, _dtype)
    if any(dtype in QUANTISED for of_tensor in dtypes.values() for dtype in of_tensor):
        named.add("quant")
    return tuple(name for name in signature.optional_keywords if name in named)


def _constants(signature: Signature, options: Options, two_stage: bool) -> tuple[str, ...]:
    names = tuple(listed(options.get("constants") or ()))
    if names and not two_stage:
        raise ValueError("constants is for a two-stage kernel, which is a class")
    for name in names:
        if name not in signature.inputs or name in signature.mutates:
            hint = suggest(name, signature.inputs)
            raise ValueError(f"constants has {name!r}, which is no input that is only read{hint}")
    return names


def _configs(signature: Signature, options: Options) -> tuple[Any, ...]:
    configs = options.get("configs")
    if configs is None:
        return ()
    if "config" in (*signature.attributes, *signature.tensors):
        raise ValueError("configs needs the keyword config, which the operator already has")
    if isinstance(configs, str | Mapping) or not isinstance(configs, Iterable):
        raise ValueError(f"configs is a list, such as [{{'block': 64}}], not {configs!r:.60}")
    if not (items := tuple(configs)):
        raise ValueError("configs is empty")
    return items


def _declared(options: Options) -> Declared:
    rounding, accumulator = options.get("matmul_inputs"), options.get("accumulator")
    if type(accumulator) is int and not 1 <= accumulator <= 52:
        raise ValueError(f"an accumulator has from 1 to 52 fraction bits, not {accumulator}")
    named = accumulator is not None and type(accumulator) is not int
    fast = choose("precision", options.get("precision") or "strict", ("strict", "fast")) == "fast"
    return Declared(
        "fast" if fast else "strict",
        bool(options.get("flush_to_zero")),
        rounding and choose("matmul_inputs", rounding, ("tf32", "bf16", "f16")),
        choose("accumulator", as_row_value(accumulator), ("f16", "bf16")) if named else accumulator,
        choose("requantize", options.get("requantize") or "float", ("float", "fixed_point")),
    )


def _capabilities(
    signature: Signature,
    options: Options,
    returns: bool,
    forms: tuple[str, ...],
    opted_in: tuple[str, ...],
) -> Capabilities:
    if options.get("inplace") and (returns or not signature.outputs):
        raise ValueError("only a kernel that writes an output can be inplace, and no function")
    dtypes = _by_tensor(options.get("dtypes"), [signature.lead], signature, _dtype)
    declared = _by_tensor(
        options.get("memory"),
        signature.tensors,
        signature,
        lambda form: form if form in forms else choose("memory form", form, MEMORY_FORMS),
    )
    memory = {}
    for name in signature.tensors:
        unwritable = ["broadcast"] if name in _clobbers(signature, options) else []
        memory[name] = tuple(
            form for form in declared.get(name, forms) if form in forms and form not in unwritable
        )
    return Capabilities(
        dtypes=dtypes,
        memory=memory,
        layouts=tuple(
            choose("layout", x, LAYOUTS) for x in listed(options.get("layouts") or LAYOUTS)
        ),
        where=tuple(read_conditions(options.get("where") or (), signature)),
        inplace=bool(options.get("inplace")),
        returns=returns,
        hooks=tuple(hook for hook in ("validate", "infer", "builder") if options.get(hook)),
        opted_in=opted_in,
    )


def _clobbers(signature: Signature, options: Options) -> tuple[str, ...]:
    names = tuple(listed(options.get("clobbers") or ()))
    for name in names:
        if name in signature.mutates:
            raise ValueError(f"the operator updates {name}, so a kernel cannot clobber it")
        if name not in signature.inputs:
            raise ValueError(
                f"clobbers has the unknown input {name!r}{suggest(name, signature.inputs)}"
            )
    return names


def _limits(signature: Signature, options: Options) -> dict[str, tuple[float, float]]:
    largest = sys.float_info.max if options.get("finite_only") else math.inf
    limits = dict.fromkeys(signature.inputs if largest < math.inf else (), (-largest, largest))
    domain = options.get("domain") or {}
    if not isinstance(domain, Mapping):
        raise ValueError(f"domain is like {{'x': (-87, 88)}}, not {domain!r:.60}")
    for name, given in domain.items():
        if name not in signature.inputs:
            raise ValueError(
                f"domain has the unknown input {name!r}{suggest(name, signature.inputs)}"
            )
        ends = listed(given)
        if (
            len(ends) != 2
            or not all(isinstance(end, Real) for end in ends)
            or not ends[0] <= ends[1]
        ):
            raise ValueError(f"the domain of {name} is (low, high), not {given!r:.60}")
        limits[name] = max(ends[0], -largest), min(ends[1], largest)
    return limits


def _tolerance(option: Any) -> dict[str, Allowance]:
    by_dtype = isinstance(option, Mapping) and all(isinstance(v, Mapping) for v in option.values())
    if not by_dtype:
        raise ValueError(f"tolerance is like {{'f32': {{'ulp': 8}}}}, not {option!r:.60}")
    return {_dtype(dtype): read_allowance(amounts) for dtype, amounts in option.items()}


def _dtype(value: Any) -> str:
    return dtype_name(as_row_value(value))


def _by_tensor(
    option: Any, default_tensors: Iterable[str], signature: Signature, read: Callable[[Any], str]
) -> dict[str, tuple[str, ...]]:
    if option is None:
        return {}
    if not isinstance(option, Mapping):
        option = dict.fromkeys(default_tensors, listed(option))
    for name in option:
        if name not in signature.tensors:
            raise ValueError(f"unknown tensor {name!r}{suggest(name, signature.tensors)}")
    return {name: tuple(map(read, listed(values))) for name, values in option.items()}


def _parameter_names(code: Code) -> list[str]:
    try:
        return list(inspect.signature(code).parameters)
    except (TypeError, ValueError):  # compiled code may have no signature
        return []


def _misfit(code: Code, tensors: tuple[str, ...], keywords: list[str]) -> str | None:
    if not callable(code):
        return f"{code!r} is not callable"
    try:
        signature = inspect.signature(code)
    except ValueError:  # compiled code may have no signature to check
        return None
    try:
        signature.bind(*tensors, **dict.fromkeys(keywords))
    except TypeError as error:
        return f"it takes ({', '.join(signature.parameters)}): {error}"
    names = tuple(signature.parameters)[: len(tensors)]
    if names != tensors and set(names) == set(tensors):
        return f"it takes ({', '.join(names)}), in another order"
    return None


def _require_fit(what: str, code: Code, tensors: tuple[str, ...], keywords: list[str]) -> None:
    if problem := _misfit(code, tensors, keywords):
        wanted = ", ".join([*tensors, *(["*", *keywords] if keywords else [])])
        raise ValueError(f"{what} must take ({wanted}), but {problem}")
