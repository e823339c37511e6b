"""The shell command that reruns a case."""

import shlex
from collections.abc import Sequence
from functools import cache

import pytest

from valfw.model.case import Case
from valfw.model.catalog import Catalog
from valfw.settings import Settings


class Repro:
    """Its commands work from the folder where this run was started."""

    def __init__(self, config: pytest.Config, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog = settings, catalog
        self._options = [["--seed", str(settings.seed)]]
        if settings.timeout:
            self._options.append(["--timeout", f"{settings.timeout:g}"])
        # These decide where ids start from, and which settings hold.
        for flag, name in (("-c", "inifilename"), ("--rootdir", "rootdir")):
            if value := config.getoption(name, None):
                self._options.append([f"{flag}={value}" if flag[1] == "-" else f"{flag}{value}"])
        self._options += [
            ["-o", o] for o in config.getoption("override_ini") or [] if "valfw_" in o
        ]
        # A test that is named runs whatever its mode.
        named = any("::" in argument for argument in config.option.file_or_dir)
        self._mode = "all" if named else settings.mode
        self._tail = cache(self._tail_of)
        self._file = cache(self._file_of)

    def command(self, cases: Sequence[Case]) -> str:
        names = []
        for case in cases:
            file, _, name = case.id.partition("::")
            names.append(shlex.quote(f"{self._file(file)}::{name}"))
        return f"valfw run {' '.join(names)} {self._tail(case.backend)}"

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
        options = [["--backend", self._settings.shown(s)] for s in sources] + self._options
        return shlex.join(word for option in options for word in option)
