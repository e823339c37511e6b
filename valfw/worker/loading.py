"""Imports the files, modules and entry points that hold operators, backends and fixtures."""

import importlib
import importlib.util
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from valfw import redefinition
from valfw.backends.base import Backend
from valfw.errors import Unavailable, UsageError, raised, suggest
from valfw.names import BUILTIN_BACKENDS
from valfw.operators.registry import builtin_only


def load(source: str, names: list[str]) -> ModuleType:
    """A built-in backend's name, a file or a module. `names` are others that it might mean."""
    try:
        if source in BUILTIN_BACKENDS:
            with builtin_only():
                return importlib.import_module(f"valfw.kernels.{source}")
        with redefinition.loading():
            if source.endswith(".py"):
                return _file(Path(source))
            return importlib.import_module(source)
    except (Unavailable, KeyboardInterrupt):
        raise
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
            hint = suggest(source, [*BUILTIN_BACKENDS, *names])
            raise UsageError(f"no backend, file or module is named {source!r}{hint}") from None
        raise explained(source, error) from None


def installed() -> list[Backend]:
    """Load what packages ship through the entry point group `valfw`."""
    backends = []
    for point in entry_points(group="valfw"):
        try:
            backends += backends_in(point.load())
        except Unavailable:
            continue
        except Exception as error:
            raise explained(f"the entry point {point.name} = {point.value}", error) from None
    return backends


def backends_in(loaded: Any) -> list[Backend]:
    values = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
    items: list[Any] = []
    for value in values:
        items += value if type(value) in (list, tuple) else [value]
    return list(dict.fromkeys(item for item in items if isinstance(item, Backend)))


def explained(source: str, error: BaseException) -> UsageError:
    if isinstance(error, SyntaxError):
        return UsageError(f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}")
    text = raised(error)
    return UsageError(text if source in text else f"{source}: {text}")


def _file(path: Path) -> ModuleType:
    """Import it under its own name where that is free, so that its neighbours share it."""
    if not path.is_file():
        raise UsageError(f"no such file: {path}")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    name = path.stem.replace(".", "_")
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
