"""The suites, tests and cases that the user named."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from valfw.model.catalog import Catalog
from valfw.names import GRADIENT_SUFFIX
from valfw.settings import Settings
from valfw.suites import locate

# Among the tests that are wanted of a file, it stands for all that the mode has.
WHOLE = ""


@dataclass
class Selection:
    # For each file, the tests or cases (`Group::Test[...]`) that are wanted of it; none means all.
    wanted: dict[Path, list[str]] = field(default_factory=dict)
    # Each argument, with its files.
    named: dict[str, list[Path]] = field(default_factory=dict)


def select(arguments: Sequence[str], settings: Settings, catalog: Catalog) -> Selection:
    """With no arguments: the project's suites, or outside a project the built-in ones."""
    if not arguments:
        return Selection({path: [] for path in default_suites(settings, catalog)})
    selection = Selection()
    for argument in arguments:
        name, _, inside = argument.partition("::")
        files = locate.suite_files(name, [settings.start, settings.root])
        # The suite of an operator's gradients has other tests and cases than the one named.
        paths = _resolved(files, settings, catalog, gradients=not inside)
        selection.named[argument] = paths
        for path in paths:
            selection.wanted.setdefault(path, []).append(inside or WHOLE)
    for wanted in selection.wanted.values():
        if set(wanted) == {WHOLE}:
            wanted.clear()
    return selection


def default_suites(settings: Settings, catalog: Catalog) -> list[Path]:
    return _resolved(locate.project_suites(settings) or locate.builtin_suites(), settings, catalog)


def _resolved(
    paths: list[Path], settings: Settings, catalog: Catalog, gradients: bool = True
) -> list[Path]:
    """A built-in suite is not for a project's operator that has taken its name."""
    found = []
    for path in paths:
        operator = catalog.operators.get(path.stem)
        if path.parent == locate.GENERATED and not operator:
            own = [path.stem for path in locate.project_suites(settings) if path.exists()]
            raise locate.no_suite(path.stem, [*catalog.operators, *own])
        hidden = path.parent == locate.BUILTIN_SUITES and operator and not operator.builtin
        found.append(locate.generated_suite(path.stem) if hidden else path)
        backward = path.stem + GRADIENT_SUFFIX
        offered = any(backward in backend.kernels for backend in catalog.backends.values())
        if gradients and offered and path.parent in (locate.GENERATED, locate.BUILTIN_SUITES):
            found.append(locate.generated_suite(backward))
    return found
