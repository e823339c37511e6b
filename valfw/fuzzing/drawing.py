"""Draws valid rows for one kernel: new ones, and neighbours of a given one."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from valfw.engine.executor import Executor
from valfw.errors import BadRow
from valfw.fuzzing import sizes
from valfw.fuzzing.columns import ColumnChanges
from valfw.fuzzing.dice import Dice
from valfw.fuzzing.sizes import Band
from valfw.fuzzing.targets import Target
from valfw.fuzzing.vocabulary import Vocabulary
from valfw.generation.rows import Rows, Setting
from valfw.generation.space import Space
from valfw.model.case import Row
from valfw.model.resizing import Axis, lengths, resized, with_attribute
from valfw.names import AXIS_ATTRIBUTES
from valfw.planning.matching import takes

# Up to this cost, a user's reference is run without first being measured.
_UNMEASURED = 1000


class Drawn(NamedTuple):
    row: Row
    cost: int


class Drawer:
    def __init__(self, target: Target, executor: Executor, seed: int, dice: Dice) -> None:
        """Raises BadRow if there is no row to start at."""
        self._signature, self._kernel, self._dice = target.signature, target.capabilities, dice
        signature, where = target.signature, target.capabilities.where
        self._infer = partial(executor.infer, signature.name)
        # Rows are shaped by the rules alone, and only a finished one is worth a measurement.
        self._space = Space(signature, where)
        self._measured = Space(signature, where, partial(executor.effort, signature.name))
        self._vocabulary = Vocabulary(target, self._measured, seed)
        self._rows = Rows(self._space, self._vocabulary.starts[0][0])
        self._columns = ColumnChanges(target, self._vocabulary, self._infer, dice)
        self._measured.allow_for(self._rows.plain)
        optional = [name for name in signature.inputs if signature.specs[name].optional]
        self._settable = [*signature.attributes, *(f"{name}.present" for name in optional)]

    def ordinary(self) -> Drawn | None:
        """The row that the suite starts at, if the kernel takes it. Raises BadRow."""
        row = self._columns.fitted(self._rows.plain)
        return Drawn(row, 0) if takes(self._kernel, self._space.bind(row), self._infer) else None

    def new(self, band: Band) -> Drawn | None:
        """None if the draw came to nothing that is valid and within the band's limit."""
        dice = self._dice
        groups, weights = zip(*self._vocabulary.starts, strict=True)
        steps: list[Callable[[Row], Row | None]] = [self._columns.retyped]
        steps += [partial(self._set, column) for column in self._settable if dice.chance(0.45)]
        steps.append(partial(self._sized, band))
        steps += [partial(self._renumbered, band) for _ in range(2) if dice.chance(0.3)]
        steps.append(partial(self._columns.varied, exact=band.low >= 2**15))
        return self._after(dice.pick(dice.weighted(groups, weights)), steps, band)

    def neighbour(self, parent: Drawn, band: Band) -> Drawn | None:
        """The row with a few things changed, so that it mostly keeps to its path in the kernel."""
        dice = self._dice
        changes: dict[Callable[[Row], Row | None], float] = {
            partial(self._sized, band): 1,
            partial(self._lengthened, band): 4,
            partial(self._nudged, band): 2,
            self._columns.retyped: 1.5,
            self._columns.refilled: 2,
            self._columns.moved: 2,
        }
        if self._settable:
            changes[partial(self._set, dice.pick(self._settable))] = 2
            changes[partial(self._renumbered, band)] = 1
        count = dice.pick((1, 1, 2, 2, 3))
        steps = [dice.weighted(list(changes), list(changes.values())) for _ in range(count)]
        if parent.cost < band.low:  # or it would mostly stay as small as it is
            steps.append(partial(dice.pick((self._sized, self._lengthened)), band))
        return self._after(parent.row, steps, band)

    def _after(
        self, row: Row, steps: list[Callable[[Row], Row | None]], band: Band
    ) -> Drawn | None:
        """A step that finds no valid row is left out."""
        columns = self._columns
        try:
            if is_rigid := self._vocabulary.is_rigid(row):
                steps = [columns.retyped, partial(columns.varied, exact=False)]
            for step in steps:
                row = step(row) or row
            repaired = row if is_rigid else self._space.repaired(row, ())
            if repaired is None or self._space.broken(repaired) != []:
                return None
            return self._finished(repaired, band)
        except BadRow:
            return None

    def _finished(self, row: Row, band: Band) -> Drawn | None:
        if (cost := self._cost(row)) > band.limit:
            return None
        is_known = self._signature.builtin or cost <= _UNMEASURED
        if not is_known and not self._measured.affordable(row):
            return None
        if cost + sizes.far_cost(self._space.bind(row)) > band.limit:
            row = {column: value for column, value in row.items() if value != "far"}
        row = self._columns.fitted(row)
        binding = self._space.bind(row)
        if self._space.broken(row) != [] or not takes(self._kernel, binding, self._infer):
            return None
        return Drawn(row, cost + sizes.far_cost(binding))

    def _cost(self, row: Row) -> int:
        binding = self._space.bind(row)
        shapes = [binding.output_shape(name) for name in binding.outputs]
        # A user's operator may have to run its reference to tell, and that is measured instead.
        if None in shapes and self._signature.builtin:
            inferred = self._infer(row).shapes
            shapes = [inferred[name] for name in binding.outputs]
        return sizes.cost(binding, [shape for shape in shapes if shape is not None])

    def _set(self, column: str, row: Row) -> Row | None:
        """Another value of an attribute, or an optional input left out or put back."""
        if column not in self._signature.attributes:
            if column not in row:
                return self._rows.with_settings([Setting(column, False)], [row])
            return self._space.repaired({c: v for c, v in row.items() if c != column}, ())
        attribute, values = self._signature.attributes[column], self._vocabulary.values[column]
        if column in row and not attribute.required and self._dice.chance(0.3):
            reset = self._rows.with_settings([Setting(column, attribute.default)], [row])
            return reset and {c: value for c, value in reset.items() if c != column}
        if not values:
            return None
        return self._rows.with_settings([Setting(column, self._dice.pick(values))], [row])

    def _renumbered(self, band: Band, row: Row) -> Row | None:
        """Any whole numbers in an attribute. Only built-in rules say all that is not valid."""
        binding = self._space.bind(row)
        attributes = binding.attributes
        names = [n for n, v in attributes.items() if _is_whole(v) and self._vocabulary.values[n]]
        if not names or not self._signature.builtin:
            return None
        name = self._dice.pick(names)
        value = self._numbers(name, attributes[name], binding.shapes[self._signature.lead])
        changed = with_attribute(binding, name, value)
        if self._space.broken(changed) != [] or self._cost(changed) > band.limit:
            return None
        return changed

    def _numbers(self, name: str, value: Any, shape: tuple[int, ...]) -> Any:
        dice, rank = self._dice, len(shape)
        if name in AXIS_ATTRIBUTES:
            axes = [axis - dice.pick((0, rank)) for axis in dice.shuffled(range(max(rank, 1)))]
            return axes[: dice.pick(range(len(axes))) + 1] if isinstance(value, list) else axes[0]
        if not isinstance(value, list):
            length = dice.pick(shape or (1,))
            options = (value - 1, value + 1, length, dice.magnitude(1, length + 2))
            return dice.pick((*options, sizes.short_length(dice)))
        is_flat = not isinstance(value[0], list)
        if is_flat and sorted(value) == list(range(rank)):
            return dice.shuffled(value)
        if is_flat and len(value) <= rank and dice.chance(0.2):  # as a window over a whole image
            return list(shape[rank - len(value) :])
        return [self._numbers(name, n, shape) if dice.chance(0.6) else n for n in value]

    def _sized(self, band: Band, row: Row) -> Row | None:
        """A repair takes as long as many draws, but a rare rule needs one."""
        for _ in range(self._dice.pick((0, 4, 8, 8))):
            if found := self._redrawn(band, row, repair=False):
                return found
        return self._redrawn(band, row, repair=True)

    def _redrawn(self, band: Band, row: Row, repair: bool) -> Row | None:
        """One, two or three long axes, and other lengths for most of the short ones."""
        dice, axes, now = self._dice, self._axes(row), lengths(self._space.bind(row))
        if not axes:
            return None
        long = dice.shuffled(axes)[: dice.pick((1, 1, 1, 2, 2, 2, 3))]
        if axes[0] not in long and dice.chance(0.3):  # most of a kernel's paths are for this one
            long[0] = axes[0]
        redrawn = [axis for axis in axes if now[axis] > 20 or dice.chance(0.7)]
        short = {axis: sizes.short_length(dice) for axis in redrawn}
        wanted = dict(zip(long, sizes.long_lengths(dice, band, len(long)), strict=True))
        return self._with_lengths(row, short, wanted, band, repair)

    def _lengthened(self, band: Band, row: Row) -> Row | None:
        """Any length for one axis."""
        if not (axes := self._axes(row)):
            return None
        dice, low = self._dice, band.low if self._dice.chance(0.5) else 1
        wanted = {dice.pick(axes): sizes.near(dice, dice.magnitude(low, band.high))}
        return self._with_lengths(row, {}, wanted, band)

    def _nudged(self, band: Band, row: Row) -> Row | None:
        """For one axis, a length near its own or that of another."""
        if not (axes := self._axes(row)):
            return None
        dice, now = self._dice, lengths(self._space.bind(row))
        axis = dice.pick(axes)
        n = now[axis]
        options = (n - 1, n + 1, n // 2, 2 * n, now[dice.pick(axes)], sizes.near(dice, n))
        return self._with_lengths(row, {}, {axis: max(0, dice.pick(options))}, band)

    def _with_lengths(
        self,
        row: Row,
        others: dict[Axis, int],
        wanted: dict[Axis, int],
        band: Band,
        repair: bool = True,
    ) -> Row | None:
        """Of the axes that are not `wanted`, the longest are halved until the row fits the band."""
        ties, space = self._ties(row), self._space
        tied = {same: n for axis, n in wanted.items() for same in ties[axis]}
        now = lengths(space.bind(row))
        rest = {axis: others.get(axis, now[axis]) for axis in ties if axis not in wanted}
        while True:
            changes = {same: n for axis, n in rest.items() for same in ties[axis]}
            changed = resized(space.bind(row), changes | tied)
            longest = max(rest, key=rest.__getitem__, default=None)
            if not longest or rest[longest] <= 1 or self._fits(changed, band):
                break
            rest[longest] = (rest[longest] + 1) // 2
        if space.broken(changed) == []:
            return changed
        return space.sized(changed, tied, self._signature.attributes) if repair else None

    def _fits(self, row: Row, band: Band) -> bool:
        """With room left for the outputs."""
        return 2 * sizes.cost(self._space.bind(row), []) <= band.limit

    def _axes(self, row: Row) -> list[Axis]:
        """Those that can change, the lead's innermost first."""
        return list(self._ties(row))

    def _ties(self, row: Row) -> dict[Axis, Collection[Axis]]:
        """Where no pattern says how shapes go together, equal lengths are kept equal."""
        binding, specs = self._space.bind(row), self._signature.specs
        now = lengths(binding)
        axes = [axis for axis in self._rows.axes(row) if axis in now]
        free = {column for name, column in binding.shape_columns.items() if not specs[name].shape}
        if len(free) < 2:
            return {axis: [axis] for axis in axes}
        firsts = {now[axis]: axis for axis in reversed(axes)}
        return {
            first: [axis for axis in axes if now[axis] == now[first]]
            for first in axes
            if firsts[now[first]] == first and now[first] != 1  # it may be broadcast
        }


def _is_whole(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(map(_is_whole, value))
    return type(value) is int
