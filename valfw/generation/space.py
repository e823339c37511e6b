"""The valid rows of an operator, and how to get from one of them to another."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import TypeVar

from valfw.errors import BadRow
from valfw.generation.choices import choices
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Effort
from valfw.model.ids import row_id
from valfw.model.resizing import Axis, axes_of, lengths, resized, with_attribute
from valfw.model.signature import Signature
from valfw.syntax.expressions import Condition

# Runs the reference on a row, or raises BadRow.
Measure = Callable[[Row], Effort]

# The elements of an ordinary row's inputs, unless the lengths asked for need more.
_ELEMENTS = 12_000
# What a reference may take: so many bytes, and so many more for each element of its inputs.
_BYTES, _BYTES_AN_ELEMENT = 16 << 20, 256
# Each line of a loop in Python is followed again to bound its error, which is slow.
_LINES = 1500
# A row with longer axes is first tried at a fraction of its size.
_SAFE_LENGTH = 128
_SMALL = 4000
_REPAIRS = 8
_KEPT = 4096

T = TypeVar("T")


class Space:
    def __init__(
        self, signature: Signature, where: Sequence[Condition] = (), measure: Measure | None = None
    ) -> None:
        """`where` are a kernel's conditions. Without `measure`, the rules alone decide."""
        self.signature, self._measure = signature, measure
        self.conditions = [*(rule.condition for rule in signature.rules), *where]
        numbers = {int(n) for c in self.conditions for n in re.findall(r"\b\d+\b", c.text)}
        self.landmarks = sorted(numbers - {0})
        self._most_lines = _LINES
        # Why the reference last refused a row.
        self.refusal = ""
        self._efforts: dict[str, Effort | None] = {}
        self._latest = Binding(signature, {})
        # Searches for different sizes pass through the same rows.
        self._bindings: dict[str, Binding] = {}
        self._sized: dict[str, Row | None] = {}

    def bind(self, row: Row) -> Binding:
        """Several questions are asked of each row in turn."""
        if self._latest.row is not row:
            self._latest = _kept(self._bindings, repr(row), partial(Binding, self.signature, row))
        return self._latest

    def elements(self, row: Row) -> int:
        return sum(map(math.prod, self.bind(row).shapes.values()))

    def broken(self, row: Row) -> list[Condition] | None:
        """The conditions that a row breaks, or None if it does not even have shapes that agree."""
        binding = self.bind(row)
        try:
            broken = [c for c in self.conditions if not c.holds(binding.names)]
            return None if binding.sizes.conflict and not broken else broken
        except BadRow:
            return None

    def settled(self, row: Row, fixed: Collection[Axis | str] = ()) -> Row | None:
        """A valid row near this one, with the `fixed` axes and attributes as they are."""
        repaired = self.repaired(row, fixed, thorough=True)
        return repaired if repaired is not None and self.affordable(repaired) else None

    def sized(
        self, row: Row, wanted: Mapping[Axis, int], fixed: Collection[str] = ()
    ) -> Row | None:
        """A valid row with these lengths, or with the next that the rules allow."""
        key = repr((row, wanted, fixed, self._most_lines))
        return _kept(self._sized, key, partial(self._search, row, wanted, fixed))

    def _search(self, row: Row, wanted: Mapping[Axis, int], fixed: Collection[str]) -> Row | None:
        asked = math.prod(wanted.values())
        # Beside one long axis the next may be 2; beside several, the others are as short as can be.
        budget = max(_ELEMENTS, int(asked * (2.5 if len(wanted) == 1 else 1.5)))
        for changes in self._rounded_up(row, wanted):
            start = self._compact(resized(self.bind(row), changes), changes, budget)
            if (found := self.repaired(start, [*changes, *fixed])) is None:
                continue
            if self._fits(found, budget):
                return found
            least = self.repaired(self._compact(found, changes, 0), [*changes, *fixed])
            return least if least is not None and self._fits(least, budget) else None
        return None

    def _fits(self, row: Row, budget: int) -> bool:
        return self.elements(row) <= 8 * budget and self.affordable(row)

    def repaired(
        self, row: Row, fixed: Collection[Axis | str], thorough: bool = False
    ) -> Row | None:
        """Change one thing at a time, each time the least that breaks fewer conditions.

        Where nothing else helps, a `thorough` search changes an optional attribute or input, or
        trades one broken condition for another.
        """
        broken = self.broken(row)
        for _ in range(_REPAIRS):
            if not broken:
                break
            if (better := self._improved(row, broken, fixed, thorough)) is None:
                return None
            row, broken = better, self.broken(better)
        return row if broken == [] else None

    def _improved(
        self, row: Row, broken: list[Condition], fixed: Collection[Axis | str], thorough: bool
    ) -> Row | None:
        trades = []
        for other in self._neighbours(row, broken[0], fixed, thorough):
            if (still := self.broken(other)) is None:
                continue
            if len(still) < len(broken):
                return other
            if len(still) == len(broken) and broken[0] not in still:
                trades.append(other)
        return trades[0] if thorough and trades else None

    def _neighbours(
        self, row: Row, condition: Condition, fixed: Collection[Axis | str], thorough: bool
    ) -> Iterator[Row]:
        binding, names = self.bind(row), condition.names - set(fixed)

        def other_attributes(required: bool) -> Iterator[Row]:
            for name, attribute in self.signature.attributes.items():
                if name in names and attribute.required == required:
                    yield from (with_attribute(binding, name, v) for v in choices(name, attribute))

        yield from other_attributes(required=True)
        now = lengths(binding)
        free = [axis for axis in _axes_read(binding, condition) if axis not in fixed]
        moves = [(axis, n) for axis in free for n in self._candidates(binding) if n != now[axis]]

        def distance(move: tuple[Axis, int]) -> float:
            axis, n = move
            return abs(math.log(n / max(now[axis], 1)))

        moves.sort(key=distance)
        yield from (resized(binding, {axis: n}) for axis, n in moves)
        if thorough:
            yield from other_attributes(required=False)
            optional = (name for name in binding.inputs if self.signature.specs[name].optional)
            yield from (without(row, name) for name in optional if f"{name}.present" in names)

    def _candidates(self, binding: Binding) -> list[int]:
        """Small lengths, and those that stand in a simple relation to the row's other numbers."""
        attributes = [value for value in binding.attributes.values() if type(value) is int]
        own = {*lengths(binding).values(), *self.landmarks, *attributes}
        related = {m for n in own for m in (n - 1, n, n + 1, n // 2, 2 * n, 3 * n, 2 * n + 3)}
        products = {a * b for a, b in product(own, own)}
        return sorted(n for n in {*range(1, 9), *related, *products} if n > 0)

    def _rounded_up(self, row: Row, wanted: Mapping[Axis, int]) -> Iterator[Mapping[Axis, int]]:
        yield wanted
        if 0 in wanted.values():
            return
        binding = self.bind(row)
        attributes = [value for value in binding.attributes.values() if type(value) is int]
        numbers = {2, *self.landmarks, *attributes, *lengths(binding).values()}
        seen = [wanted]
        for step in sorted(n for n in numbers if n > 1):
            changes = {axis: math.ceil(n / step) * step for axis, n in wanted.items()}
            if changes not in seen:
                seen.append(changes)
                yield changes
        powers = {axis: 1 << (n - 1).bit_length() for axis, n in wanted.items()}
        if powers not in seen:
            yield powers

    def _compact(self, row: Row, fixed: Collection[Axis], budget: int) -> Row:
        """Halve the longest of the other axes, until the inputs have no more elements than this."""
        while self.elements(row) > budget:
            binding = self.bind(row)
            free = {axis: n for axis, n in lengths(binding).items() if axis not in fixed and n > 1}
            if not free:
                break
            longest = max(free, key=free.__getitem__)
            row = resized(binding, {longest: (free[longest] + 1) // 2})
        return row

    def affordable(self, row: Row) -> bool:
        """Whether the reference takes the row, and quickly. It may need the square of a length."""
        # The rules of a built-in operator say all that its reference refuses.
        if not self._measure or (self.signature.builtin and self._is_plainly_cheap(row)):
            return True
        effort = self.effort(row)
        return effort is not None and self._within(effort, row, 1)

    def _is_plainly_cheap(self, row: Row) -> bool:
        """It is small, or its outputs are no larger than its inputs."""
        binding, elements = self.bind(row), self.elements(row)
        if elements < _SMALL:
            return True
        shapes = map(binding.output_shape, binding.outputs)
        sizes = [math.inf if shape is None else math.prod(shape) for shape in shapes]
        return sum(sizes) <= elements

    def allow_for(self, ordinary: Row) -> None:
        """A reference of loops is slow at any size, so other rows may take twice this one."""
        if effort := self.effort(ordinary):
            self._most_lines = max(self._most_lines, 2 * effort.lines)

    def _within(self, effort: Effort, row: Row, slack: int) -> bool:
        most_bytes = _BYTES + _BYTES_AN_ELEMENT * self.elements(row)
        return effort.bytes <= slack * most_bytes and effort.lines <= slack * self._most_lines

    def effort(self, row: Row) -> Effort | None:
        """None if the reference refuses the row, or looks set to take far too much."""
        name = row_id(row)
        if name not in self._efforts:
            self._efforts[name] = None
            if self._measure and (self.signature.builtin or self._safe(row)):
                try:
                    self._efforts[name] = self._measure(row)
                except BadRow as error:
                    self.refusal = str(error)
        return self._efforts[name]

    def _safe(self, row: Row) -> bool:
        """Extrapolates from the same row with its long axes at a quarter and at a sixteenth."""
        binding = self.bind(row)
        long = {axis: n for axis, n in lengths(binding).items() if n > _SAFE_LENGTH}
        if not long:
            return True
        efforts = []
        for share in (16, 4):
            wanted = {axis: _power_of_two_below(n // share) for axis, n in long.items()}
            smaller = self._nearest(row, wanted)
            if smaller is None or self.elements(smaller) >= self.elements(row):
                return max(long.values()) <= 16 * _SAFE_LENGTH
            if (effort := self.effort(smaller)) is None:
                return False
            efforts.append(effort)
        small, middle = efforts
        expected_bytes = middle.bytes**2 // max(small.bytes, 1)
        expected_lines = middle.lines**2 // max(small.lines, 1)
        return self._within(Effort(expected_bytes, expected_lines), row, 2)

    def _nearest(self, row: Row, wanted: Mapping[Axis, int]) -> Row | None:
        """With these lengths or the next that the rules allow, whatever the reference takes."""
        for changes in self._rounded_up(row, wanted):
            if (found := self.repaired(resized(self.bind(row), changes), changes)) is not None:
                return found
        return None


def _kept(memo: dict[str, T], key: str, make: Callable[[], T]) -> T:
    if key not in memo:
        if len(memo) == _KEPT:  # fuzzing goes on for hours
            memo.clear()
        memo[key] = make()
    return memo[key]


def without(row: Row, optional: str) -> Row:
    """The row with this input left out."""
    rest = {column: value for column, value in row.items() if column != f"{optional}.shape"}
    return rest | {f"{optional}.present": False}


def _power_of_two_below(n: int) -> int:
    """Or `n` itself, if it is one."""
    return 1 << (n.bit_length() - 1)


def _axes_read(binding: Binding, condition: Condition) -> list[Axis]:
    found = [Axis(name) for name in binding.dimensions if name in condition.names]
    for name in sorted(condition.names):
        tensor, _, fact = name.rpartition(".")
        tensor = tensor or binding.signature.lead
        if fact in ("shape", "size") and tensor in binding.shapes:
            found += axes_of(binding, tensor)
    return list(dict.fromkeys(found))
