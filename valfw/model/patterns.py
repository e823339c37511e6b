"""Shape patterns such as "... N" or "B+1 2*D", and the sizes that they give to dimensions."""

import bisect
import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

from valfw.errors import NoValue, SpecError
from valfw.syntax.expressions import Expression

Shape = tuple[int, ...]
ELLIPSIS = "..."

_LONGEST = 1 << 40
_VARIADIC = re.compile(r"\.\.\.|\*[A-Za-z_]\w*")


class Term(NamedTuple):
    """One word of a pattern: a name, an expression such as `4` or `B+1`, or a run of axes."""

    text: str
    # Written with `#`: the axis may be 1, and a run may lack its leading axes.
    broadcasts: bool = False
    expression: Expression | None = None

    @property
    def variadic(self) -> bool:
        return self.text.startswith((ELLIPSIS, "*"))

    @property
    def names(self) -> frozenset[str]:
        return self.expression.names if self.expression else frozenset([self.text])


class Pattern:
    def __init__(self, text: str) -> None:
        """Raises ValueError."""
        if not isinstance(text, str):
            raise ValueError(f'a shape is text such as "B N", not {text!r}')
        self.text = text
        self.terms = [_term(word) for word in _words(text)]
        self.names = frozenset(name for term in self.terms for name in term.names)
        runs = [term for term in self.terms if term.variadic]
        if len(runs) > 1:
            raise ValueError(f"{text!r} has more than one run of axes")
        self.run = runs[0] if runs else None

    def split(self, shape: Shape) -> list[tuple[Term, Shape]] | None:
        """The axes that each term stands for, or None if the rank does not fit."""
        spare = len(shape) - len(self.terms)
        if spare < -1 or (spare != 0 and not self.run):
            return None
        parts, start = [], 0
        for term in self.terms:
            stop = start + (spare + 1 if term is self.run else 1)
            parts.append((term, shape[start:stop]))
            start = stop
        return parts

    def shape(self, sizes: Mapping[str, Any]) -> Shape:
        """`sizes` has a number for each name. A run that it lacks has no axes."""
        shape: list[int] = []
        for term in self.terms:
            if term.variadic:
                shape += sizes.get(term.text, ())
            else:
                shape.append(term.expression(sizes) if term.expression else sizes[term.text])
        return tuple(shape)

    def __repr__(self) -> str:
        return repr(self.text)


def _words(text: str) -> list[str]:
    """A space inside parentheses does not end a word."""
    words: list[str] = []
    for part in text.split():
        if words and words[-1].count("(") > words[-1].count(")"):
            words[-1] += f" {part}"
        else:
            words.append(part)
    return words


def _term(word: str) -> Term:
    broadcasts = word.startswith(("#", "*#"))
    text = word.replace("#", "", 1) if broadcasts else word
    if text.isidentifier() or _VARIADIC.fullmatch(text):
        return Term(text, broadcasts)
    try:
        if "," in text:
            raise SpecError(None, "axes are parted by spaces, not commas")
        return Term(text, broadcasts, Expression(text, None))
    except SpecError as error:
        raise ValueError(f"{word!r} is no dimension: {error}") from None


class Sizes:
    """Gathers the sizes of dimensions from shapes. The first to give a size decides it."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        # A number for each dimension and a shape for each run, beside the attributes.
        self.values = dict(given)
        # The first disagreement.
        self.conflict = ""
        # As in jaxtyping, `...` may differ between tensors. It then says nothing of outputs.
        self.ambiguous = False
        self._givers = dict.fromkeys(given, "the attributes")
        self._stretchable: set[str] = set()
        self._sums: list[tuple[str, Term, int]] = []

    def assume(self, sizes: Mapping[str, int], giver: str) -> None:
        """For those that have no size yet."""
        self._givers = dict.fromkeys(sizes, giver) | self._givers
        self.values = dict(sizes) | self.values

    def match(self, tensor: str, pattern: Pattern, shape: Shape) -> None:
        parts = pattern.split(shape)
        if parts is None:
            self._disagree(f"{tensor} has the shape {shape}, which does not fit {pattern}")
            return
        for term, axes in parts:
            if term.expression:
                self._sums.append((tensor, term, axes[0]))
            else:
                self._assign(tensor, term, axes)

    def solve(self) -> None:
        """Find the dimensions that are known only through a term such as `B+1`, and check those."""
        for tensor, term, length in self._sums:
            unknown = term.names - self.values.keys()
            if len(unknown) == 1:
                [name] = unknown
                self.values[name] = self._root(term, name, length)
                self._givers[name] = tensor
        for tensor, term, length in self._sums:
            if term.names <= self.values.keys() and not (term.broadcasts and length == 1):
                right = self._evaluate(term, self.values)
                if right != length:
                    self._disagree(f"{tensor} has {length} for {term.text}, which is {right}")

    def _root(self, term: Term, name: str, length: int) -> int:
        """The least size at which a rising expression reaches `length`."""

        def value(size: int) -> int:
            return self._evaluate(term, self.values | {name: size})

        most = 1
        while most < _LONGEST and value(most) < length:  # most sizes are small
            most *= 16
        return bisect.bisect_left(range(most), length, key=value)

    def _evaluate(self, term: Term, values: Mapping[str, Any]) -> int:
        assert term.expression
        try:
            return int(term.expression(values))
        except NoValue:
            return -1

    def _assign(self, tensor: str, term: Term, axes: Shape) -> None:
        name = term.text
        if name not in self.values:
            self._givers[name] = tensor
            if term.broadcasts:
                self._stretchable.add(name)
            self.values[name] = axes if term.variadic else axes[0]
            return
        known = self.values[name] if term.variadic else (self.values[name],)
        merged = _merged(known, name in self._stretchable, axes, term.broadcasts)
        if not term.broadcasts:
            self._stretchable.discard(name)
        if merged is not None:
            self.values[name] = merged if term.variadic else merged[0]
        elif name == ELLIPSIS and not term.broadcasts:
            self.ambiguous = True
        else:
            here = axes if term.variadic else axes[0]
            first = f"{self.values[name]} in {self._givers[name]}"
            self._disagree(f"{name} is {first}, but {here} in {tensor}")

    def _disagree(self, conflict: str) -> None:
        self.conflict = self.conflict or conflict


def _merged(a: Shape, a_stretches: bool, b: Shape, b_stretches: bool) -> Shape | None:
    """The shape that both stand for, or None if there is none."""
    if a_stretches and b_stretches:
        pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
        both = tuple(m if n == 1 else n for n, m in pairs)[::-1]
        return both if _stretches_to(b, both) else None
    if a_stretches:
        return b if _stretches_to(a, b) else None
    if b_stretches:
        return a if _stretches_to(b, a) else None
    return a if a == b else None


def _stretches_to(shape: Shape, target: Shape) -> bool:
    return all(n in (1, m) for n, m in zip_longest(reversed(shape), reversed(target), fillvalue=1))
