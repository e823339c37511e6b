"""Finds the suites of a pytest run, and plans their cases."""

import gc
from collections.abc import Generator, Iterator
from pathlib import Path

import msgspec
import pytest

from valfw.datasets.library import SUFFIXES
from valfw.engine.supervisor import Supervisor
from valfw.errors import ValfwError
from valfw.planning.plan import Plan, Planned
from valfw.plugin.execution import Execution
from valfw.plugin.messages import Collected
from valfw.plugin.nodes import SuiteFile
from valfw.report.model import Known
from valfw.settings import Settings
from valfw.suites import locate
from valfw.suites.reader import Test


class Collection:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._runner = Supervisor(settings)
        self._plan: Plan | None = None
        self._unusable = False
        self.found = Collected()
        self._suites_alone = bool(config.getoption("valfw_run"))
        arguments = config.option.file_or_dir if self._suites_alone else []
        self._selection = locate.select(arguments, settings)
        # A bare `pytest` runs the project's suites, wherever they are and whatever its testpaths.
        bare = config.args_source != config.ArgsSource.ARGS and settings.start == settings.root
        self._adds_suites = self._suites_alone or (bare and not config.option.file_or_dir)

    def tests(self, path: Path, wanted: list[str]) -> Iterator[tuple[Test, list[Planned]]]:
        if self._unusable:
            return iter(())
        if not self._plan:
            self._unusable = True  # unless the next lines get through: say why only once
            self._plan = Plan(self._settings, self._runner.catalog(), self._runner.infer)
            self._unusable = False
            execution = Execution(
                self._config, self._settings, self._plan.catalog, self._runner, self.refuse
            )
            self._config.pluginmanager.register(execution)
        return self._plan.suite(path, wanted)

    def refuse(self, error: ValfwError) -> bool:
        """Note a mistake that decides the exit code. True if it is news."""
        self.found.exit_code = self.found.exit_code or error.exit_code
        new = str(error) not in self.found.errors
        self.found.errors += [str(error)] * new
        return new

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        arguments = self._config.args
        if self._suites_alone:  # they may name built-in suites, which pytest could not find
            self._config.args = []
        # Cases live to the end, so looking for garbage among them would only cost time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return (yield)
        finally:
            self._config.args = arguments
            if self._plan:
                gc.freeze()
            if collecting:
                gc.enable()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and self._adds_suites:
            report.result += [self._file(collector, *item) for item in self._selection.items()]
        return report

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
        if self._adds_suites or file_path.suffix.lower() not in SUFFIXES:
            return None
        if file_path in self._selection or parent.session.isinitpath(file_path):
            return self._file(parent, file_path, [])
        return None

    def _file(self, parent: pytest.Collector, path: Path, wanted: list[str]) -> SuiteFile:
        nodeid = locate.suite_id(path, self._settings)
        return SuiteFile.from_parent(
            parent, path=path, nodeid=nodeid, collection=self, wanted=wanted
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self.found.exit_code and not self._config.getoption("continue_on_collection_errors"):
            items.clear()  # xdist would go on with the rest
        if not (plan := self._plan):
            return
        found, catalog = self.found, plan.catalog
        devices = {name: b.device for name, b in catalog.backends.items() if name != "contract"}
        found.environment = {**catalog.versions, "backends": devices}
        found.selection, found.unavailable = plan.selection.hexdigest(), catalog.unavailable
        # Beside a few chosen cases, the count for whole tests would mislead.
        chosen = self._config.option.keyword or any(
            "[" in a for a in self._config.option.file_or_dir
        )
        for (operator, backend), count in () if chosen else plan.not_offered.items():
            found.not_offered.setdefault(operator, {})[backend] = count
        own = [entry for entry in plan.entries if not entry.shipped]
        found.known = [Known(str(e.location), e.reason, plan.matched[e]) for e in own]
        try:
            found.warnings = [] if found.exit_code else [*plan.warnings()]
        except ValfwError as error:
            self.refuse(error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._runner.close()
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["valfw"] = msgspec.json.encode(self.found)
