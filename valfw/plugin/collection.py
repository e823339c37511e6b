"""Finds the suites of a pytest run, and has their cases planned."""

import gc
import os
import pickle
from collections.abc import Generator, Iterator
from functools import cached_property, partial
from pathlib import Path

import pytest

from valfw.datasets.library import SUFFIXES
from valfw.engine.supervisor import Supervisor
from valfw.errors import ValfwError
from valfw.planning import self_test
from valfw.planning.plan import Plan, Planned
from valfw.plugin.execution import Execution
from valfw.plugin.messages import COLLECTED
from valfw.plugin.nodes import CaseItem, SuiteFile
from valfw.plugin.progress import Waiting
from valfw.report.formatting import some
from valfw.report.model import Known
from valfw.settings import Settings
from valfw.suites import locate
from valfw.suites.reader import Test

# Options by which pytest runs some of the collected cases.
_FILTERS = ("keyword", "markexpr", "deselect", "lf")


class Collection:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings, self._found = config, settings, config.stash[COLLECTED]
        self._supervisor = Supervisor(settings, Waiting(config))
        self._plan: Plan | None = None
        self._unusable = False
        given = list(config.option.file_or_dir)
        # The arguments that valfw finds by itself; pytest walks to the files of the others.
        self._arguments = [argument for argument in given if self._is_virtual(argument)]
        self._takes_all = bool(given) and given == self._arguments
        if config.getoption("valfw_run"):
            self._arguments, self._takes_all = given, True
        # A bare `pytest` runs the project's suites, wherever they are and whatever its testpaths.
        self._bare = not given and settings.start == settings.root

    def _is_virtual(self, argument: str) -> bool:
        """The id of a built-in or generated suite, which is no file of the project's."""
        name = argument.partition("::")[0]
        return name.endswith(".yaml") and not (self._settings.start / name).exists()

    def _planner(self) -> Plan | None:
        """The worker starts only once there is a suite. Raises ValfwError, the first time."""
        if not self._plan and not self._unusable:
            self._unusable = True  # unless the next lines get through
            catalog = self._supervisor.catalog()
            self._plan = Plan(self._settings, catalog, self._supervisor)
            execution = Execution(self._config, self._settings, catalog, self._supervisor)
            self._config.pluginmanager.register(execution)
        return self._plan

    def _tests(self, path: Path, wanted: list[str]) -> Iterator[tuple[Test, list[Planned]]]:
        if plan := self._planner():
            yield from plan.suite(path, wanted)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        arguments = self._config.args
        for_pytest = [argument for argument in arguments if argument not in self._arguments]
        self._config.args = [] if self._takes_all else for_pytest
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
        finds_suites = self._arguments or self._takes_all or self._bare
        if isinstance(collector, pytest.Session) and finds_suites:
            try:
                if plan := self._planner():
                    wanted = plan.select(self._arguments).wanted
                    report.result += [self._file(collector, *item) for item in wanted.items()]
            except ValfwError as error:
                self._found.refuse(error)
        return report

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
        if self._takes_all or self._bare or file_path.suffix.lower() not in SUFFIXES:
            return None
        if parent.session.isinitpath(file_path) or file_path in self._project_suites:
            return self._file(parent, file_path, [])
        return None

    @cached_property
    def _project_suites(self) -> list[Path]:
        try:
            return locate.project_suites(self._settings) or locate.builtin_suites()
        except ValfwError as error:
            self._found.refuse(error)
            return []

    def _file(self, parent: pytest.Collector, path: Path, wanted: list[str]) -> SuiteFile:
        nodeid, tests = locate.suite_id(path, self._settings), partial(self._tests, path, wanted)
        return SuiteFile.from_parent(parent, path=path, nodeid=nodeid, tests=tests)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._plan and not self._found.exit_code:
            try:
                self._describe(self._plan)
            except ValfwError as error:
                self._found.refuse(error)
        if self._found.exit_code and not self._config.getoption("continue_on_collection_errors"):
            items.clear()  # xdist would go on with the rest

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        ids = {item.nodeid for item in session.items if isinstance(item, CaseItem)}
        self._found.cases = len(ids)

    def _describe(self, plan: Plan) -> None:
        scope, catalog, option = self._found.scope, plan.catalog, self._config.option
        devices = {name: b.device for name, b in catalog.backends.items() if name != "contract"}
        scope.environment = {**catalog.versions, "backends": devices}
        scope.unavailable = catalog.unavailable
        filters = [self._config.getoption(name, None) for name in _FILTERS]
        named = [argument for argument in option.file_or_dir if "::" in argument]
        plan.digest.update(ascii([*filters, named]).encode())
        scope.selection = plan.digest.hexdigest()
        own = [entry for entry in plan.entries if not entry.shipped]
        scope.known = [Known(str(e.location), e.reason, plan.matched[e]) for e in own]
        self._name_walked_files(plan)
        narrowed = bool(option.keyword or self._config.getoption("lf", False))
        scope.unchecked = plan.coverage.unchecked(narrowed)
        # Beside a few chosen cases, the count for whole tests would mislead.
        if not narrowed and not any("[" in argument for argument in option.file_or_dir):
            for (operator, backend), count in plan.not_offered.items():
                scope.not_offered.setdefault(operator, {})[backend] = count
        self._found.warnings = list(plan.warnings())
        if plan.thinned:
            self._found.warnings.append(self_test.NOTE)
        if kernels := plan.coverage.without_suite():
            self._found.warnings.append(f"no suite is about {some(kernels, 8)}")

    def _name_walked_files(self, plan: Plan) -> None:
        """A suite, or a folder of suites, that is given to pytest itself must have cases too."""
        for argument in self._config.option.file_or_dir:
            if argument not in self._arguments and (files := self._suites_at(argument)):
                plan.coverage.named[argument] = files

    def _suites_at(self, argument: str) -> list[Path]:
        path = Path(os.path.normpath(self._settings.start / argument.partition("::")[0]))
        if path.is_dir():
            return [file for file in self._project_suites if file.is_relative_to(path)]
        return [path] if path.suffix.lower() in SUFFIXES else []

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._supervisor.close()
        self._found.scope.errors += self._supervisor.errors
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["valfw"] = pickle.dumps(self._found)
