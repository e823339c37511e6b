"""Computed columns. A row holds a `Let` in such a column until something reads it."""

from typing import Any

from valfw.errors import SpecError
from valfw.syntax.evaluator import Names
from valfw.syntax.expressions import Expression
from valfw.syntax.scalars import show
from valfw.syntax.values import canonical


class Let:
    """How to compute a column."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression


class Scope:
    """Reads a row without changing it, and computes each `Let` when it is first read."""

    __slots__ = ("_open", "_row", "_seen")

    def __init__(self, row: Names) -> None:
        self._row = row
        self._seen: dict[str, Any] = {}
        self._open: list[str] = []

    def __getitem__(self, name: str) -> Any:
        if name in self._seen:
            return self._seen[name]
        value = self._row[name]
        if type(value) is Let:
            value = self._compute(name, value.expression)
        self._seen[name] = value
        return value

    def holds(self, condition: Expression) -> bool:
        return bool(self._evaluate(condition))

    def _compute(self, name: str, expression: Expression) -> Any:
        if name in self._open:
            circle = " -> ".join([*self._open[self._open.index(name) :], name])
            raise SpecError(expression.location, f"circular let: {circle}")
        self._open.append(name)
        try:
            return canonical(name, self._evaluate(expression))
        except ValueError as error:
            raise SpecError(expression.location, f"let {name!r}: {error}") from None
        finally:
            self._open.pop()

    def _evaluate(self, expression: Expression) -> Any:
        try:
            return expression(self)
        except SpecError as error:
            read = [f"{n} = {show(v)}" for n, v in self._seen.items() if n in expression.names]
            if error.location != expression.location or not read:
                raise
            raise SpecError(error.location, f"{error.cause} (with {', '.join(read)})") from None
