"""Finds datasets by name, in a project's folders and then among the built-in ones."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from valfw.datasets.algebra import Dataset
from valfw.datasets.parser import Parser
from valfw.errors import Location, SpecError, suggest
from valfw.syntax.document import Map, display_name, load
from valfw.syntax.scalars import show

_PACKAGE = Path(__file__).resolve().parent.parent
# Holds the built-in datasets/ and suites/: inside the package in a wheel, beside it in a checkout.
BUILTIN = _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent
SUFFIXES = (".yaml", ".yml")


class Library:
    """The datasets of some folders. Files are read, and entries parsed, when first asked for."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = list(dict.fromkeys(f.absolute() for f in (*folders, BUILTIN / "datasets")))
        self._parser = Parser(self.get)
        self._documents: dict[Path, Map] = {}
        self._datasets: dict[tuple[Path, str], Dataset] = {}
        self._open: list[tuple[Path, str]] = []

    @cached_property
    def files(self) -> list[Path]:
        """Every dataset file, in the order of lookup."""
        paths = (path for folder in self.folders for path in sorted(folder.glob("*")))
        return [path for path in paths if path.suffix.lower() in SUFFIXES]

    def parse(self, node: Any, location: Location) -> Dataset:
        """The dataset that a loaded value describes."""
        return self._parser.parse(node, location)

    def get(self, reference: str, location: Location | None = None) -> Dataset:
        """The dataset `NAME.entry`. `location` is where the reference was written."""
        files = [path for path in self.files if reference.startswith(f"{path.stem}.")]
        for path in files:
            name = reference.removeprefix(f"{path.stem}.")
            if name in self._document(path):
                return self._entry(path, name, location)
        cause = f"unknown dataset {show(reference)}"
        if files:
            known = [f"{path.stem}.{name}" for path in files for name in self.entries(path)]
            raise SpecError(location, cause + suggest(reference, known))
        stem, dot, _ = reference.partition(".")
        if not dot:
            raise SpecError(location, f"{cause}: a reference is written NAME.entry")
        nearest = suggest(stem, [path.stem for path in self.files])
        raise SpecError(location, f"{cause}: no dataset file is named {show(stem)}{nearest}")

    def entries(self, path: Path) -> list[str]:
        """The names of a file's datasets."""
        return list(self._document(path.absolute()))

    def entry(self, path: Path, name: str) -> Dataset:
        """One dataset of a file, which need not lie in the library's folders."""
        document = self._document(path.absolute())
        if name not in document:
            hint = suggest(name, document) or "; the file is empty"
            raise SpecError(document.location, f"no entry {name!r}{hint}")
        return self._entry(path.absolute(), name, None)

    def _document(self, path: Path) -> Map:
        if path not in self._documents:
            document, start = load(path), Location(display_name(path))
            if not isinstance(document, Map | None):
                cause = f"a dataset file maps entry names to datasets, got {show(document)}"
                raise SpecError(start, cause)
            self._documents[path] = document or Map(start)
        return self._documents[path]

    def _entry(self, path: Path, name: str, location: Location | None) -> Dataset:
        key = path, name
        if key in self._open:
            circle = [*self._open[self._open.index(key) :], key]
            names = " -> ".join(f"{file.stem}.{entry}" for file, entry in circle)
            raise SpecError(location, f"circular reference: {names}")
        if key not in self._datasets:
            document = self._document(path)
            self._open.append(key)
            try:
                self._datasets[key] = self.parse(document[name], document.at(name))
            finally:
                self._open.pop()
        return self._datasets[key]


def find(name: str, folders: Sequence[Path]) -> Dataset:
    """The dataset `NAME.entry` or `FILE.yaml:ENTRY`. A file's own folder is looked in first."""
    file, colon, entry = name.rpartition(":")
    if colon and file.lower().endswith(SUFFIXES):
        return Library([Path(file).parent, *folders]).entry(Path(file), entry)
    library = Library(folders)
    if name.lower().endswith(SUFFIXES) and Path(name).is_file():
        entries = ", ".join(library.entries(Path(name))) or "none"
        raise SpecError(None, f"name an entry, as in {name}:ENTRY; the file has {entries}")
    return library.get(name)
