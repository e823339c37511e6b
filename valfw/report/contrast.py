"""What sets some failures apart from the passing cases of the same kernel.

A set of conditions earns the log of the odds against failures that fell at random all meeting
it, and pays for each condition. Sets of passing cases are integers, one bit a case.
"""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import and_
from typing import Any, NamedTuple

from valfw.model.case import Row
from valfw.report.conditions import LACKING, Condition, Trait, has_fill, is_empty, traits

# Two failures are often one row in two variations, and so agree in nearly everything.
_FEWEST_FAILURES = 3
_MOST_TERMS = 3
_BEAM = 6
# What a condition must earn beyond its own cost: odds of about 400 to 1.
_EVIDENCE = 6.0
# The share of passing cases that a condition must rule out, of those that the others leave.
_SHARE = 0.3


class _Term(NamedTuple):
    order: int
    condition: Condition
    of_fills: bool
    passes: int

    @property
    def cost(self) -> float:
        return self.condition.cost


class _Column:
    """One trait of the passing rows."""

    def __init__(self, trait: Trait, rows: Sequence[Row]) -> None:
        self._read = trait.read
        self._rows = rows
        self.masks: dict[str, int] = {}

    @cached_property
    def values(self) -> list[Any]:
        return [self._read(row) for row in self._rows]

    @cached_property
    def distinct(self) -> set[Any]:
        return set(self.values)


class Contrast:
    """The cases of one kernel and fixture. The work on those that pass is shared by its groups."""

    def __init__(self, passing: Sequence[Row], failing: Sequence[Row]) -> None:
        self._passing = passing
        self._failing = failing

    @cached_property
    def _columns(self) -> list[tuple[Trait, _Column]]:
        found = traits([*self._passing, *self._failing])
        return [(trait, _Column(trait, self._passing)) for trait in found]

    @cached_property
    def _not_empty(self) -> int:
        return _mask([not is_empty(row) for row in self._passing])

    @cached_property
    def _filled(self) -> int:
        return _mask([has_fill(row) for row in self._passing])

    def only(self, failures: Sequence[Row]) -> list[str]:
        """Conditions that all of `failures` meet, and that passing cases mostly do not."""
        if len(failures) < _FEWEST_FAILURES or not self._passing:
            return []
        # That a wrong kernel passes on empty tensors tells nothing.
        everything = (1 << len(self._passing)) - 1
        passes = everything if any(map(is_empty, failures)) else self._not_empty
        # Suites try odd values on a few shapes alone, which would then take the blame.
        by_value = all(map(has_fill, failures)) and passes & ~self._filled
        if by_value:
            passes &= self._filled
        terms = _search(self._terms(failures), passes, len(failures))
        statements = _statements([term.condition for term in terms])
        few = passes.bit_count() < len(self._passing) * (1 - _SHARE)
        if by_value and few and len(failures) >= 8 and not any(term.of_fills for term in terms):
            return ["only with fills other than the default", *statements]
        return statements

    def _terms(self, failures: Sequence[Row]) -> list[_Term]:
        terms: list[_Term] = []
        for trait, column in self._columns:
            failing = {trait.read(row) for row in failures}
            if None in failing or LACKING in failing:
                continue
            for condition in trait.propose(failing, failing | column.distinct):
                text, holds = condition.text, condition.holds
                if text not in column.masks:
                    # A row that does not tell is not ruled out.
                    meets = {v for v in column.distinct - {LACKING} if v is None or holds(v)}
                    column.masks[text] = _mask([value in meets for value in column.values])
                terms.append(_Term(len(terms), condition, trait.of_fills, column.masks[text]))
        return terms


def _statements(conditions: list[Condition]) -> list[str]:
    """Each subject is named once: "only when the last dimension is odd and above 8"."""
    texts: dict[str, str] = {}
    for condition in conditions:
        if condition.subject in texts:
            texts[condition.subject] += f" and {condition.claim}"
        else:
            texts[condition.subject or condition.text] = condition.text
    return [f"only {text}" for text in texts.values()]


def _mask(bits: list[bool]) -> int:
    """They are read as binary digits, which is far quicker than shifting each in."""
    return int(bytes(bits).translate(bytes.maketrans(b"\0\1", b"01")), 2)


def _search(terms: list[_Term], passes: int, failures: int) -> tuple[_Term, ...]:
    def left(chosen: Sequence[_Term]) -> int:
        return reduce(and_, (term.passes for term in chosen), passes).bit_count()

    def doubt(passing: int) -> float:
        """The log of the number of ways to place the failures among them and `passing` more."""
        return math.lgamma(failures + passing + 1) - math.lgamma(passing + 1)

    def earns_its_place(term: _Term, chosen: tuple[_Term, ...]) -> bool:
        before, after = left([other for other in chosen if other is not term]), left(chosen)
        gain = doubt(before) - doubt(after)
        return after <= before * (1 - _SHARE) and gain >= term.cost + _EVIDENCE

    def rank(chosen: tuple[_Term, ...]) -> tuple[float, list[int]]:
        price = sum(term.cost + _EVIDENCE for term in chosen)
        return doubt(left(chosen)) + price, [term.order for term in chosen]

    beam: list[tuple[_Term, ...]] = [()]
    sound: list[tuple[_Term, ...]] = [()]
    for _ in range(_MOST_TERMS):
        grown = {tuple(sorted((*old, term))) for old in beam for term in terms if term not in old}
        ranked = sorted(grown, key=rank)
        for chosen in ranked:
            if all(earns_its_place(term, chosen) for term in chosen):
                sound.append(chosen)
                break
        beam = ranked[:_BEAM]
    return min(sound, key=rank)
