"""The expressions of `let` and `where`: a small, safe subset of Python over a row's columns."""

import ast
import math
import warnings
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from valfw.errors import Location, NoValue, SpecError, suggest
from valfw.limits import MAX_EXPRESSION_LENGTH
from valfw.syntax.document import Map, Seq
from valfw.syntax.evaluator import FUNCTIONS, OPERATORS, Evaluator, Names
from valfw.syntax.scalars import show
from valfw.syntax.values import canonical, kind_of

_CONSTANTS = {"true": True, "false": False, "null": None, "inf": math.inf, "nan": math.nan}
_PLAIN_NODES = (
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.IfExp, ast.Compare, ast.JoinedStr),
    *(ast.And, ast.Or, ast.Load, *OPERATORS),
)
_REMEMBERED = 4096
_LITERALS = (
    *(ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Dict),
    *(ast.ListComp, ast.GeneratorExp),
)


class Expression:
    """Parsed and checked once, then called on rows. `names` are the columns that it reads."""

    def __init__(self, text: str, location: Location | None) -> None:
        self.text = text
        self.location = location
        checker = _Checker()
        try:
            self._tree = checker.visit(_parse(text))
        except SyntaxError as error:
            raise self._error("invalid expression", error.msg) from None
        except ValueError as error:
            raise self._error("invalid expression", error) from None
        except (RecursionError, MemoryError):
            raise self._error("invalid expression", "it is nested too deeply") from None
        self.names = frozenset(checker.names)
        self._evaluator = Evaluator()

    def __call__(self, row: Names) -> Any:
        try:
            return self._evaluator.run(self._tree, row)
        except (ArithmeticError, LookupError) as error:
            cause = f"no key {error}" if isinstance(error, KeyError) else error
            raise self._error("cannot evaluate", cause, NoValue) from None
        except (TypeError, ValueError) as error:
            raise self._error("cannot evaluate", error) from None
        except RecursionError:
            raise self._error("cannot evaluate", "it is nested too deeply") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text, self.location)

    def __repr__(self) -> str:
        return self.text

    def _error(self, what: str, cause: object, kind: type[SpecError] = SpecError) -> SpecError:
        return kind(self.location, f"{what} {show(self.text)}: {cause}")


class Condition(Expression):
    """A `where`. One that is not true or false is refused, since it would hold for every row."""

    _outcomes: tuple[type, ...] = (bool,)

    def __init__(self, text: str, location: Location | None) -> None:
        super().__init__(text, location)
        self._tree = self._as_test(self._tree)
        self._remembered: dict[str, bool] = {}

    def holds(self, names: Mapping[str, Any]) -> bool:
        """It holds if a name is missing, and does not if it has no value, as `H % 0` has none."""
        # Generating a suite asks about the same few values again and again.
        key = repr([names.get(name, ...) for name in self.names])
        if key not in self._remembered:
            if len(self._remembered) > _REMEMBERED:
                self._remembered.clear()
            try:
                self._remembered[key] = not self.names <= names.keys() or self(names)
            except NoValue:
                self._remembered[key] = False
        return self._remembered[key]

    def __call__(self, row: Names) -> bool:
        value = super().__call__(row)
        # `n and ...` gives 0 where it stops early.
        stopped = type(value) is int and value == 0 and isinstance(self._tree, ast.BoolOp)
        if not (isinstance(value, self._outcomes) or stopped):
            raise self._error("the condition", f"it gives {show(value)}, not true or false")
        return bool(value)

    def clauses(self) -> list[Self]:
        """The operands of an outermost `and`, in order; else just this condition."""
        tree = _parse(self.text)
        if not (isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)):
            return [self]
        parts = [type(self)(ast.unparse(part), self.location) for part in tree.values]
        return [clause for part in parts for clause in part.clauses()]

    def _as_test(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            node.values = [self._as_test(value) for value in node.values]
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            self._as_test(node.operand)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod | ast.BitAnd):
            return ast.Compare(node, [ast.NotEq()], [ast.Constant(0)])  # as in `n % 4`
        elif isinstance(node, ast.Name) and node.id == "inplace":  # a tensor's name, or null
            return ast.Compare(node, [ast.NotEq()], [ast.Constant(None)])
        elif isinstance(node, _LITERALS) and not isinstance(getattr(node, "value", None), bool):
            cause = f"{ast.unparse(node)} is not true or false; to allow several, write `a in [..]`"
            raise self._error("invalid condition", cause)
        return node


