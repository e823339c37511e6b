"""The rows that take each attribute and optional input down each of a kernel's paths."""

from itertools import combinations

from valfw.generation.rows import LONG, PATHS, THIN, WIDE, Rows
from valfw.model.case import Row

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
        for setting in rows.settings:
            if deep := rows.with_settings([setting]):
                flat = rows.with_settings([setting], rows.starts) or deep
                self._add(deep, flat, [setting.column])
        self.sizes += self._pairs()

    def _add(self, deep: Row, flat: Row, fixed: list[str]) -> None:
        rows, axes = self._rows, self._rows.axes(flat)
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
