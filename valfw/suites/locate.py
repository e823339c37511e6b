"""Finds the suite files that arguments and settings name, and gives each its id."""

import os
from pathlib import Path

from valfw.datasets.library import BUILTIN, SUFFIXES
from valfw.errors import UsageError, suggest
from valfw.settings import Settings

BUILTIN_SUITES = BUILTIN / "suites"
# No such folder exists. A path in it stands for the generated suite of the operator so named.
GENERATED = BUILTIN / "generated"


def generated_suite(operator: str) -> Path:
    return GENERATED / f"{operator}.yaml"


def builtin_suites() -> list[Path]:
    return _yaml_files(BUILTIN_SUITES)


def project_suites(settings: Settings) -> list[Path]:
    if not settings.suites:
        return _yaml_files(settings.root / "suites")
    found = (path for name in settings.suites for path in suite_files(name, [settings.root]))
    return list(dict.fromkeys(found))


def suite_id(path: Path, settings: Settings) -> str:
    """The path from the project's root. A built-in suite has one id wherever it is installed."""
    if path.parent == GENERATED:
        return f"generated/{path.name}"
    if path.parent == BUILTIN_SUITES and not (settings.root / "suites" / path.name).exists():
        return f"suites/{path.name}"
    if path.parent == BUILTIN_SUITES and settings.root != BUILTIN:
        return f"builtin/{path.name}"
    if path.is_relative_to(settings.root):
        return path.relative_to(settings.root).as_posix()
    return path.as_posix()


def suite_files(name: str, folders: list[Path]) -> list[Path]:
    """`name` is looked for in each folder, the project's root last. Raises UsageError."""
    for folder in folders:
        path = Path(os.path.normpath(folder / name))
        if path.is_file():
            if path.suffix.lower() not in SUFFIXES:
                hint = "; a backend goes after --backend" if path.suffix == ".py" else ""
                raise UsageError(f"{name} is not a suite, which is a .yaml file{hint}")
            return [path]
        if files := _yaml_files(path):
            return files
    if name == "builtin":
        return builtin_suites()
    # A bare name, such as `exp`, is the project's suite of that name or else the built-in one.
    own = {path.stem: path for path in _yaml_files(folders[-1] / "suites")}
    names = {path.stem: path for path in builtin_suites()} | own
    ids = {
        f"{folder}/{path.name}": path
        for path in builtin_suites()
        for folder in ("suites", "builtin")
    }
    if found := (names | ids).get(name):
        return [found]
    if name.startswith("generated/") and name.endswith(".yaml"):
        return [GENERATED / name.removeprefix("generated/")]
    if "/" not in name and not name.lower().endswith(SUFFIXES):
        return [generated_suite(name)]  # if there is such an operator, which planning will tell
    raise no_suite(name, [f"suites/{path.name}" for path in names.values()])


def no_suite(name: str, nearest: list[str]) -> UsageError:
    return UsageError(f"no suite is found at {name!r}{suggest(name, nearest)}")


def _yaml_files(folder: Path) -> list[Path]:
    found: list[Path] = []
    visited: set[str] = set()
    for here, inner, files in os.walk(folder, followlinks=True):
        if os.path.realpath(here) in visited:  # a link has led back to it
            inner.clear()
            continue
        visited.add(os.path.realpath(here))
        inner.sort()
        # Editors leave files such as `.#exp.yaml` about.
        found += [Path(here, f) for f in files if f.lower().endswith(SUFFIXES) and f[0] != "."]
    return sorted(found)


def is_in_suite(nodeid: str) -> bool:
    return nodeid.partition("::")[0].lower().endswith(SUFFIXES)
