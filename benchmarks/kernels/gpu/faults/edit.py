"""Changed copies of installed modules, so that others' code stays out of the repository."""

import sys
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from inspect import getsource
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType


@dataclass(frozen=True)
class Edit:
    """Keep the number of lines: Triton's cache then still knows the module's other kernels."""

    old: str
    new: str
    # How often `old` occurs. Each occurrence is replaced.
    count: int = 1

    def apply(self, source: str, module: str) -> str:
        if (found := source.count(self.old)) != self.count:
            raise ValueError(f"{module} has {self.old!r} {found} times, not {self.count}")
        return source.replace(self.old, self.new)


@cache
def _folder() -> TemporaryDirectory[str]:
    # It lasts as long as the process, since FlagGems reads the source again at the first call.
    return TemporaryDirectory(prefix="planted_")


@cache
def edited(module: str, edit: Edit | None) -> ModuleType:
    """A copy of `module` with the edit made, or the module itself if there is none."""
    original = import_module(module)
    if edit is None:
        return original
    source = edit.apply(getsource(original), module)
    name = f"planted_{sha256(source.encode()).hexdigest()[:16]}"
    path = Path(_folder().name, f"{name}.py")
    path.write_text(source, encoding="utf-8")
    spec = spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    copy = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(copy)
    return copy
