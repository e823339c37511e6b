"""The families of rows that generated suites, and `valfw.check`, are made of."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations, islice, product, repeat
from typing import NamedTuple

from valfw.generation.choices import choices
from valfw.generation.space import Space, without
from valfw.model.case import Row
from valfw.model.ids import row_id
from valfw.model.patterns import Shape
from valfw.model.resizing import Axis, axes_of, lengths, resized, with_attribute

# Every length that a vector's tail can have, and those around the powers of two.
TAILS = (*range(34), 47, 48, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 513)
TAILS += (1023, 1024, 1025, 2049, 4095, 4096, 4097)
OUTER = (0, 1, 2, 4, 5, 7, 8, 9, 16, 17, 31, 32, 33, 64, 65, 129, 257, 1025)
FEW = (0, 1, 2, 3, 7, 8, 15, 17, 31, 33, 64, 65, 129, 257, 1025, 4096, 4097)
# The paths that a kernel is likely to have: nothing, one, whole vectors, a tail, several tiles.
PATHS = (0, 1, 8, 67, 256, 1031)
# One length inside each band between two powers of two, where a kernel may have a path of its own.
ODD_BANDS = (45, 99, 197, 389, 781, 1563, 3125, 6251)
ROUND_BANDS = (40, 96, 200, 384, 776, 1536, 3080, 6144, 12288)
# Past what a signed and an unsigned counter of 16 bits can hold.
COUNTS = (40001, 70001)
# Past what a 16-bit index, or one dimension of a launch grid, can hold.
THIN = 65537
# Past where kernels turn to a path for wide rows: in whole vectors, and with a tail.
WIDE, LONG = 4096, 4099


class Setting(NamedTuple):
    """An attribute or another column, and a value of it that is not the ordinary row's."""

    column: str
    value: object


def distinct(rows: Iterable[Row | None]) -> list[Row]:
    return list({row_id(row): row for row in rows if row is not None}.values())


