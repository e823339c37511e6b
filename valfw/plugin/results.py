"""Hands the records of a pytest run to a session, and reports what that concludes."""

import copy
import pickle
from collections import UserString
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from typing import Any, cast

import pytest

from valfw.engine.session import INVESTIGATING, Session
from valfw.engine.supervisor import Supervisor
from valfw.errors import ValfwError
from valfw.names import ERROR
from valfw.plugin.messages import COLLECTED
from valfw.plugin.read_settings import make_repro, remember_seed
from valfw.report import verdict
from valfw.report.model import Record
from valfw.report.tally import stale_entries, stale_text
from valfw.report.terminal import (
    GROUPS_SHOWN,
    failure_text,
    failure_title,
    hidden_groups,
    summary_lines,
    wrapped,
)
from valfw.settings import Settings
from valfw.suites.locate import is_in_suite

# Those of a run that came to its end.
_ENDINGS = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


def runs_cases(config: pytest.Config) -> bool:
    return not any(config.getoption(name, False) for name in ("collectonly", "setuponly", "help"))


def _is_lost_case(report: pytest.TestReport) -> bool:
    """For the test that a dead worker had, xdist makes up a report that is of no phase."""
    is_of_no_phase = report.when not in ("setup", "call", "teardown")
    return report.failed and is_of_no_phase and is_in_suite(report.nodeid)


def _said_once(text: str) -> str:
    """pytest repeats a true str in its short summary."""
    return cast(str, UserString(text))


