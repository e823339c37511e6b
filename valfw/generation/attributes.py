"""The rows that take each attribute and optional input down each of a kernel's paths."""

from collections.abc import Sequence
from itertools import combinations, product

from valfw.generation.rows import LONG, PATHS, THIN, WIDE, Rows, distinct
from valfw.model.case import Row
from valfw.names import AXIS_ATTRIBUTES

# Up to so many settings times axes, each setting meets every path.
_FEW = 10
# With more pairs of attributes, each meets the ordinary row alone.
_MOST_PAIRS_ON_PATHS = 16


class AttributeRows:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.few = len(rows.settings) * len(rows.axes(rows.plain)) <= _FEW
        # One row for each setting, to be crossed with dtypes and memory forms, or with fills.
        self.ordinary: list[Row] = []
        self.for_values: list[Row | None] = []
        self.sizes: list[Row | None] = []
        # Each with the columns that must stay as they are.
        self._settled: list[tuple[Row, list[str]]] = [(rows.deep, [])]
        for setting in rows.settings:
            if deep := rows.with_settings([setting]):
                flat = rows.with_settings([setting], rows.starts) or deep
                self._add(deep, flat, [setting.column])
        self.sizes += self._pairs()

    def _add(self, deep: Row, flat: Row, fixed: list[str]) -> None:
        rows, axes = self._rows, self._rows.axes(flat)
        self._settled.append((deep, fixed))
        self.ordinary.append(rows.shaped(deep, 3, 35, 9, fixed=fixed) or deep)
        self.for_values.append(rows.shaped(flat, 19, 21, fixed=fixed))
        self.sizes += [
            deep,
            *rows.along(flat, axes, PATHS if self.few else (1, 67, 1031), fixed),
            *rows.along(flat, axes[-1:], (0, THIN), fixed),
        ]
        if self.few:
            self.sizes += rows.along(flat, axes[:1], (WIDE, LONG), fixed)
            self.sizes += rows.along(flat, axes[1:2], [THIN], fixed)

    def along_each_axis(self, sizes: Sequence[int]) -> list[Row]:
        """Each setting, and none, with each length on each axis in turn."""
        rows, settled = self._rows, self._settled
        return distinct(
            r for row, fixed in settled for r in rows.along(row, rows.axes(row), sizes, fixed)
        )

    def tiled(self) -> list[Row]:
        """Each setting, and none, with more than one tile along every axis at once."""
        return distinct(
            self._rows.shaped(row, 33, 35, 37, fixed=fixed) for row, fixed in self._settled
        )

    def broadcasts(self) -> list[Row]:
        """Of an elementwise operator, where a lone operand on either side has a path of its own."""
        rows = self._rows
        if not rows.signature.elementwise:
            return []
        flat = [rows.with_settings([setting], rows.starts) for setting in rows.settings]
        return rows.broadcasts(*flat)

    def long_middles(self) -> list[Row]:
        """Along a middle axis. Several, since a memory form picks other axes in each row."""
        for row, fixed in self._settled:
            if any(name in AXIS_ATTRIBUTES and row[name] in (1, -2, [1], [-2]) for name in fixed):
                shapes = product((2, 3), (32, 41, 67), (3, 8))
                return distinct(self._rows.shaped(row, *shape, fixed=fixed) for shape in shapes)
        return []

    def _pairs(self) -> list[Row | None]:
        """At round sizes too, where a fast path for one attribute may forget the other."""
        rows = self._rows
        pairs = [(a, b) for a, b in combinations(rows.settings, 2) if a.column != b.column]
        found: list[Row | None] = []
        for pair in pairs:
            found.append(row := rows.with_settings(pair))
            if row and len(pairs) <= _MOST_PAIRS_ON_PATHS:
                fixed = [setting.column for setting in pair]
                found += [rows.shaped(row, *sizes, fixed=fixed) for sizes in ((8, 8, 8), (256,))]
        return found
