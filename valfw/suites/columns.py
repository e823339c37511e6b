"""The columns that a test's rows may have, and what each may hold."""

from typing import Annotated, Any, Literal

import msgspec

from valfw.datasets.algebra import Dataset
from valfw.errors import BadRow, Location, SpecError, suggest
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import FixtureInfo
from valfw.model.quant_column import read_quant
from valfw.model.signature import Signature
from valfw.names import LAYOUTS, QUANTISED, choose, dtype_name
from valfw.syntax.values import Layout

_SHARED = ("shape", "dtype", "fill", "memory")
_Size = Annotated[int, msgspec.Meta(ge=0)]


class _Tensor(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    shape: list[int]
    dtype: str = "f32"
    role: str | None = None
    buffer: list[float] | None = None

    def __post_init__(self) -> None:
        self.dtype = dtype_name(self.dtype)


_Status = Literal["SUCCESS", "INVALID_PARAMETER", "OPERATION_FORBIDDEN"]


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    build: _Status | msgspec.UnsetType = msgspec.UNSET
    primitive: dict[str, float | list[float]] | msgspec.UnsetType | None = msgspec.UNSET
    # In place of the row's, for this step.
    inputs: list[int] | msgspec.UnsetType = msgspec.UNSET
    outputs: list[int] | msgspec.UnsetType = msgspec.UNSET
    params: list[int] | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        if self.build is msgspec.UNSET and self.primitive is msgspec.UNSET:
            raise ValueError("a step needs build or primitive")


BUILD_COLUMNS = {
    "tensors": list[_Tensor],
    "inputs": list[int],
    "outputs": list[int],
    "params": list[int],
    "steps": list[_Step],
}


def column_types(signature: Signature, fixture: FixtureInfo) -> dict[str, Any]:
    """Every valid column. Those whose values the dataset reader already checks have type Any."""
    types: dict[str, Any] = {"note": Any}
    if fixture.describes:
        types |= dict.fromkeys(_SHARED, Any) | {"quant": "quant"}
        for name in signature.tensors:
            kinds = (kind for kind in _SHARED if kind != "fill" or name in signature.inputs)
            types |= {f"{name}.{kind}": Any for kind in kinds}
            types[f"{name}.quant"] = "quant"
            if fixture.name == "configure":
                types[f"{name}.padding"] = _Size
            if signature.specs[name].optional:
                types[f"{name}.present"] = bool
        types |= dict.fromkeys(signature.dimensions, _Size)
        if signature.has_layouts:
            types["layout"] = "layout"
        if fixture.hook is None and signature.outputs:
            types["inplace"] = "input"
        types |= {name: attribute.type for name, attribute in signature.attributes.items()}
    return types | fixture.columns


class Columns:
    """Checks a test's dataset: what is written at once, and what is computed row by row."""

    def __init__(
        self, signature: Signature, fixture: FixtureInfo, dataset: Dataset, location: Location
    ) -> None:
        self._signature, self._fixture, self._location = signature, fixture, location
        self._places = dataset.columns
        self._types = column_types(signature, fixture)
        # A column that an expression reads may have a dimension's name and mean something else.
        self._dimensions = signature.dimensions.keys() & (dataset.columns.keys() - dataset.reads)
        self._types |= dict.fromkeys({*signature.dimensions, "quant"} & dataset.reads, Any)
        self._quants = [column for column in dataset.columns if self._types.get(column) == "quant"]
        self._complete: set[object] = set()
        self.errors: list[SpecError] = []
        for column, place in dataset.columns.items():
            if column not in self._types and column not in dataset.reads:
                cause = f"unknown column {column!r} for operator {signature.name}"
                hint = suggest(column, self._types)
                if column in ("vary", "mode", "tolerance", "fixture", "tests"):
                    hint = "; it is a key of the test, so put it beside dataset"
                self.errors.append(SpecError(place, cause + hint))
        for column, value, place in dataset.literals():
            try:
                self._convert(column, value, place)
            except SpecError as error:
                self.errors.append(error)
        self._converted = [
            column
            for column in dataset.columns
            if self._types.get(column, Any) is not Any or column in (*dataset.lets, "layout")
        ]

    def clean(self, row: Row) -> Row:
        for column in self._converted:
            if column in row:
                row[column] = self._convert(column, row[column], self._places[column])
        if "inplace" in row and row["inplace"] is None:
            del row["inplace"]
        binding = Binding(self._signature, row)
        if (form := (*row, None, *binding.inputs)) not in self._complete:
            self._require_columns(binding)
            self._complete.add(form)
        for column in self._quants:
            if column in row and "valid" not in row:
                self._require_quantised(column, binding)
        for name in self._dimensions & row.keys():
            if (size := binding.dimensions[name]) != row[name]:
                cause = f"{name} is {row[name]} in this column, but {size} in the row's shapes"
                raise SpecError(self._places[name], cause)
        return row

    def _require_quantised(self, column: str, binding: Binding) -> None:
        tensor, dtypes = column.removesuffix("quant").rstrip("."), binding.known_dtypes
        # An output of no stated dtype follows the inputs.
        meant = [dtypes[tensor]] if tensor in dtypes else dtypes.values()
        if not any(dtype in QUANTISED for dtype in meant):
            cause = f"{column} is for a dtype among {', '.join(QUANTISED)}, not {next(iter(meant))}"
            raise SpecError(self._places[column], cause)

    def _require_columns(self, binding: Binding) -> None:
        row, attributes = binding.row, self._signature.attributes
        missing = [repr(column) for column in self._fixture.required if column not in row]
        if self._fixture.describes:
            required = (name for name, a in attributes.items() if a.required and name not in row)
            of = f"an attribute of {self._signature.name} that has no default"
            missing += [f"{name!r}, {of}" for name in required]
        if missing:
            raise SpecError(self._location, f"a row lacks the column {missing[0]}")
        try:
            if self._fixture.describes:
                binding.shapes  # noqa: B018  (worked out on first use)
        except BadRow as error:
            raise SpecError(self._location, str(error)) from None

    def _convert(self, column: str, value: Any, place: Location) -> Any:
        kind, signature = self._types.get(column, Any), self._signature
        try:
            if kind == "layout":
                return choose("layout", value, LAYOUTS)
            if kind == "quant":
                return read_quant(value)
            if isinstance(value, Layout):  # it only looks like one
                value = value.written
            if kind == "dtype":
                optional = value is None and not signature.attributes[column].required
                return None if optional else dtype_name(value)
            if kind == "input":
                if value not in (None, *signature.inputs):
                    raise ValueError(f"unknown input {value!r}{suggest(value, signature.inputs)}")
            elif kind is not Any:
                return _as_lists(msgspec.to_builtins(msgspec.convert(value, kind, strict=False)))
            tensor, _, what = column.rpartition(".")
            if what == "memory" and value == "broadcast" and tensor in signature.outputs:
                raise ValueError("only an input can be broadcast")
        except (ValueError, msgspec.ValidationError) as error:
            hint = ""
            if str(error).startswith("Expected `array") and " - at " not in str(error):
                example = f"{column}: [[2, 3]]"
                hint = f"; in a column the outer list is the list of values, as in {example}"
            raise SpecError(place, f"bad {column} {value!r:.60}: {error}{hint}") from None
        return value


def _as_lists(value: Any) -> Any:
    return [_as_lists(item) for item in value] if isinstance(value, tuple | list) else value
