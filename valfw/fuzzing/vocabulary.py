"""What the rows of one kernel are made from: rows to start at, dtypes and values of attributes."""

from contextlib import suppress
from typing import Any

import msgspec

from valfw.errors import BadRow
from valfw.fuzzing.targets import Target
from valfw.generation.choices import choices
from valfw.generation.rows import Rows
from valfw.generation.space import Space
from valfw.generation.start import start_rows
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.signature import Attribute
from valfw.names import FLOATS, INTEGERS
from valfw.syntax.values import kind_of


class Vocabulary:
    def __init__(self, target: Target, space: Space, seed: int) -> None:
        """Raises BadRow if there is no row to start at."""
        self._signature, self._kernel = target.signature, target.capabilities
        signature = target.signature
        written = [[*map(self._unpinned, rows)] for rows in target.written_rows(seed)]
        self._written = [row for rows in written for row in rows]
        # Of a user's operator, a written suite may be all that says which rows are valid.
        self._generates = signature.builtin or target.model.generated
        # By tensor. One that is not here follows the lead, or stays as its row has it.
        self.dtypes = {name: found for name in signature.tensors if (found := self._dtypes(name))}
        self.values = {name: self._values(name) for name in signature.attributes}
        # Groups of rows, each with its weight. The first row is an ordinary one.
        self.starts = [(rows, 1 / len(written)) for rows in written]
        if self._generates:
            self.starts = [*self._generated(space), *self.starts]
        if not self.starts:
            raise BadRow("its tests have no rows")

    def _generated(self, space: Space) -> list[tuple[list[Row], float]]:
        lead = self._signature.lead
        usual = {"dtype": min(self.dtypes[lead], key=lambda dtype: dtype != "f32")}
        binding, declared = Binding(self._signature, usual), self._kernel.dtypes
        others = [name for name in self._signature.inputs if name != lead and name in declared]
        usual |= {
            f"{n}.dtype": declared[n][0] for n in others if binding.dtype(n) not in declared[n]
        }
        rows = Rows(space, start_rows(space, usual))
        groups = [
            (list(rows.starts[:3]), 3.0),
            (list(rows.starts[3:]), 0.5),
            (rows.broadcasts(rows.deep, rows.matrix()), 1.5),
        ]
        return [(group, weight) for group, weight in groups if group]

    def _dtypes(self, name: str) -> list[str]:
        spec, declared = self._signature.specs[name], self._kernel.dtypes.get(name)
        found = list(declared or spec.dtypes)
        if name == self._signature.lead:
            seen = [Binding(self._signature, row).dtype(name) for row in self._written]
            if not found:
                found = [*FLOATS, *seen] if self._generates else seen
            if not declared and "quant" in self._kernel.opted_in:
                found += ["qu8", "qi8"]
        return [dtype for dtype in dict.fromkeys(found) if spec.admits(dtype)]

    def _values(self, name: str) -> list[Any]:
        """Other than its default."""
        attribute = self._signature.attributes[name]
        if name in self._signature.opt_in and name not in self._kernel.opted_in:
            return []
        found = [_as_read(value, attribute) for value in choices(name, attribute)]
        found += [row[name] for row in self._written if name in row]
        return list({repr(value): value for value in found}.values())

    def _unpinned(self, row: Row) -> Row:
        """Without the values that hold at one size alone, where the operator can draw others."""
        specs, builtin = self._signature.specs, self._signature.builtin
        tensors = [name for name in self._sized_fills(row) if builtin or not specs[name].varied]
        columns = {f"{name}.fill" for name in tensors}
        if builtin and _lists_values(row.get("fill")):
            columns.add("fill")
        return {column: value for column, value in row.items() if column not in columns}

    def _sized_fills(self, row: Row) -> list[str]:
        """The inputs that are written out, or hold numbers that may be indices."""
        if not any(isinstance(value, dict) or c.endswith(".fill") for c, value in row.items()):
            return []
        binding, specs = Binding(self._signature, row), self._signature.specs

        def is_sized(name: str) -> bool:
            fill, holds_integers = binding.fill(name), binding.dtype(name) in INTEGERS
            if not specs[name].varied:
                return f"{name}.fill" in row and (holds_integers or _lists_values(fill))
            may_index = holds_integers and not self._signature.builtin and len(binding.inputs) > 1
            return _lists_values(fill) or (may_index and isinstance(fill, dict))

        return [name for name in binding.inputs if is_sized(name)]

    def is_rigid(self, row: Row) -> bool:
        """Whether its values might not be valid with other sizes or attributes."""
        return bool(self._sized_fills(row))

    def is_pinned(self, column: str, value: Any) -> bool:
        """Whether the author of a row chose this fill, since others might not be valid."""
        if kind_of(column) != "fill":
            return False
        if isinstance(value, dict):
            return True
        return column != "fill" and any(row.get(column) == value for row in self._written)


def _lists_values(fill: Any) -> bool:
    return isinstance(fill, dict) and "values" in fill


def _as_read(value: Any, attribute: Attribute) -> Any:
    """A suite reads 2 as 2.0 where a float belongs. The value seeds the data, so the two differ."""
    if isinstance(value, str):
        return value
    with suppress(msgspec.ValidationError, TypeError):
        return _as_lists(msgspec.convert(value, attribute.type))
    return value


def _as_lists(value: Any) -> Any:
    return [_as_lists(item) for item in value] if isinstance(value, tuple | list) else value