class Results:
    def __init__(self, config: pytest.Config, settings: Settings, session: Session) -> None:
        self._config, self._settings, self._session = config, settings, session
        self._found = config.stash[COLLECTED]
        self._others_ran = False
        self._concluded = False
        self._notes: list[str] = []

    def pytest_report_header(self) -> str:
        return f"valfw: seed {self._settings.seed}"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if attached := getattr(report, "valfw", None):
            self._session.add(*pickle.loads(attached))
            vars(report)["valfw"] = None  # pytest keeps the report to the end
        elif _is_lost_case(report):
            why = f"the xdist worker that had this case was lost: {report.longreprtext}"
            self._session.add(Record(report.nodeid, "", "", "", {}, "failed", ERROR, why))
        elif report.when == "call" and not report.skipped:
            self._others_ran = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["valfw_seed"] = str(self._settings.seed)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if encoded := getattr(node, "workeroutput", {}).get("valfw"):
            found, earlier = pickle.loads(encoded), self._found
            found.exit_code = earlier.exit_code or found.exit_code
            found.scope.errors = [*dict.fromkeys([*earlier.scope.errors, *found.scope.errors])]
            self._found = found

    def pytest_keyboard_interrupt(self) -> None:
        """Save at once: xdist takes seconds to end its workers, and CI soon kills what it stops."""
        if runs_cases(self._config):
            self._session.conclude(self._found.scope, complete=False)
            with suppress(ValfwError):
                self._session.save()

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        found, ours = self._found, self._session
        if found.exit_code:
            session.exitstatus = found.exit_code
        if not runs_cases(self._config):
            return
        if session.shouldfail:  # -x, at a failure in collecting, or perhaps in the very last case
            ended = found.cases > 0
        else:
            ended = exitstatus in _ENDINGS and not session.shouldstop
        complete = ended and not found.exit_code and len(ours) >= found.cases
        # Under xdist, cases are ordered by id, not by which worker was quicker.
        under_xdist = self._config.getoption("dist", "no") != "no"
        report = ours.conclude(found.scope, complete, by_id=under_xdist)
        self._concluded = bool(found.scope.environment or report.cases)
        if self._concluded:
            self._set_exit_code(session, verdict.exit_code(report))
        if ours.groups:
            remember_seed(self._config, self._settings)
        interrupted = exitstatus == pytest.ExitCode.INTERRUPTED
        by_user = interrupted and not (session.shouldfail or self._config.getoption("maxfail"))
        if ours.groups and self._settings.shrink and not found.exit_code and not by_user:
            self._save(session, final=False)
            self._investigate()
        self._save(session, final=True)
        self._notes += [*ours.notes, *found.warnings, *map(stale_text, stale_entries(report))]

    def _set_exit_code(self, session: pytest.Session, code: int) -> None:
        """The project's other tests may have failed, or may be all that was meant to run."""
        report = self._session.report
        ran = any(record.status != "skipped" for record in report.cases)
        only_others = self._others_ran and not report.cases and not report.unchecked
        if code == verdict.NOT_CHECKED and only_others:
            return
        if session.shouldfail and session.exitstatus == pytest.ExitCode.INTERRUPTED:
            session.exitstatus = self._found.exit_code or verdict.FAILED  # xdist's way with -x
        if session.exitstatus == pytest.ExitCode.OK or code == verdict.UNJUDGED:
            session.exitstatus = self._found.exit_code or code
        if session.exitstatus == verdict.NOT_CHECKED and not ran:
            self._notes.append("nothing ran, so nothing is validated")

    def _save(self, session: pytest.Session, final: bool) -> None:
        try:
            self._session.save(final)
        except ValfwError as error:
            if final:
                self._notes.append(str(error))
                session.exitstatus = error.exit_code

    def _investigate(self) -> None:
        if self._config.getoption("usepdb", False):
            return
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write(f"\n{INVESTIGATING}", flush=True)
        fresh = partial(Supervisor, self._settings.without_saving())
        with suppress(KeyboardInterrupt):
            try:
                with fresh() as supervisor:  # under xdist, this process has planned nothing
                    catalog = supervisor.catalog()
            except ValfwError as error:
                self._notes.append(f"the failures could not be confirmed here: {error}")
                return
            repro = make_repro(self._config, self._settings, catalog)
            self._session.investigate(fresh, catalog, repro)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Show pytest one failure for each cause, and then give it back the true count."""
        stats = terminalreporter.stats
        failed = stats.get("failed", [])
        shown = self._one_for_each_group(failed)
        if failed:
            stats["failed"] = shown
        for report in stats.get("error", []):  # xdist has made a str of a suite's mistake
            if str(report.longrepr) in self._found.scope.errors:
                report.longrepr = _said_once(str(report.longrepr))
        try:
            yield
        finally:
            if failed:
                stats["failed"] = failed
        if self._concluded and not self._found.exit_code:
            self._write_summary(terminalreporter)
        else:
            self._write_mistakes(terminalreporter, [*shown, *stats.get("error", [])])

    def _one_for_each_group(self, failed: list[pytest.TestReport]) -> list[pytest.TestReport]:
        """After the project's other tests. The groups have the gravest first."""
        shown = [report for report in failed if not hasattr(report, "valfw")]
        by_id = {report.nodeid: report for report in failed if hasattr(report, "valfw")}
        for group in self._session.groups[:GROUPS_SHOWN]:
            if group.first.id in by_id:
                report = copy.copy(by_id[group.first.id])
                report.longrepr = _said_once(failure_text(group))
                file, line, _ = report.location
                report.location = file, line, failure_title(group)
                shown.append(report)
        return shown

    def _write_summary(self, terminal: Any) -> None:
        terminal.section(f"valfw, seed {self._settings.seed}")
        self._notes += hidden_groups(self._session.groups)
        verbose = self._config.get_verbosity() > 0
        for line in [*summary_lines(self._session.report, verbose), *wrapped(self._notes)]:
            terminal.write_line(line)

    def _write_mistakes(self, terminal: Any, shown: list[pytest.TestReport]) -> None:
        """Those that pytest has not shown already, as a failure or an error in collecting."""
        if self._config.getoption("tbstyle") in ("no", "line"):
            shown = []
        for error in self._found.scope.errors:
            if not any(error in str(report.longrepr) for report in shown):
                terminal.write_line(error, red=True)
