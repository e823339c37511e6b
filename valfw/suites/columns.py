"""The columns that a test's rows may have, and what each may hold."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from valfw.datasets.algebra import Dataset
from valfw.errors import Location, SpecError, suggest
from valfw.model.case import Row
from valfw.model.catalog import FixtureInfo, Signature
from valfw.names import dtype_name

TENSOR_COLUMNS = ("shape", "dtype", "fill", "memory")


class _Tensor(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    shape: list[int]
    dtype: str = "f32"
    role: str | None = None
    buffer: list[float] | None = None

    def __post_init__(self) -> None:
        self.dtype = dtype_name(self.dtype)


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    build: Literal["SUCCESS", "INVALID_PARAMETER", "OPERATION_FORBIDDEN"] | msgspec.UnsetType = (
        msgspec.UNSET
    )
    primitive: dict[str, float | list[float]] | msgspec.UnsetType | None = msgspec.UNSET
    # In place of the row's, for this step.
    inputs: list[int] | msgspec.UnsetType = msgspec.UNSET
    outputs: list[int] | msgspec.UnsetType = msgspec.UNSET
    params: list[int] | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        if self.build is self.primitive is msgspec.UNSET:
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
        types |= dict.fromkeys(TENSOR_COLUMNS, Any)
        for name in signature.tensors:
            kinds = (k for k in TENSOR_COLUMNS if k != "fill" or name in signature.inputs)
            types |= {f"{name}.{kind}": Any for kind in kinds}
        if signature.has_layouts:
            types["layout"] = Any
        if fixture.hook is None:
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
        self._complete: set[tuple[str, ...]] = set()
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
            if self._types.get(column, Any) is not Any or column in dataset.lets
        ]

    def clean(self, row: Row) -> Row:
        for column in self._converted:
            if column in row:
                row[column] = self._convert(column, row[column], self._places[column])
        if "inplace" in row and row["inplace"] is None:
            del row["inplace"]
        if tuple(row) not in self._complete:
            for column in self._missing(row):
                raise SpecError(self._location, f"a row lacks the column {column}")
            self._complete.add(tuple(row))
        return row

    def _missing(self, row: Row) -> Iterable[str]:
        signature = self._signature
        yield from (repr(column) for column in self._fixture.required if column not in row)
        if self._fixture.describes:
            for name in signature.inputs:
                if not (
                    {"shape", f"{name}.shape"} & row.keys() or name in signature.derived_shapes
                ):
                    yield f"'shape' or '{name}.shape'"
            for name, attribute in signature.attributes.items():
                if attribute.required and name not in row:
                    yield f"{name!r}, an attribute of {signature.name} that has no default"

    def _convert(self, column: str, value: Any, place: Location) -> Any:
        kind, signature = self._types.get(column, Any), self._signature
        try:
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
                hint = (
                    f"; in a column the outer list is the list of values, as in {column}: [[2, 3]]"
                )
            raise SpecError(place, f"bad {column} {value!r:.60}: {error}{hint}") from None
        return value


def _as_lists(value: Any) -> Any:
    return [_as_lists(item) for item in value] if isinstance(value, tuple | list) else value
