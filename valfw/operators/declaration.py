"""Checks an operator's options against its parameters, and makes its signature from them."""

import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from valfw.dtype_table import TABLE
from valfw.errors import SpecError, suggest
from valfw.model.patterns import Pattern
from valfw.model.signature import Attribute, Rule, Signature, TensorSpec
from valfw.names import FLOATS, QUANTISED, SMALL_FLOATS, TENSOR_COLUMNS, dtype_name
from valfw.operators.options import OperatorOptions, Where, listed
from valfw.operators.parameters import Parameters, as_row_value
from valfw.operators.values import Drawn, Named, Numbers, Values, expression
from valfw.syntax.expressions import Condition, Expression

COLUMNS = (*TENSOR_COLUMNS[:-1], "inplace", "valid", "error", "note")
_INDEX_DTYPES = ("i32", "i64")
_TRIAL_SIZE = 4


class Declaration:
    """Raises ValueError, naming the option that does not fit."""

    def __init__(
        self, name: str, parameters: Parameters, options: OperatorOptions, builtin: bool
    ) -> None:
        self._options, self._inputs, self._builtin = options, parameters.inputs, builtin
        self._attributes = {n: p.attribute for n, p in parameters.attributes.items()}
        self._mutates = self._names("mutates", self._inputs)
        self._optional = (*self._names("optional", self._inputs), *parameters.optional)
        unnamed = [] if self._mutates and not parameters.returns else ["out"]
        self._outputs = tuple(listed(options.get("outputs", unnamed)))
        self._tensors = self._inputs + self._outputs
        self._check_names()
        self._patterns = {n: Pattern(text) for n, text in self._mapping("shapes").items()}
        self._dimensions = self._read_dimensions()

        given = self._mapping("values", (*self._tensors, *self._attributes))
        self.values = {name: self._read_values(name, given.get(name)) for name in self._inputs}
        self.ranges = {name: _range(name, given[name]) for name in self._outputs if name in given}
        specs = self._read_specs()
        signature = Signature(
            name=name,
            inputs=self._inputs,
            outputs=self._outputs,
            specs=specs,
            attributes={n: _with_choices(a, given.get(n)) for n, a in self._attributes.items()},
            lead=self._lead(specs),
            mutates=self._mutates,
            opt_in=self._names(
                "opt_in", [n for n, a in self._attributes.items() if not a.required]
            ),
            dimensions=self._dimensions,
            has_layouts=any(spec.has_layout for spec in specs.values()),
            elementwise=options.get("elementwise", False),
            builtin=builtin,
        )
        self.differentiable = self._names("differentiable", self._inputs) or tuple(
            name for name in self._inputs if _may_hold_floats(specs[name], self.values[name])
        )
        self.signature = structs.replace(signature, rules=tuple(self._rules(signature)))
        amounts = [amount for values in self.values.values() for amount in values.amounts()]
        for amount in [*amounts, *(end for ends in self.ranges.values() for end in ends)]:
            if isinstance(amount, str):
                _require_known(_parsed(amount), signature)

    def _names(self, option: str, choices: Collection[str]) -> tuple[str, ...]:
        names = tuple(listed(self._options.get(option, ())))
        for name in names:
            if name not in choices:
                raise ValueError(f"{option} has the unknown name {name!r}{suggest(name, choices)}")
        return names

    def _mapping(self, option: str, choices: Collection[str] | None = None) -> Mapping[str, Any]:
        given = self._options.get(option, {})
        if not isinstance(given, Mapping):
            raise ValueError(f"{option} is a mapping from names, not {given!r:.60}")
        self._names(option, self._tensors if choices is None else choices)
        return given

    def _check_names(self) -> None:
        if not self._inputs or not (self._outputs or self._mutates):
            raise ValueError("it needs an input and an output")
        names = [*self._tensors, *self._attributes]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name!r} names two of its tensors or attributes")
            if name in self._attributes and name in COLUMNS:
                raise ValueError(f"{name!r} is a column of every suite; rename that attribute")
        if "layout" in self._attributes and self._options.get("layouts"):
            raise ValueError("with layouts=, `layout` is NCHW or NHWC; rename that attribute")

    def _read_dimensions(self) -> dict[str, int | None]:
        """A name that is an attribute's is that attribute."""
        patterns = [self._patterns[name] for name in self._inputs if name in self._patterns]
        terms = [term for pattern in patterns for term in pattern.terms if not term.variadic]
        names = [n for term in terms for n in sorted(term.names) if n not in self._attributes]
        for name in names:
            if name in (*COLUMNS, "layout") or not name.isidentifier():
                raise ValueError(f"a dimension cannot be named {name!r}")
        sizes = self._mapping("sizes", names)
        for name, size in sizes.items():
            if not isinstance(size, int) or size < 0:
                raise ValueError(f"the size of {name} is a whole number, not {size!r}")
        return {name: sizes.get(name) for name in names}

    def _read_values(self, name: str, given: Any) -> Values:
        if given is None:
            return Numbers(cautious=True)
        if isinstance(given, Values):
            return given
        if callable(given):
            return self._drawn(name, Drawn(given))
        return Numbers(_range(name, given), cautious=True)

    def _drawn(self, name: str, values: Drawn) -> Drawn:
        """One trial call shows whether it gives integers, which spares declaring a dtype."""
        try:
            inspect.signature(values.function).bind("rng", "dims", "inputs")
        except TypeError:
            raise ValueError(
                f"the values of {name} are a function of (rng, dims, inputs)"
            ) from None
        sizes = Named({n: attribute.default for n, attribute in self._attributes.items()})
        sizes |= {n: size or _TRIAL_SIZE for n, size in self._dimensions.items()}
        with suppress(Exception):  # it may need real inputs; then `dtypes` has to say
            others = Named({n: np.ones(p.shape(sizes), int) for n, p in self._inputs_patterns()})
            trial = np.asarray(values.function(np.random.default_rng(0), sizes, others))
            return replace(values, integers=trial.dtype.kind in "iu")
        return values

    def _inputs_patterns(self) -> list[tuple[str, Pattern]]:
        return [(name, self._patterns[name]) for name in self._inputs if name in self._patterns]

    def _read_specs(self) -> dict[str, TensorSpec]:
        layouts = self._names("layouts", self._tensors)
        specs = {}
        for name in self._tensors:
            values = self.values.get(name, Numbers())
            specs[name] = TensorSpec(
                shape=self._patterns.get(name),
                dtypes=_INDEX_DTYPES if values.integers else (),
                optional=name in self._optional,
                varied=values.varied,
                repeatable=values.repeatable,
                has_layout=name in layouts,
                factors=self._factors(name),
            )
        given = self._options.get("dtypes", {})
        by_tensor = (
            self._mapping("dtypes") if isinstance(given, Mapping) else {self._lead(specs): given}
        )
        specs |= {name: self._typed(specs[name], dtypes) for name, dtypes in by_tensor.items()}
        for name in self._inputs:
            like = specs[name].dtype_like
            if like in specs and specs[like].dtype_like:
                raise ValueError(f"{name} takes its dtype from {like}, which has none of its own")
        lead = self._lead(specs)
        return {name: self._widened(spec, name == lead) for name, spec in specs.items()}

    def _factors(self, bias: str) -> tuple[str, ...]:
        factors = tuple(listed(self._mapping("biases", self._inputs).get(bias, ())))
        if factors and (len(factors) != 2 or not set(factors) <= set(self._inputs) - {bias}):
            raise ValueError(f"biases gives {bias} two other inputs, whose products it is added to")
        return factors

    def _widened(self, spec: TensorSpec, is_lead: bool) -> TensorSpec:
        """Floats may be quantised. One float dtype for a side input, such as a scale, is fixed."""
        floats = [dtype for dtype in spec.dtypes if dtype in FLOATS]
        if len(floats) < (1 if is_lead else 2):
            return spec
        small = [d for d in SMALL_FLOATS if self._builtin and TABLE[d].signed]
        further = [dtype for dtype in (*small, *QUANTISED) if dtype not in spec.dtypes]
        return structs.replace(spec, further_dtypes=tuple(further))

    def _typed(self, spec: TensorSpec, given: Any) -> TensorSpec:
        if isinstance(given, str) and (given in self._inputs or given in self._attributes):
            return structs.replace(spec, dtypes=(), dtype_like=given)
        dtypes = [dtype_name(as_row_value(dtype)) for dtype in listed(given)]
        if not dtypes:
            raise ValueError("dtypes has an empty list")
        return structs.replace(spec, dtypes=tuple(dtypes))

    def _lead(self, specs: Mapping[str, TensorSpec]) -> str:
        """The first input that holds data and has a choice of dtypes, as far as there is one."""

        def drawbacks(name: str) -> tuple[bool, ...]:
            spec = specs[name]
            fixed = len(spec.dtypes) == 1 or bool(spec.dtype_like)
            return spec.optional, self.values[name].integers or not spec.varied, fixed

        return min(self._inputs, key=drawbacks)

    def _rules(self, signature: Signature) -> Iterator[Rule]:
        """In the order in which they are tried."""
        specs, lead = signature.specs, signature.lead
        allowed = {
            n: f"{n}.dtype in {[*specs[n].dtypes, *specs[n].further_dtypes]}" for n in self._inputs
        }
        named: list[tuple[str, Where]] = [("dtype", allowed[lead])] if specs[lead].dtypes else []
        for name in self._inputs:
            if like := specs[name].dtype_like:
                other = like if like in self._attributes else f"{like}.dtype"
                named += _same_dtype(name, other, signature)
        named += self._options.get("rules", {}).items()
        named += [("dtype", allowed[n]) for n in self._inputs if n != lead and specs[n].dtypes]
        named.append(("where", self._options.get("where", ())))
        named += [("values", values.conditions(name)) for name, values in self.values.items()]
        for name, where in named:
            yield from (Rule(name, condition) for condition in read_conditions(where, signature))


