"""The shell command that reruns a case."""

import shlex
from collections.abc import Sequence
from functools import cache

from valfw.model.case import Case
from valfw.model.catalog import Catalog
from valfw.settings import Settings


class Repro:
    """Its commands work from the folder where this run was started."""

    def __init__(
        self, settings: Settings, catalog: Catalog, options: Sequence[str], mode: str
    ) -> None:
        """`options` are further words that every command needs, and `mode` has all the cases."""
        self._settings, self._catalog, self._mode = settings, catalog, mode
        self._options = ["--seed", str(settings.seed)]
        if settings.timeout:
            self._options += ["--timeout", f"{settings.timeout:g}"]
        self._options += options
        self._tail = cache(self._tail_of)
        self._file = cache(self._file_of)

    def command(self, cases: Sequence[Case]) -> str:
        names = []
        for case in cases:
            file, _, name = case.id.partition("::")
            names.append(shlex.quote(f"{self._file(file)}::{name}"))
        return f"valfw run {' '.join(names)} {self._tail(cases[-1].backend)}"

    def whole_suite(self, case_id: str, backend: str) -> str:
        """For a case that needs earlier calls, where it is not known which."""
        file = shlex.quote(self._file(case_id.partition("::")[0]))
        return f"valfw run {file} --mode {self._mode} {self._tail(backend)}"

    def _file_of(self, file: str) -> str:
        path = self._settings.root / file
        shown = self._settings.shown(path) if path.exists() else file  # else it is built in
        return f"./{shown}" if shown.startswith(("-", "@")) else shown

    def _tail_of(self, backend: str) -> str:
        source = self._catalog.backends[backend].source
        needed = (source, *self._catalog.definers)
        sources = [s for s in self._settings.backends if s in needed] or [source]
        backends = [word for s in sources for word in ("--backend", self._settings.shown(s))]
        return shlex.join([*backends, *self._options])
