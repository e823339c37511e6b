"""The columns that a case had, for the page's filters: those of its row, and the defaults."""

from typing import Any

from valfw.model.case import Row
from valfw.report.formatting import flow
from valfw.report.model import Record

# For a record that does not hold its defaults. These are those of nearly every operator.
_USUAL = {"dtype": "f32", "fill": "uniform", "memory": "contiguous", "layout": "NCHW"}


def given_columns(record: Record) -> Row:
    return {name: value for name, value in record.params.items() if name != "note"}


def default_columns(record: Record) -> Row:
    """The values of the columns that its row leaves out."""
    columns = (record.defaults or _assumed(record.params)) | record.dimensions
    return {name: value for name, value in columns.items() if name not in record.params}


def _assumed(row: Row) -> Row:
    # `dtype` reads the first input's. Beside `x.dtype` it is unknown, since x may be that input.
    named = {name.rpartition(".")[2] for name in row}
    return {name: value for name, value in _USUAL.items() if name not in named}


def column_text(name: str, value: Any) -> str:
    """As a reader would type it: `7x13`, `f32`, `[1, 2]`."""
    if name.rpartition(".")[2] == "shape" and isinstance(value, list | tuple):
        return "x".join(map(str, value)) or "scalar"
    return value if isinstance(value, str) else flow(value)
