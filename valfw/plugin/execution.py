"""Runs one case for pytest, and attaches its record to pytest's report."""

import sys
from collections.abc import Callable, Generator, Sequence
from functools import cached_property
from typing import Any

import msgspec
import pytest

from valfw.engine.supervisor import AHEAD, Supervisor
from valfw.errors import BadRow, SpecError, ValfwError
from valfw.model.case import Case, Outcome, jsonable
from valfw.model.catalog import Catalog
from valfw.plugin.messages import Replay
from valfw.plugin.nodes import EXECUTE, CaseFailed, CaseItem
from valfw.plugin.repro import Repro
from valfw.report.model import Record
from valfw.settings import Settings


class Execution:
    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        catalog: Catalog,
        runner: Supervisor,
        refuse: Callable[[ValfwError], object],
    ) -> None:
        self._config, self._settings = config, settings
        self._runner, self._refuse = runner, refuse
        self._repro = Repro(config, settings, catalog)
        self._position = 0
        self._next: pytest.Item | None = None
        self._replayed: set[tuple[str, ...]] = set()
        self._attached: dict[str, bytes] = {}
        config.stash[EXECUTE] = self._execute

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self._position += 1
        self._next = nextitem

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "setup" and report.skipped and isinstance(item, CaseItem):
            self._record(item, Outcome("skipped", message="skipped by a pytest marker"))
        if self._attached:  # as JSON, which xdist can carry
            vars(report).update(self._attached)
            self._attached = {}
        return report

    def _execute(self, item: CaseItem) -> None:
        __tracebackhide__ = True
        case = item.case
        try:
            outcome = self._outcome(item)
        except BadRow as error:
            mistake = SpecError(case.location, f"{item.name} cannot run: {error}")
            self._refuse(mistake)
            item.session.shouldstop = "a row cannot run"
            raise CaseFailed(mistake) from None
        if outcome.output:
            sys.stdout.write(outcome.output)  # pytest captures it as the test's own
        record = self._record(item, outcome)
        if record.status == "skipped":
            pytest.skip(record.message)
        if record.status == "xfailed":
            self._runner.forgive(case)
            pytest.xfail(record.reason)
        if record.status == "failed":
            key = case.backend, case.operator, case.fixture, str(record.check), record.cause
            if key not in self._replayed:
                self._replayed.add(key)
                replay = Replay(case, self._runner.earlier(case))
                self._attached["valfw_replay"] = msgspec.msgpack.encode(replay)
            raise CaseFailed(f"{record.check}: {record.message}\n  rerun: {record.repro}")

    def _outcome(self, item: CaseItem) -> Outcome:
        if item.test.keys.mode == "disabled":
            return Outcome("skipped", message="the test is disabled")
        if not self._config.getoption("usepdb", False):
            return self._runner.run(item.case, lambda: self._upcoming(item))
        outcome: Outcome = self._host.execute(item.case, reraise=True)
        return outcome

    @cached_property
    def _host(self) -> Any:
        from valfw.worker.worker import Worker

        return Worker(self._settings)

    def _upcoming(self, item: CaseItem) -> Sequence[Case]:
        items: Sequence[pytest.Item | None] = item.session.items
        # An xdist worker knows no more than its next item.
        in_order = not hasattr(self._config, "workerinput") and items[self._position - 1] is item
        items = items[self._position : self._position + AHEAD] if in_order else [self._next]
        return [i.case for i in items if isinstance(i, CaseItem) and i.test.keys.mode != "disabled"]

    def _record(self, item: CaseItem, outcome: Outcome) -> Record:
        case = item.case
        record = Record(
            case.id,
            case.operator,
            case.backend,
            case.fixture,
            jsonable(case.row),
            outcome.status,
            outcome.check,
            outcome.message,
            self._repro.command([case]),
            outcome.cause,
            outcome.bound,
            outcome.used,
            outcome.weak,
            outcome.allowance,
            outcome.error_map,
            known=tuple(str(entry.location) for entry in item.known if not entry.shipped),
        )
        for entry in item.known if outcome.status == "failed" else ():
            if outcome.check in (entry.checks or [outcome.check]):
                record.status, record.reason = "xfailed", entry.reason
                break
        self._attached["valfw"] = msgspec.json.encode(record)
        return record
