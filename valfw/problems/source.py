"""Runs the files of a problem and a solution, with other sizes if asked."""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from valfw.errors import UsageError, suggest

Sizes = Mapping[str, Any]
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)


def read_sizes(settings: Iterable[str]) -> dict[str, Any]:
    """From what follows each `--set`. Raises UsageError."""
    sizes = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals or not name.isidentifier():
            raise UsageError(f"--set takes NAME=VALUE, not {setting!r}")
        try:
            sizes[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            wanted = "a Python literal, such as 64, 0.5 or (8, 16)"
            raise UsageError(f"--set {name}: {text!r} is not {wanted}") from None
    return sizes


def run_file(
    path: Path, name: str, sizes: Sizes | None = None, given: Mapping[str, Any] | None = None
) -> ModuleType:
    """It starts with the `given` names. A size is replaced right after each assignment to it, so
    that what is derived from it follows.

    No bytecode is cached, since a training loop may rewrite a file within the same second.
    """
    tree, sizes = _parsed(path), sizes or {}
    statements, tree.body = tree.body, []
    for statement in statements:
        tree.body.append(statement)
        for size in sizes.keys() & set(_assigned(statement)):
            setting = ast.Assign([ast.Name(size, ast.Store())], _literal(sizes[size]))
            tree.body.append(ast.copy_location(setting, statement))
    code = compile(ast.fix_missing_locations(tree), path, "exec")
    # Triton and torch.compile look for a function's module and source.
    module = sys.modules[name] = ModuleType(name)
    vars(module).update({n: v for n, v in (given or {}).items() if not n.startswith("__")})
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(code, vars(module))
    return module


def assigned_names(path: Path) -> list[str]:
    """Those that the file assigns outside its functions and classes."""
    return list(dict.fromkeys(_assigned(_parsed(path))))


def independent_names(path: Path) -> list[str]:
    """Of those, the ones that are derived from no other."""
    derived = set[str]()
    for statement in _parsed(path).body:
        names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
        if any(isinstance(name.ctx, ast.Load) for name in names):
            derived.update(_assigned(statement))
    return [name for name in assigned_names(path) if name not in derived]


def require_sizes(path: Path, module: ModuleType, sizes: Sizes) -> None:
    """`module` is the problem as it is written. Raises UsageError."""
    names = [name for name in assigned_names(path) if name in vars(module)]
    for name, value in sizes.items():
        if name not in names:
            raise UsageError(
                f"--set {name}: {path} assigns no such name at its top level{suggest(name, names)}"
            )
        if not _is_like(value, own := vars(module)[name]):
            raise UsageError(f"--set {name}: {path} has a value like {own!r:.60}, not {value!r}")


def _is_like(value: Any, own: Any) -> bool:
    if isinstance(own, tuple | list):
        return isinstance(value, tuple | list)
    if type(own) is float:
        return type(value) in (int, float)
    return type(value) is type(own) or type(own) not in (int, bool, str)


def _parsed(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes(), str(path))


def _literal(value: Any) -> ast.expr:
    return ast.parse(repr(value), mode="eval").body


def _assigned(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from _assigned(child)
