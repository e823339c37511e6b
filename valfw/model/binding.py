"""A row read against a signature. Every default of a column is worked out here, and only here."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from valfw.errors import BadRow, NoValue, Refused
from valfw.model.case import Row
from valfw.model.patterns import ELLIPSIS, Shape, Sizes
from valfw.model.signature import Signature
from valfw.names import EXAMPLE, FLOATS, QUANTISED
from valfw.syntax.expressions import Condition


class _Resolved(NamedTuple):
    shapes: dict[str, Shape]
    columns: dict[str, str]
    sizes: Sizes


class Binding:
    """Shapes are in NCHW order, whatever the layout. Even a row that breaks a rule has them."""

    def __init__(self, signature: Signature, row: Row) -> None:
        self.signature, self.row = signature, row
        # The tensor that `inplace` names, and the output that overwrites it.
        self.inplace: str | None = row.get("inplace")
        self.overwriting = signature.outputs[0] if self.inplace else None
        self.inputs = [name for name in signature.inputs if row.get(f"{name}.present", True)]

    @property
    def outputs(self) -> list[str]:
        """An input that is absent, or holds integers, has no gradient."""
        sources = {name: self.signature.specs[name].gradient_of for name in self.signature.outputs}
        return [
            name
            for name, source in sources.items()
            if not source or (source in self.inputs and self.dtype(source) in FLOATS)
        ]

    @property
    def layout(self) -> str:
        return str(self.row.get("layout", "NCHW")) if self.signature.has_layouts else "NCHW"

    @property
    def attributes(self) -> Row:
        return {n: self.row.get(n, a.default) for n, a in self.signature.attributes.items()}

    def dtype(self, name: str) -> str:
        """Of an input."""
        return str(self.row.get(f"{name}.dtype") or self._default_dtype(name))

    def _default_dtype(self, name: str) -> Any:
        spec, shared = self.signature.specs[name], self.row.get("dtype")
        if spec.factors and self.dtype(spec.factors[0]) in QUANTISED:
            return "qi32"
        if spec.dtype_like in self.signature.attributes:
            return self.attributes[spec.dtype_like]
        if spec.dtype_like:
            return self._default_dtype(spec.dtype_like)
        # The lead takes even a dtype that it cannot have, which a rule then refuses.
        if shared and (name == self.signature.lead or spec.admits(shared)):
            return shared
        return spec.default_dtype

    def output_dtype(self, name: str) -> str | None:
        """As the signature has it. None leaves it to the operator's `infer` or its reference."""
        spec = self.signature.specs[name]
        if like := spec.dtype_like:
            return self.attributes[like] if like in self.signature.attributes else self.dtype(like)
        wishes = self.row.get(f"{name}.dtype"), self.dtype(self.signature.lead)
        for dtype in (*wishes, spec.default_dtype):
            if spec.dtypes and spec.admits(dtype):
                return dtype
        return None

    @property
    def known_dtypes(self) -> dict[str, str]:
        """Those of the inputs, and of the outputs as far as the row or the signature has them."""
        outputs = {n: self.row.get(f"{n}.dtype") or self.output_dtype(n) for n in self.outputs}
        inputs = {name: self.dtype(name) for name in self.inputs}
        return inputs | {name: dtype for name, dtype in outputs.items() if dtype}

    def quant(self, name: str) -> Row:
        """What the row says of a quantised tensor. A bias follows its factors, and not `quant`."""
        is_shared = not self.signature.specs[name].factors and "quant" not in self.attributes
        shared = self.row.get("quant") if is_shared else None
        return self.row.get(f"{name}.quant") or shared or {}

    def fill(self, name: str) -> Any:
        spec, shared = self.signature.specs[name], self.row.get("fill")
        takes_it = not spec.gradient_of if shared == EXAMPLE else spec.varied
        shared = shared if takes_it else None
        return self.row.get(f"{name}.fill") or shared or "uniform"

    def memory(self, name: str) -> str:
        if self.inplace and name == self.overwriting:
            name = self.inplace
        form = str(self.row.get(f"{name}.memory") or self.row.get("memory", "contiguous"))
        if form == "broadcast" and not self._may_repeat(name):
            return "contiguous"
        return form

    def _may_repeat(self, name: str) -> bool:
        if name in self.signature.results or not self.signature.specs[name].repeatable:
            return False
        fill = self.fill(name)
        pinned = fill.get("values", []) if isinstance(fill, dict) else []
        return len(set(pinned)) <= 1

    def axes(self, name: str, rank: int) -> tuple[int, ...] | None:
        """The transposition from NCHW order to the kernel's, if there is one."""
        if self.layout != "NHWC" or not self.signature.specs[name].has_layout or rank < 3:
            return None
        return (*range(rank - 3), rank - 2, rank - 1, rank - 3)

    @property
    def shapes(self) -> dict[str, Shape]:
        """Of the inputs that are present. Raises BadRow if the row does not give them."""
        return self._resolved.shapes

    @property
    def shape_columns(self) -> dict[str, str]:
        """The column that each input takes its shape from, unless its dimensions give it."""
        return self._resolved.columns

    @property
    def sizes(self) -> Sizes:
        return self._resolved.sizes

    @property
    def dimensions(self) -> dict[str, int]:
        values = self.sizes.values
        return {name: values[name] for name in self.signature.dimensions if name in values}

    @property
    def shown_dimensions(self) -> dict[str, int]:
        """A name that starts with `_` means nothing to a reader: `valfw.check` makes those up."""
        return {name: size for name, size in self.dimensions.items() if not name.startswith("_")}

    @property
    def dimensions_in_shapes(self) -> set[str]:
        """Those that the row's shapes give outright, and that need no column of their own."""
        patterns = [self.signature.specs[name].shape for name in self.shape_columns]
        terms = [term for pattern in patterns if pattern for term in pattern.terms]
        return {term.text for term in terms} & self.signature.dimensions.keys()

    @property
    def empty(self) -> bool:
        return any(0 in shape for shape in self.shapes.values())

    def output_shape(self, name: str) -> Shape | None:
        """As the signature has it. None leaves it to the operator's `infer` or its reference."""
        if source := self.signature.specs[name].gradient_of:
            return self.shapes.get(source)
        pattern, sizes = self.signature.specs[name].shape, self.sizes
        if not pattern or not pattern.names <= sizes.values.keys():
            return None
        if sizes.ambiguous and ELLIPSIS in pattern.names:
            return None
        return pattern.shape(sizes.values)

    @cached_property
    def _resolved(self) -> _Resolved:
        signature, row = self.signature, self.row
        # Shapes come first: beside them, a column such as `N` may only be there to feed a `let`.
        given = {name: row[name] for name in signature.dimensions if type(row.get(name)) is int}
        sizes = Sizes(self.attributes)
        shapes: dict[str, Shape] = {}
        columns: dict[str, str] = {}
        for name in self.inputs:
            known = {*sizes.values, *given} if "shape" in columns.values() else set()
            if column := self._shape_column(name, known):
                shapes[name], columns[name] = tuple(row[column]), column
                if pattern := signature.specs[name].shape:
                    sizes.match(name, pattern, shapes[name])
            elif not signature.specs[name].varied:  # like boxes, it sets the size of later inputs
                sizes.assume(self._default_sizes(name, {*given, *self._names_in(columns)}), name)
        sizes.assume(given, "the row")
        sizes.solve()
        shapes = {n: shapes[n] if n in shapes else self._derived(n, sizes) for n in self.inputs}
        return _Resolved(shapes, columns, sizes)

    def _names_in(self, tensors: Iterable[str]) -> set[str]:
        """The dimensions in their shapes, even those that only a term such as `B+1` gives."""
        patterns = (self.signature.specs[name].shape for name in tensors)
        return {name for pattern in patterns if pattern for name in pattern.names}

    def _default_sizes(self, name: str, given: set[str]) -> Row:
        pattern, defaults = self.signature.specs[name].shape, self.signature.dimensions
        if not pattern:
            return {}
        names = pattern.names - given
        return {n: defaults[n] for n in names if defaults.get(n) is not None}

    def _shape_column(self, name: str, known: set[str]) -> str | None:
        """`known` are the dimensions that have a size, once an input has taken `shape`."""
        if f"{name}.shape" in self.row:
            return f"{name}.shape"
        if "shape" not in self.row:
            return None
        spec = self.signature.specs[name]
        if not spec.shape or name == self.signature.lead:
            return "shape"
        follows = bool(known) and spec.shape.names <= known
        fits = spec.shape.split(tuple(self.row["shape"])) is not None
        return "shape" if spec.varied and fits and not follows else None

    def _derived(self, name: str, sizes: Sizes) -> Shape:
        pattern = self.signature.specs[name].shape
        if not pattern or (pattern.terms == [pattern.run] and pattern.names - sizes.values.keys()):
            raise BadRow(f"a row lacks the column 'shape' or '{name}.shape'")
        if pattern.run:
            sizes.values.setdefault(pattern.run.text, ())
        for dimension in sorted(pattern.names - sizes.values.keys()):
            default = self.signature.dimensions[dimension]
            if default is None and not sizes.conflict:
                raise BadRow(f"a row lacks the column {dimension!r} or '{name}.shape'")
            # After a conflict the row is refused anyway, and any size will do.
            sizes.values[dimension] = 1 if default is None else default
        try:
            shape = pattern.shape(sizes.values)
        except NoValue as error:
            raise BadRow(f"{name} has no shape: {error}") from None
        if not all(isinstance(n, int) and n >= 0 for n in shape):
            raise BadRow(f"{name}, which is {pattern}, would have the shape {shape}")
        return shape

    @cached_property
    def names(self) -> Row:
        """What a condition reads: the row, and the values of the columns that it leaves out."""
        signature = self.signature
        names: Row = {"layout": self.layout, "inplace": None, **self.attributes}
        names |= {f"{name}.present": name in self.inputs for name in signature.inputs}
        names |= {f"{name}.memory": self.memory(name) for name in signature.tensors}
        for name, shape in self.shapes.items():
            facts = {"shape": list(shape), "ndim": len(shape), "size": math.prod(shape)}
            facts |= {"dtype": self.dtype(name), "fill": self.fill(name)}
            names |= {f"{name}.{fact}": value for fact, value in facts.items()}
        for fact in ("shape", "dtype", "fill", "memory"):
            names[fact] = names.get(f"{signature.lead}.{fact}")
        return names | self.row | self.dimensions

    @cached_property
    def defaults(self) -> Row:
        """The columns that the row leaves out. `x.fill` is there only if it differs from `fill`."""
        signature = self.signature
        values = {fact: self.names[fact] for fact in ("shape", "dtype", "fill", "memory")}
        values |= self.attributes
        if signature.has_layouts:
            values["layout"] = self.layout
        for name in self.inputs:
            values[f"{name}.shape"] = self.names[f"{name}.shape"]
            if signature.specs[name].optional:
                values[f"{name}.present"] = True
            for fact in ("fill", "memory"):
                if self.names[f"{name}.{fact}"] != values[fact]:
                    values[f"{name}.{fact}"] = self.names[f"{name}.{fact}"]
        values |= {f"{name}.dtype": dtype for name, dtype in self.known_dtypes.items()}
        values |= {f"{name}.memory": self.memory(name) for name in self.outputs}
        return {column: value for column, value in values.items() if column not in self.row}

    def meets(self, conditions: Iterable[Condition]) -> bool:
        """A condition on an absent tensor holds."""
        return all(condition.holds(self.names) for condition in conditions)

    def refusal(self) -> Refused | None:
        """The first rule that the inputs or attributes break."""
        for name, condition in self.signature.rules:
            if not condition.holds(self.names):
                return Refused(name, condition.text)
        if self.sizes.conflict:
            return Refused("shape", f"its shapes agree, yet {self.sizes.conflict}")
        return None
