"""Runs one case for pytest, and attaches its record to pytest's report."""

import pickle
import sys
from collections.abc import Generator, Sequence

import pytest

from valfw.engine.executor import Executor, InProcess
from valfw.engine.recorder import Recorder, Result
from valfw.engine.supervisor import AHEAD
from valfw.model.case import Case, Outcome
from valfw.model.catalog import Catalog
from valfw.plugin.messages import COLLECTED
from valfw.plugin.nodes import EXECUTE, CaseFailed, CaseItem
from valfw.plugin.read_settings import make_repro
from valfw.settings import Settings


class Execution:
    def __init__(
        self, config: pytest.Config, settings: Settings, catalog: Catalog, executor: Executor
    ) -> None:
        self._config = config
        if config.getoption("usepdb", False):
            executor = InProcess(settings, reraise=True)
        self._recorder = Recorder(executor, catalog, make_repro(config, settings, catalog))
        self._position = 0
        self._next: pytest.Item | None = None
        # The latest case's. It stays, for a plugin that runs a failed case again.
        self._result: Result | None = None
        self._item: CaseItem | None = None
        config.stash[EXECUTE] = self._execute

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(
        self, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        self._position += 1
        self._next = nextitem
        return (yield)

    def _execute(self, item: CaseItem) -> None:
        __tracebackhide__ = True
        # A kernel that has failed once is wrong, however often it passes afterwards.
        if not self._result or self._item is not item or self._result.record.status != "failed":
            self._result = None
            self._item, self._result = item, self._run(item)
        record, _, output, mistake = self._result
        sys.stdout.write(output)  # pytest captures it as the test's own
        if mistake:
            self._config.stash[COLLECTED].refuse(mistake)
            item.session.shouldstop = "a case cannot run"
            raise CaseFailed(record.message)
        if record.status == "skipped":
            pytest.skip(record.message)
        if record.status == "xfailed":
            pytest.xfail(record.reason)
        if record.status == "failed":
            raise CaseFailed(f"{record.check}: {record.message}\n  rerun: {record.repro}")

    def _run(self, item: CaseItem) -> Result:
        if item.test.keys.mode != "disabled":
            return self._recorder.run(item.case, item.known, lambda: self._upcoming(item))
        record = self._recorder.record(item.case, Outcome("skipped", reason="the test is disabled"))
        record.disabled = True
        return Result(record)

    def _upcoming(self, item: CaseItem) -> Sequence[Case]:
        items: Sequence[pytest.Item | None] = item.session.items
        # An xdist worker knows no more than its next item.
        here = items[self._position - 1 : self._position]
        in_order = not hasattr(self._config, "workerinput") and here == [item]
        items = items[self._position : self._position + AHEAD] if in_order else [self._next]
        return [i.case for i in items if isinstance(i, CaseItem) and i.test.keys.mode != "disabled"]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CaseItem) and (report.when == "call" or not report.passed):
            result = self._agreeing(item, report, call)
            self._item, self._result = item, result
            # As bytes, which xdist can carry.
            vars(report)["valfw"] = pickle.dumps((result.record, result.replay))
        return report

    def _agreeing(
        self, item: CaseItem, report: pytest.TestReport, call: pytest.CallInfo[None]
    ) -> Result:
        """The case's result, changed to say what pytest does where another plugin had a hand."""
        result = self._result if self._item is item else None
        if report.failed and not (result and result.record.status == "failed"):
            why = call.excinfo.exconly() if call.excinfo else report.longreprtext
            if call.excinfo and call.excinfo.errisinstance(pytest.fail.Exception) and not result:
                return Result(self._recorder.unjudged(item.case, f"stopped by {why}", "timeout"))
            return Result(self._recorder.unjudged(item.case, f"in pytest's {report.when}: {why}"))
        if not result:
            skipped = Outcome("skipped", reason="skipped by a pytest marker or plugin")
            return Result(self._recorder.record(item.case, skipped, item.known))
        if report.skipped and result.record.status == "failed":
            result.record.status = "xfailed"
            result.record.reason = getattr(report, "wasxfail", "") or "a pytest marker"
        return result
