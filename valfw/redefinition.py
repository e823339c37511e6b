"""Tells a definition that is run again from a second one of the same name."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# While a project's file is being imported, the names that it has defined so far.
_defined: list[set[tuple[str, str]]] = []


@contextmanager
def loading() -> Iterator[None]:
    """Within one import, even a loop or a factory may define each name only once."""
    _defined.append(set())
    try:
        yield
    finally:
        _defined.pop()


def claim(
    kind: str, name: str, code: Callable[..., Any], earlier: Callable[..., Any] | None
) -> None:
    """Raises ValueError unless `code` is `earlier` again, from a reload or a notebook's cell."""
    repeated = bool(_defined) and (kind, name) in _defined[-1]
    if _defined:
        _defined[-1].add((kind, name))
    if earlier is None:
        return
    old, new = inspect.unwrap(earlier), inspect.unwrap(code)
    # A file that is imported under two names runs twice, each time with globals of its own.
    same_run = repeated and _globals(old) is _globals(new)
    if same_run or not (_place(old) == _place(new) or (_typed_in(old) and _typed_in(new))):
        raise ValueError(f"a second {kind} has the name {name!r}; the first is at {_place(old)}")


def require_rerun(kind: str, code: Callable[..., Any], earlier: Callable[..., Any]) -> None:
    """The same for what belongs to an object, which a reload makes anew and a cell may not."""
    if not (_typed_in(inspect.unwrap(earlier)) and _typed_in(inspect.unwrap(code))):
        raise ValueError(f"the backend already has a {kind}")


def _globals(code: Callable[..., Any]) -> dict[str, Any] | None:
    return getattr(code, "__globals__", None)


def _typed_in(code: Callable[..., Any]) -> bool:
    return "__file__" not in (_globals(code) or {"__file__": ""})


def _place(code: Callable[..., Any]) -> str:
    body = getattr(code, "__code__", None)
    return f"{body.co_filename}:{body.co_firstlineno}" if body else repr(code)
