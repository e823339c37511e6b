"""Evaluates a checked syntax tree with simpleeval, at a bounded cost."""

import ast
import math
import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, Protocol

import simpleeval

from valfw.limits import MAX_EXPRESSION_STEPS, MAX_INTEGER_BITS, MAX_NESTING

_SEQUENCES = (list, str)
_SIZED = (list, str, dict)


class Names(Protocol):
    """Whatever gives a column's value by its name, and raises KeyError for no such column."""

    def __getitem__(self, name: str, /) -> Any: ...


def _limit_steps(steps: int) -> None:
    if steps > MAX_EXPRESSION_STEPS:
        raise ValueError(f"it is past the limit of {MAX_EXPRESSION_STEPS:,} steps")


def _limit_bits(bits: int) -> None:
    if bits > MAX_INTEGER_BITS:
        raise ValueError(f"an integer is past the limit of {MAX_INTEGER_BITS:,} bits")


# One call of each of these could exhaust time or memory, so they look before they compute.


def _multiply(a: Any, b: Any) -> Any:
    if isinstance(a, _SEQUENCES) and isinstance(b, int):
        _limit_steps(len(a) * b)
    elif isinstance(b, _SEQUENCES) and isinstance(a, int):
        _limit_steps(len(b) * a)
    return a * b


def _power(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int) and b >= 0:
        _limit_bits((a.bit_length() - 1) * b)
        return a**b
    return math.pow(a, b)


def _shift(a: Any, b: Any) -> Any:
    _limit_bits(operator.index(b))
    return a << b


def _modulo(a: Any, b: Any) -> Any:
    if isinstance(a, str):
        raise TypeError("'%' takes numbers")
    return a % b


def _range(*bounds: int) -> list[int]:
    numbers = range(*bounds)[: MAX_EXPRESSION_STEPS + 1]
    _limit_steps(len(numbers))
    return list(numbers)


def _prod(items: list[Any]) -> Any:
    def times(a: Any, b: Any) -> Any:
        if isinstance(a, int):
            _limit_bits(a.bit_length())
        return a * +b

    return reduce(times, items, 1)


def _broadcastable(a: list[int], b: list[int]) -> bool:
    return all(n == m or 1 in (n, m) for n, m in zip(reversed(a), reversed(b), strict=False))


def _round(value: float, digits: int | None = None) -> float:
    _limit_bits(abs(digits or 0))
    return round(value, digits)


OPERATORS = simpleeval.DEFAULT_OPERATORS | {
    ast.Add: operator.add,
    ast.Mult: _multiply,
    ast.Pow: _power,
    ast.LShift: _shift,
    ast.RShift: operator.rshift,
    ast.Mod: _modulo,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "all": all,
    "any": any,
    "broadcastable": _broadcastable,
    "ceil": math.ceil,
    "distinct": lambda items: len(set(items)) == len(items),
    "float": float,
    "floor": math.floor,
    "gcd": math.gcd,
    "int": int,
    "len": len,
    "list": list,
    "log2": math.log2,
    "max": max,
    "min": min,
    "prod": _prod,
    "range": _range,
    "reversed": lambda items: items[::-1],
    "round": _round,
    "sorted": sorted,
    "sqrt": math.sqrt,
    "str": lambda value: str(value),
    "sum": lambda items: sum(items),
    "zip": lambda *lists: [list(items) for items in zip(*lists, strict=True)],
}


class Evaluator(simpleeval.SimpleEval):  # type: ignore[misc]
    """Adds lists, mappings and comprehensions, and counts the steps of each evaluation."""

    def __init__(self) -> None:
        super().__init__(OPERATORS, FUNCTIONS)
        self.nodes |= {
            ast.List: self._eval_list,
            ast.Tuple: self._eval_list,
            ast.Dict: self._eval_dict,
            ast.ListComp: self._eval_comprehension,
            ast.GeneratorExp: self._eval_comprehension,
        }

    def run(self, tree: ast.expr, row: Names) -> Any:
        self.row = row
        self.variables: dict[str, Any] = {}
        self.steps = 0
        return self._eval(tree)

    def _eval(self, node: ast.expr) -> Any:
        value = self.nodes[type(node)](node)
        self.steps += 1
        if type(value) is int:
            if value.bit_length() > MAX_INTEGER_BITS:
                _limit_bits(value.bit_length())
        elif isinstance(value, _SIZED):
            self._weigh(value, 0)
        return value

    def _weigh(self, value: Any, depth: int) -> None:
        # In depth: a list that holds another many times is cheap to make but dear to compare.
        self.steps += len(value)
        _limit_steps(self.steps)
        if depth > MAX_NESTING:
            raise ValueError(f"nesting is past the limit of {MAX_NESTING} levels")
        if not isinstance(value, str):
            for item in [*value, *value.values()] if isinstance(value, dict) else value:
                if isinstance(item, _SIZED):
                    self._weigh(item, depth + 1)

    def _eval_name(self, node: ast.Name) -> Any:
        if node.id in self.variables:
            return self.variables[node.id]
        try:
            return self.row[node.id]
        except KeyError:
            raise ValueError(f"this row has no column {node.id!r}") from None

    def _eval_list(self, node: ast.List) -> list[Any]:
        items = []
        for item in node.elts:
            if isinstance(item, ast.Starred):
                items.extend(self._eval(item.value))
            else:
                items.append(self._eval(item))
        return items

    def _eval_dict(self, node: Any) -> dict[str, Any]:
        items = zip(node.keys, node.values, strict=True)
        return {key.value: self._eval(value) for key, value in items}

    def _eval_comprehension(self, node: ast.ListComp) -> list[Any]:
        outer, self.variables = self.variables, dict(self.variables)
        items = [self._eval(node.elt) for _ in self._loop(node.generators)]
        self.variables = outer
        return items

    def _loop(self, loops: list[ast.comprehension]) -> Iterator[None]:
        if not loops:
            yield
            return
        for item in self._eval(loops[0].iter):
            _limit_steps(self.steps)
            self._assign(loops[0].target, item)
            if all(map(self._eval, loops[0].ifs)):
                yield from self._loop(loops[1:])

    def _assign(self, target: Any, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.variables[target.id] = value
        else:
            for part, item in zip(target.elts, value, strict=True):
                self._assign(part, item)