class Rows:
    """`starts` are valid, ordinary rows: one for each rank, the most usual first."""

    def __init__(self, space: Space, starts: Sequence[Row]) -> None:
        self.space, self.signature, self.starts = space, space.signature, starts
        self.plain = starts[0]
        # With one more axis, if the rank is free.
        self.deep = self.plain
        if len(starts) > 1 and self._rank(starts[1]) > self._rank(self.plain):
            self.deep = starts[1]

    def _rank(self, row: Row) -> int:
        return len(self.space.bind(row).shapes[self.signature.lead])

    def axes(self, row: Row) -> list[Axis]:
        """The lead's come first, from its innermost outwards."""
        binding = self.space.bind(row)
        of_lead = axes_of(binding, self.signature.lead)
        return list(dict.fromkeys([*reversed(of_lead), *lengths(binding)]))

    def inner_axes(self, row: Row) -> list[Axis]:
        """Those that a kernel's vectors run along."""
        binding = self.space.bind(row)
        data = [name for name in binding.inputs if self.signature.specs[name].varied]
        last = [axis for name in data for axis in axes_of(binding, name)[-1:]]
        return [axis for axis in self.axes(row) if axis in last]

    def axes_of_others(self, row: Row) -> list[Axis]:
        """Those that the lead lacks, such as the length of a table."""
        of_lead = axes_of(self.space.bind(row), self.signature.lead)
        return [axis for axis in self.axes(row) if axis not in of_lead]

    def along(
        self, row: Row, axes: Iterable[Axis], sizes: Sequence[int], fixed: Sequence[str] = ()
    ) -> list[Row]:
        wanted = [{axis: n} for axis in axes for n in sizes if n <= self._longest(axis)]
        return distinct(self.space.sized(row, length, fixed) for length in wanted)

    def _longest(self, axis: Axis) -> float:
        """A dimension that is not the lead's, such as a window's, stays near its default size."""
        lead = self.signature.specs[self.signature.lead].shape
        default = self.signature.dimensions.get(axis.name)
        return math.inf if not default or (lead and axis.name in lead.names) else 6 * default

    def each_axis(self, row: Row, inner: Sequence[int], outer: Sequence[int]) -> list[Row]:
        inner_axes = self.inner_axes(row)
        outer_axes = [axis for axis in self.axes(row) if axis not in inner_axes]
        return self.along(row, inner_axes, inner) + self.along(row, outer_axes, outer)

    def shaped(self, row: Row, *sizes: int, fixed: Sequence[str] = ()) -> Row | None:
        """The lead's last axes have these lengths, as far as it has that many."""
        wanted = dict(zip(self.axes(row), reversed(sizes), strict=False))
        return self.space.sized(row, wanted, fixed)

    def uniform(self, row: Row, sizes: Iterable[int]) -> list[Row]:
        """All axes equal, as far as their product stays small."""
        found = []
        for n in sizes:
            axes = self.axes(row)
            if n > 20:
                axes = axes[:2]
            elif n > 6:
                axes = axes[:3]
            found.append(self.space.sized(row, dict.fromkeys(axes, n)))
        return distinct(found)

    def two_at_once(self, row: Row, sizes: Sequence[tuple[int, int]]) -> list[Row]:
        """Tiles have a tail on each side, and a path may need two long axes."""
        pairs = combinations(self.axes(row)[:4], 2)
        wanted = [{a: n, b: m} for (a, b), (n, m) in product(pairs, sizes)]
        return distinct(self.space.sized(row, both) for both in wanted)

    def ranks(self) -> list[Row]:
        """Each rank, with 1 and with 0 in each place of its run."""
        found: list[Row | None] = [*self.starts]
        for row in self.starts:
            in_runs = [axis for axis in self.axes(row) if axis.place is not None]
            if self._rank(row) <= 4:
                found += self.along(row, in_runs, (0, 1))
            found += self.along(row, in_runs[-1:], (1,))
        return distinct(found)

    def thin(self, row: Row, fixed: Sequence[str] = ()) -> list[Row]:
        return self.along(row, self.axes(row), [THIN], fixed)

    def deeper_axes(self) -> list[Axis]:
        return [axis for axis in self.axes(self.deep) if axis not in self.axes(self.plain)]

    def wide(self) -> Row | None:
        """Past one tile along every axis, as far as their product stays small."""
        wanted = dict(zip(self.axes(self.plain), (67, 35, 37), strict=False))
        return self.space.sized(self.plain, wanted)

    def wide_and_long(self) -> list[Row]:
        """Several tiles along one axis, and a whole tile with a tail along two others."""
        axes = self.axes(self.plain)[:3]
        wide = dict.fromkeys(axes, 19)
        return distinct(self.space.sized(self.plain, wide | {axis: 259}) for axis in axes)

    def matrix(self) -> Row:
        """The start of rank 2, where a kernel has its usual paths; or else the ordinary one."""
        return next((row for row in self.starts if self._rank(row) == 2), self.plain)

    def broadcasts(self, *bases: Row | None) -> list[Row]:
        """Each input that may be broadcast lacks, or has 1 for, each axis in turn."""
        found: list[Row | None] = []
        for row in filter(None, bases):
            shapes = self.space.bind(row).shapes
            full = {c: v for c, v in row.items() if c != "shape"}
            full |= {f"{name}.shape": list(shape) for name, shape in shapes.items()}
            options = {f"{name}.shape": self._narrower(name, shapes[name]) for name in shapes}
            changes = [{column: shape} for column in options for shape in options[column]]
            # Two at once, each along an axis of its own, as in an outer product.
            if row is self.deep:
                for a, b in combinations(options, 2):
                    pairs = product(options[a][:3], options[b][:3])
                    changes += [{a: p, b: q} for p, q in pairs if p != q]
            found += [full | change for change in changes if self._valid(full | change)]
        return distinct(found)

    def _narrower(self, name: str, shape: Shape) -> list[list[int]]:
        pattern = self.signature.specs[name].shape
        parts = pattern.split(shape) if pattern else None
        if parts is None:
            return []
        places: list[int] = []
        run, start = range(0), 0
        for term, part in parts:
            if term.broadcasts:
                places += range(start, start + len(part))
                run = range(start, start + len(part)) if term.variadic else run
            start += len(part)
        ones = [[place] for place in places] + [places, places[1:], places[:-1]]
        found = [[1 if i in some else n for i, n in enumerate(shape)] for some in ones]
        for cut in range(len(run) + 1):
            found.append([n for i, n in enumerate(shape) if i not in run[:cut]])
        return [other for other in found if other != list(shape)]

    def _valid(self, row: Row) -> bool:
        return self.space.broken(row) == [] and self.space.affordable(row)

    @cached_property
    def settings(self) -> list[Setting]:
        """Each other value of each attribute, and each optional input left out."""
        found: list[Setting] = []
        for name, attribute in self.signature.attributes.items():
            for value in choices(name, attribute):
                if name not in self.plain or value != self.plain[name]:
                    found.append(Setting(name, value))
        present = self.space.bind(self.plain).inputs
        optional = (name for name in present if self.signature.specs[name].optional)
        return found + [Setting(f"{name}.present", False) for name in optional]

    def with_settings(self, settings: Sequence[Setting], bases: Sequence[Row] = ()) -> Row | None:
        """The first of the `bases` that can have them. By default, a deep row comes first."""
        for row in bases or [self.deep, *self.starts]:
            for column, value in settings:
                if column in self.signature.attributes:
                    row = with_attribute(self.space.bind(row), column, value)
                else:
                    row = without(row, column.removesuffix(".present"))
            if found := self.space.settled(row, [column for column, _ in settings]):
                return found
        return None

    def drawn(self, seed: int, count: int) -> Iterator[Row | None]:
        """Other sizes and settings for each seed."""
        # Python promises the same sequence in every version for `random()` alone.
        draw = random.Random(f"{seed} {self.signature.name}").random
        for i in range(count):
            chosen = {setting.column: setting for setting in self.settings if draw() < 0.3}
            start = self.starts[i % len(self.starts)]
            row = self.with_settings(list(chosen.values()), [start]) or start
            most = chain([140, 40, 12], repeat(6))
            wanted = {axis: 1 + int(draw() * next(most)) for axis in self.axes(row)}
            row = resized(self.space.bind(row), wanted)
            innermost = dict(islice(wanted.items(), 1))
            yield self.space.sized(row, innermost, list(chosen))