def _same_dtype(name: str, other: str, signature: Signature) -> list[tuple[str, Where]]:
    """Among quantised tensors, a bias is qi32, and weights may always be qi8."""
    same, quantised = f"{name}.dtype == {other}", f"{other} in {list(QUANTISED)}"
    if signature.specs[name].factors:
        is_wide = f"{name}.dtype == 'qi32' or not {quantised}"
        return [("same_dtype", f"{same} or {quantised}"), ("bias_dtype", is_wide)]
    if name in signature.weights:
        return [("same_dtype", f"{same} or ({name}.dtype == 'qi8' and {quantised})")]
    return [("same_dtype", same)]


def read_conditions(where: Where, signature: Signature) -> list[Condition]:
    """An operator's or a kernel's `where`. Raises ValueError."""
    conditions = []
    for text in listed(where):
        if not isinstance(text, str):
            raise ValueError(f'a condition is text such as "T <= S", not {text!r:.60}')
        try:
            conditions += Condition(text, None).clauses()
        except SpecError as error:
            raise ValueError(str(error)) from None
    for condition in conditions:
        _require_known(condition, signature)
    return conditions


def _may_hold_floats(spec: TensorSpec, values: Values) -> bool:
    return not values.integers and any(dtype in FLOATS for dtype in spec.dtypes or FLOATS)


def _parsed(text: str) -> Expression:
    try:
        return expression(text)
    except SpecError as error:
        raise ValueError(str(error)) from None


def _require_known(used: Expression, signature: Signature) -> None:
    if unknown := used.names - set(signature.names):
        name = min(unknown)
        raise ValueError(
            f"{used.text!r} reads the unknown {name!r}{suggest(name, signature.names)}"
        )


def _range(name: str, given: Any) -> tuple[Any, Any]:
    ends: list[Any] = list(given) if isinstance(given, tuple | list) else []
    if len(ends) != 2 or not all(isinstance(end, int | float | str | np.number) for end in ends):
        kinds = "(low, high), valfw.indices(...), valfw.offsets(...) or a function"
        raise ValueError(f"the values of {name} are {kinds}, not {given!r:.60}")
    low, high = ends
    if not any(isinstance(end, str) for end in ends) and not low <= high:
        raise ValueError(f"the range of {name} is empty: {given}")
    return low, high


def _with_choices(attribute: Attribute, given: Iterable[Any] | None) -> Attribute:
    if given is None:
        return attribute
    return structs.replace(attribute, choices=tuple(map(as_row_value, listed(given))))
