"""Finds the suite files that arguments and settings name, and gives each its id."""

from collections.abc import Iterable
from os.path import normpath
from pathlib import Path

from valfw.datasets.library import BUILTIN, SUFFIXES
from valfw.errors import UsageError, suggest
from valfw.settings import Settings

BUILTIN_SUITES = BUILTIN / "suites"
# For each file, the tests or cases (`Group::Test[...]`) that are wanted of it; none means all.
Selection = dict[Path, list[str]]


def select(arguments: Iterable[str], settings: Settings) -> Selection:
    """With no arguments: the project's suites, or outside a project the built-in ones."""
    selection: Selection = {}
    whole: set[Path] = set()
    for argument in arguments:
        name, _, inside = argument.partition("::")
        for path in _files(name, [settings.start, settings.root]):
            selection.setdefault(path, []).extend([inside] if inside else [])
            whole |= set() if inside else {path}
    if not selection:
        return {path: [] for path in project_suites(settings) or _yaml_files(BUILTIN_SUITES)}
    return {path: [] if path in whole else wanted for path, wanted in selection.items()}


def project_suites(settings: Settings) -> list[Path]:
    if not settings.suites:
        return _yaml_files(settings.root / "suites")
    return [*dict.fromkeys(p for name in settings.suites for p in _files(name, [settings.root]))]


def suite_id(path: Path, settings: Settings) -> str:
    """The path from the project's root. A built-in suite has one id wherever it is installed."""
    if path.parent == BUILTIN_SUITES and not (settings.root / "suites" / path.name).exists():
        return f"suites/{path.name}"
    if path.parent == BUILTIN_SUITES and settings.root != BUILTIN:
        return f"builtin/{path.name}"
    return (
        path.relative_to(settings.root) if path.is_relative_to(settings.root) else path
    ).as_posix()


def _files(name: str, folders: list[Path]) -> list[Path]:
    builtin = {path.stem: path for path in _yaml_files(BUILTIN_SUITES)}
    for folder in folders:
        path = Path(normpath(folder / name))
        if path.is_file():
            if path.suffix.lower() not in SUFFIXES:
                hint = "; a backend goes after --backend" if path.suffix == ".py" else ""
                raise UsageError(f"{name} is not a suite, which is a .yaml file{hint}")
            return [path]
        if files := _yaml_files(path):
            return files
    if name == "builtin":
        return list(builtin.values())
    # A bare name, such as `exp`, is the project's suite of that name or else the built-in one.
    own = {path.stem: path for path in _yaml_files(folders[-1] / "suites")}
    names = {**builtin, **own}
    for prefix in ("suites", "builtin"):
        names |= {f"{prefix}/{path.name}": path for path in builtin.values()}
    if name in names:
        return [names[name]]
    nearest = [*builtin, *own] if "/" not in name else [f"suites/{p.name}" for p in names.values()]
    raise UsageError(f"no suite is found at {name!r}{suggest(name, nearest)}")


def _yaml_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    # Editors leave files such as `.#exp.yaml` about.
    return sorted(path for path in found if not path.name.startswith("."))
