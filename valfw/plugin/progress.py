"""In a long run, prints one mark for many cases, so that progress fits on a screen."""

from typing import Any

import pytest

_MARKS = 320


class Progress:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._session: pytest.Session | None = None
        self._seen = 0
        self._failed = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        assert self._session
        every = self._session.testscollected // _MARKS
        if every > 1 and hasattr(report, "valfw"):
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
