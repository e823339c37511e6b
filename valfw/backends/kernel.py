"""Checks a kernel and its options against the operator, when it is registered."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import msgspec
import numpy as np

from valfw.errors import suggest
from valfw.model.case import Allowance
from valfw.model.catalog import Capabilities, Signature
from valfw.names import LAYOUTS, MEMORY_FORMS, choose, dtype_name
from valfw.operators.registry import find_operator

Code = Callable[..., Any]


class Options(TypedDict, total=False):
    dtypes: Iterable[Any] | Mapping[str, Iterable[Any]]
    memory: Iterable[str] | Mapping[str, Iterable[str]]
    layouts: Iterable[str]
    inplace: bool
    validate: Code | Literal["raises"]
    infer: Code
    builder: Code
    tolerance: Mapping[str, Mapping[str, float]]
    matmul_inputs: Literal["tf32", "bf16", "f16"]
    deterministic: bool
    flush_to_zero: bool


@dataclass(frozen=True, eq=False)
class Kernel:
    code: Code
    offer: Capabilities
    validate: Code | Literal["raises"] | None
    # `validate` takes the descriptions of the outputs too.
    validates_outputs: bool
    infer: Code | None
    builder: Code | None
    matmul_inputs: str | None
    deterministic: bool
    flush_to_zero: bool

    @property
    def two_stage(self) -> bool:
        return not self.offer.returns and inspect.isclass(self.code)


def declare(
    operator: str, code: Code, options: Options, returns: bool, forms: tuple[str, ...]
) -> Kernel:
    """Raises ValueError, naming the argument or option that does not fit."""
    signature = find_operator(operator).signature
    for name in options:
        if name not in Options.__annotations__:
            raise ValueError(f"unknown option {name!r}{suggest(name, Options.__annotations__)}")
    keywords = [*signature.attributes, *(["layout"] if signature.has_layouts else [])]
    tensors = signature.inputs if returns else signature.tensors
    _require_fit("it", code, tensors, keywords)
    if inspect.isclass(code) and not returns:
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
    rounding = options.get("matmul_inputs")
    return Kernel(
        code=code,
        offer=_offer(signature, options, returns, forms),
        validate=validate,
        validates_outputs=validates_outputs,
        infer=infer,
        builder=options.get("builder"),
        matmul_inputs=rounding and choose("matmul_inputs", rounding, ("tf32", "bf16", "f16")),
        deterministic=options.get("deterministic", True),
        flush_to_zero=options.get("flush_to_zero", False),
    )


def _offer(
    signature: Signature, options: Options, returns: bool, forms: tuple[str, ...]
) -> Capabilities:
    if returns and options.get("inplace"):
        raise ValueError("a function returns its result, so it cannot be inplace")
    first = signature.inputs[0]
    dtypes = _by_tensor(options.get("dtypes"), [first], signature, _dtype)
    memory = _by_tensor(
        options.get("memory"),
        signature.tensors,
        signature,
        lambda form: choose("memory form", form, MEMORY_FORMS),
    )
    layouts = _listed(options.get("layouts") or LAYOUTS)
    try:
        allowances = msgspec.convert(options.get("tolerance") or {}, dict[Any, Allowance])
    except msgspec.ValidationError as error:
        raise ValueError(f"tolerance is like {{'f32': {{'ulp': 8}}}}: {error}") from None
    return Capabilities(
        dtypes=dtypes | {first: tuple(d for d in signature.dtypes if d in dtypes.get(first, [d]))},
        memory={
            name: tuple(form for form in memory.get(name, forms) if form in forms)
            for name in signature.tensors
        },
        layouts=tuple(choose("layout", layout, LAYOUTS) for layout in layouts),
        inplace=bool(options.get("inplace")),
        returns=returns,
        hooks=tuple(hook for hook in ("validate", "infer", "builder") if options.get(hook)),
        tolerance={_dtype(dtype): allowance for dtype, allowance in allowances.items()},
    )


def _dtype(value: Any) -> str:
    return dtype_name(np.dtype(value) if isinstance(value, type) else value)


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else [*values]


def _by_tensor(
    option: Any, default_tensors: Iterable[str], signature: Signature, read: Callable[[Any], str]
) -> dict[str, tuple[str, ...]]:
    if option is None:
        return {}
    if not isinstance(option, Mapping):
        option = dict.fromkeys(default_tensors, _listed(option))
    for name in option:
        if name not in signature.tensors:
            raise ValueError(f"unknown tensor {name!r}{suggest(name, signature.tensors)}")
    return {name: tuple(map(read, _listed(values))) for name, values in option.items()}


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