class Filter(Condition):
    """The `where` of a dataset, in which any number also counts, as in Python."""

    _outcomes = (bool, int, float)


C = TypeVar("C", bound=Condition)


def read_where(node: Map, kind: type[C]) -> list[C]:
    """A mapping's `where`: one expression, or a list of them that must all hold."""
    given = node["where"]
    items = [(given, node.at("where"))]
    if isinstance(given, Seq):
        items = [(item, given.at(index)) for index, item in enumerate(given)]
    for item, location in items:
        if not isinstance(item, str | bool):
            raise SpecError(location, f"where takes an expression, got {show(item)}")
    return [kind(str(item), location) for item, location in items]


def _parse(text: str) -> ast.expr:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise ValueError(f"it is past the limit of {MAX_EXPRESSION_LENGTH:,} characters")
    if not text.strip():
        raise ValueError("it is empty")
    with warnings.catch_warnings(action="ignore"):
        # The brackets let an expression run over several lines.
        return ast.parse(f"({text}\n)" if "\n" in text else text.strip(), mode="eval").body


class _Checker(ast.NodeTransformer):
    """Refuses what is not in the subset, turns `a.shape` into one name, and gathers the names."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.variables: frozenset[str] = frozenset()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _PLAIN_NODES):
            raise ValueError(f"{ast.unparse(node) or type(node).__name__!r} is not allowed")
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, int | float | str | None):
            return self.generic_visit(node)
        if isinstance(node.value, str):
            node.value.encode()  # Refuses a lone surrogate, which no report could hold.
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in self.variables:
            if node.id in _CONSTANTS:
                return ast.Constant(_CONSTANTS[node.id])
            self.names.add(node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not isinstance(node.value, ast.Name) or node.attr.startswith("_"):
            raise ValueError("attributes are not allowed")
        return self.visit_Name(ast.Name(f"{node.value.id}.{node.attr}"))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name not in FUNCTIONS:
            raise ValueError(f"unknown function {show(name)}{suggest(name, FUNCTIONS)}")
        if node.keywords:
            raise ValueError("functions take no keyword arguments")
        node.args = [self.visit(argument) for argument in node.args]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        # A row spells `F32` as "f32", so `dtype == "F32"` would otherwise never hold.
        column, other = node.left, node.comparators[0]
        if isinstance(column, ast.Name) and kind_of(column.id) in ("dtype", "layout", "memory"):
            is_equality = isinstance(node.ops[0], ast.Eq | ast.NotEq)
            for item in [other] if is_equality else getattr(other, "elts", []):
                if isinstance(item, ast.Constant) and isinstance(item.value, str):
                    item.value = canonical(column.id, item.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        node.value = self.visit(node.value)
        if isinstance(node.slice, ast.Slice):
            super().generic_visit(node.slice)
        else:
            node.slice = self.visit(node.slice)
        return node

    def visit_List(self, node: ast.List | ast.Tuple) -> ast.AST:
        for index, item in enumerate(node.elts):
            if isinstance(item, ast.Starred):
                item.value = self.visit(item.value)
            else:
                node.elts[index] = self.visit(item)
        return node

    visit_Tuple = visit_List

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        if not all(isinstance(key, ast.Constant) and type(key.value) is str for key in node.keys):
            raise ValueError("the keys of a mapping must be text in quotes")
        return super().generic_visit(node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        if node.format_spec or node.conversion != -1:
            raise ValueError("an f-string takes plain {fields} only")
        return super().generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> ast.AST:
        outer = self.variables
        for loop in node.generators:
            loop.iter = self.visit(loop.iter)
            for target in ast.walk(loop.target):
                if isinstance(target, ast.Name):
                    self.variables |= {target.id}
                elif not isinstance(target, ast.Tuple | ast.Store):
                    raise ValueError("a loop takes plain names only")
            loop.ifs = [self.visit(test) for test in loop.ifs]
        node.elt = self.visit(node.elt)
        self.variables = outer
        return node

    visit_GeneratorExp = visit_ListComp
