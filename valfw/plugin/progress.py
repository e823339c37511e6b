"""Keeps a long run small: one mark for many cases, and no reports that say nothing."""

from typing import Any

import pytest

_MARKS = 320
# Under xdist, other workers' reports come in between.
_RECENT = 64


class Progress:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._session: pytest.Session | None = None
        self._seen = 0
        self._failed = False
        self._running: set[str] = set()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        assert self._session
        every = self._session.testscollected // _MARKS
        if every > 1 and hasattr(report, "valfw"):
            self._running.add(report.nodeid)
            self._seen += 1
            self._failed |= report.failed
            due = self._seen % every == 0
            vars(report)["valfw_mark"] = ("F" if self._failed else ".") * due
            self._failed &= not due

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        if (mark := getattr(report, "valfw_mark", None)) is None:
            return None
        if hasattr(report, "wasxfail") and report.skipped:
            return "xfailed", mark, "XFAIL"
        return report.outcome, mark, report.outcome.upper()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        """pytest would keep each case's setup and teardown to the end."""
        if nodeid in self._running:
            self._running.remove(nodeid)
            if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
                quiet = terminal.stats.get("", [])
                quiet[-_RECENT:] = [r for r in quiet[-_RECENT:] if r.nodeid != nodeid]
