"""Turns loaded YAML into a dataset."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from valfw.datasets.algebra import Cell, Dataset, Lets, combine, where
from valfw.datasets.forms import Concat, Pairwise, Range, Sample, Table, Zip
from valfw.datasets.grammar import COLUMN_FORMS, FORMS, MODIFIERS, RANGE, RESERVED
from valfw.errors import Location, SpecError, suggest
from valfw.limits import MAX_NESTING
from valfw.syntax.document import Map, Seq, plain
from valfw.syntax.expressions import Expression, Filter, read_where
from valfw.syntax.scalars import integer, show
from valfw.syntax.values import canonical, holds_lists


class Parser:
    """`resolve` gives the dataset that a reference names, and may call `parse` in turn."""

    def __init__(self, resolve: Callable[[str, Location], Dataset]) -> None:
        self._resolve = resolve
        self._depth = 0

    def parse(self, node: Any, location: Location) -> Dataset:
        if self._depth >= MAX_NESTING:
            cause = f"datasets and references are nested past the limit of {MAX_NESTING} levels"
            raise SpecError(location, cause)
        self._depth += 1
        try:
            if isinstance(node, str):
                return self._resolve(node, location)
            if isinstance(node, Map):
                return self._mapping(node)
        finally:
            self._depth -= 1
        cause = f"a dataset is NAME.entry or a mapping, got {show(node)}"
        if isinstance(node, list):
            cause += "; put a list under 'table', 'concat' or 'combine'"
        raise SpecError(location, cause)

    def _mapping(self, node: Map) -> Dataset:
        form = _form(node)
        lets = [_lets(node)] if "let" in node else []
        conditions = read_where(node, Filter) if "where" in node else []
        dataset: Dataset
        if form == "pairwise":
            dataset = Pairwise(self._parts(node, form) + lets, conditions, node.key_at(form))
        else:
            dataset = where(combine(self._body(node, form) + lets, node.location), conditions)
        if "sample" in node:
            size = _integer(node["sample"], node.at("sample"), "sample")
            if size < 0:
                raise SpecError(node.at("sample"), f"sample takes a number of rows, got {size}")
            dataset = Sample(dataset, size, node.at("sample"))
        return dataset

    def _body(self, node: Map, form: str | None) -> list[Dataset]:
        if form is None:
            return [_column(node, column) for column in node if column not in MODIFIERS]
        if form == "table":
            return [_table(node[form], node.at(form))]
        parts = self._parts(node, form)
        if form == "combine":
            return parts
        return [(Zip if form == "zip" else Concat)(parts, node.key_at(form))]

    def _parts(self, node: Map, form: str) -> list[Dataset]:
        value = node[form]
        if isinstance(value, Seq):
            return [self.parse(item, value.at(index)) for index, item in enumerate(value)]
        if isinstance(value, Map) and form in COLUMN_FORMS:
            return [_column(value, column) for column in value]
        also = " or a mapping of columns" if form in COLUMN_FORMS else ""
        raise SpecError(node.at(form), f"{form} takes a list of datasets{also}, got {show(value)}")


def _form(node: Map) -> str | None:
    form = next((key for key in node if key in FORMS), None)
    for key in node if form else ():
        if key == form or key in MODIFIERS:
            continue
        if key in FORMS:
            cause = f"a dataset has one form, but here are {form!r} and {key!r}; nest one"
        elif get_close_matches(key.lower(), MODIFIERS, cutoff=0.75):
            cause = f"unknown key {key!r} beside {form!r}{suggest(key, MODIFIERS)}"
        else:
            cause = f"column {key!r} cannot stand beside {form!r}; list both under 'combine'"
        raise SpecError(node.key_at(key), cause)
    return form


def _check_name(node: Map, column: str) -> None:
    if column in RESERVED:
        cause = f"{column!r} is a reserved word, not a column name"
        if column in MODIFIERS:
            cause += "; it goes beside the form, one level further out"
    elif column.lower() in RESERVED:
        cause = f"{column!r} is not a column name; did you mean {column.lower()!r}?"
    elif ":" in column:
        cause = f"{column!r} is not a column name; YAML needs a space after the colon"
    elif not column or column != column.strip() or not column.isprintable():
        cause = f"{column!r} is not a column name; it is empty or has an invisible character"
    else:
        return
    raise SpecError(node.key_at(column), cause)


def _cell(column: str, value: Any, location: Location) -> Cell:
    if isinstance(value, dict) and RANGE in value:
        raise SpecError(location, "a range stands for a whole column; join columns with 'concat'")
    try:
        return Cell(column, canonical(column, plain(value)), location)
    except ValueError as error:
        raise SpecError(location, str(error)) from None


def _column(node: Map, column: str) -> Dataset:
    _check_name(node, column)
    value, location, columns = node[column], node.at(column), {column: node.key_at(column)}
    if isinstance(value, Map) and RANGE in value:
        dataset = Range(column, node.key_at(column), _range(value), location)
        for cell in dataset.cells:
            _cell(*cell)
        return dataset
    items = value if isinstance(value, list) else [value]
    if holds_lists(column) and all(isinstance(item, int | float | str) for item in items):
        cause = f"the outer list holds the values of {column!r}, and each is a list itself"
        example = f"[{', '.join(map(str, items))}]"
        if any(isinstance(item, str) and not item.lstrip("-").isdigit() for item in items):
            raise SpecError(location, f"{cause}, as in [[2, 3]]; got {show(value)}")
        raise SpecError(location, f"{cause}; did you mean [{example}]?")
    if isinstance(value, Seq):
        cells = [[_cell(column, item, value.at(index))] for index, item in enumerate(value)]
        return Table(columns, cells, location)
    return Table(columns, [[_cell(column, value, location)]], location, repeats=True)


def _range(node: Map) -> range:
    bounds = node[RANGE]
    if len(node) > 1 or not isinstance(bounds, Seq) or not 1 <= len(bounds) <= 3:
        cause = "a range is {range: [start, stop]} or {range: [start, stop, step]}"
        raise SpecError(node.location, f"{cause}, got {show(node)}")
    numbers = [_integer(bound, bounds.at(index), RANGE) for index, bound in enumerate(bounds)]
    if numbers[2:] == [0]:
        raise SpecError(bounds.at(2), "the step of a range cannot be 0")
    return range(*numbers)


def _integer(value: Any, location: Location, word: str) -> int:
    try:
        return integer(value)
    except ValueError as error:
        raise SpecError(location, f"{word}: {error}") from None


def _table(node: Any, location: Location) -> Dataset:
    if not isinstance(node, Seq):
        raise SpecError(location, f"table takes a list of rows, got {show(node)}")
    columns: dict[str, Location] = {}
    cells = []
    for index, row in enumerate(node):
        if not isinstance(row, Map):
            raise SpecError(node.at(index), f"a row maps columns to values, got {show(row)}")
        for column in row:
            if column not in columns:
                _check_name(row, column)
                columns[column] = row.key_at(column)
        cells.append([_cell(column, value, row.at(column)) for column, value in row.items()])
    return Table(columns, cells, location)


def _lets(node: Map) -> Dataset:
    given = node["let"]
    if not isinstance(given, Map):
        raise SpecError(node.at("let"), f"let maps columns to expressions, got {show(given)}")
    lets = {}
    for column, value in given.items():
        _check_name(given, column)
        lets[column] = given.key_at(column), Expression(_source(value), given.at(column))
    return Lets(lets, given.location)


def _source(value: Any) -> str:
    """The text of an expression, which YAML has taken apart if `[m, k]` had no quotes."""
    if isinstance(value, list):
        return f"[{', '.join(map(_source, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_source(item)}' for key, item in value.items())}}}"
    return str(value)
