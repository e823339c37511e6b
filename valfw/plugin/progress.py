"""Keeps a long run small and legible: a mark for many cases, and a line for a slow one."""

from contextlib import nullcontext
from typing import Any

import pytest

from valfw.worker.clock import Reading

_MARKS = 320
# Under xdist, other workers' reports come in between.
_RECENT = 64
_QUIET_SECONDS = 5
_DOING = {
    "load": "importing a backend",
    "start": "starting a backend",
    "reference": "making a case's data and running its reference",
    "kernel": "waiting for a kernel",
    "between": "judging a case's results",
}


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
            mark = ""
            if self._seen % every == 0:
                mark = "F" if self._failed else "."
                self._failed = False
            vars(report)["valfw_mark"] = mark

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


class Waiting:
    """Says what the worker is doing, once it has been at one thing for a while."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._said = 0.0

    def __call__(self, reading: Reading, seconds: float) -> None:
        """`seconds` have passed since the worker's last answer."""
        self._said = min(self._said, seconds)
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if seconds - self._said < _QUIET_SECONDS or not terminal or reading.phase == "idle":
            return
        self._said = seconds
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            terminal.write(f"\nvalfw: {_doing(reading)} ({seconds:.0f} s)", flush=True)


def _doing(reading: Reading) -> str:
    if reading.compiling:
        return "waiting for a compiler"
    if reading.phase == "kernel" and reading.first_call:
        return "waiting for a kernel's first call, which its driver may be compiling"
    return _DOING[reading.phase]
