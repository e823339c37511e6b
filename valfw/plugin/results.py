"""Gathers the records of a run, looks into its failures, and reports."""

import copy
from collections import UserString
from collections.abc import Generator
from typing import Any

import msgspec
import pytest

from valfw.engine.investigate import investigate
from valfw.engine.supervisor import Supervisor
from valfw.errors import ValfwError
from valfw.model.case import jsonable
from valfw.plugin.collection import Collection
from valfw.plugin.messages import Collected, Replay
from valfw.plugin.repro import Repro
from valfw.report.groups import Group, group_failures
from valfw.report.model import FORMAT, Record, Report, Shard
from valfw.report.store import write_report
from valfw.report.tally import stale_entries, stale_text
from valfw.report.terminal import failure_text, summary_lines
from valfw.settings import Settings

_GROUPS_SHOWN = 30
_MOST_IDS = 16
_decode = msgspec.json.Decoder(Record).decode


class Results:
    def __init__(self, config: pytest.Config, settings: Settings, collection: Collection) -> None:
        self._config, self._settings, self._found = config, settings, collection.found
        self._records: list[bytes] = []  # left as JSON until the end, to save memory
        self._replays: dict[str, bytes] = {}
        self._others_ran = False
        self._report: Report | None = None
        self._groups: list[Group] = []
        self._notes: list[str] = []

    def pytest_report_header(self) -> str:
        return f"valfw: seed {self._settings.seed}"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if record := getattr(report, "valfw", None):
            self._records.append(record)
            if replay := getattr(report, "valfw_replay", None):
                self._replays[report.nodeid] = replay
        elif report.when == "call" and not report.skipped:
            self._others_ran = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["valfw_seed"] = str(self._settings.seed)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        found = getattr(node, "workeroutput", {}).get("valfw")
        if found and not self._found.exit_code:
            self._found = msgspec.json.decode(found, type=Collected)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        found, settings = self._found, self._settings
        interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED
        if found.exit_code:
            session.exitstatus = found.exit_code
        if self._config.getoption("collectonly") or not (
            found.environment or self._records or interrupted
        ):
            return
        report = self._report = Report(
            format=FORMAT,
            seed=settings.seed,
            environment=found.environment,
            mode=settings.mode,
            shard=Shard(*settings.shard) if settings.shard else None,
            selection=found.selection,
            complete=not (
                interrupted or found.exit_code or session.shouldfail or session.shouldstop
            ),
            not_offered=found.not_offered,
            unavailable=found.unavailable,
            known=found.known,
            cases=list(map(_decode, self._records)),
        )
        if self._config.getoption("dist", "no") != "no":
            report.cases.sort(key=lambda record: record.id)  # not by which worker was quicker
        self._groups = group_failures(report.cases)
        stopped = session.shouldfail or self._config.getoption("maxfail")
        if settings.shrink and not found.exit_code and (stopped or not interrupted):
            self._investigate()
        self._conclude(session, report)

    def _investigate(self) -> None:
        if not self._groups or self._config.getoption("usepdb", False):
            return
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write(
                "\nvalfw: confirming and shrinking failures (Ctrl-C skips this)", flush=True
            )
        try:
            with Supervisor(self._settings) as runner:
                catalog = runner.catalog()
            repro = Repro(self._config, self._settings, catalog)
            for group in self._groups:
                first = next((r for r in group.records if r.id in self._replays), None)
                if first is None or first.backend == "contract":
                    continue
                replay = msgspec.msgpack.decode(self._replays[first.id], type=Replay)
                finding = investigate(self._settings, catalog, replay.case, replay.earlier)
                first.reproduces, first.needs = finding.reproduces, finding.needs
                first.shrunk = finding.shrunk and jsonable(finding.shrunk)
                for record in group.records if finding.after else ():
                    record.repro = repro.whole_suite(record.id, record.backend)
                if 0 < len(finding.after) <= _MOST_IDS:
                    first.repro = repro.command([*finding.after, replay.case])
        except KeyboardInterrupt:
            pass
        except ValfwError as error:
            self._notes.append(f"the failures could not be confirmed here: {error}")

    def _conclude(self, session: pytest.Session, report: Report) -> None:
        stale = stale_entries(report)
        self._notes += [*self._found.warnings, *map(stale_text, stale)]
        if session.exitstatus == pytest.ExitCode.OK:
            if stale:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            elif not self._others_ran and all(r.status == "skipped" for r in report.cases):
                session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            self._notes.append("nothing ran, so nothing is validated")
        if self._settings.report_json:
            try:
                write_report(report, self._settings.report_json)
            except ValfwError as error:
                self._notes.append(str(error))
                session.exitstatus = error.exit_code

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Show pytest one failure for each cause, and then give it back the true count."""
        stats = terminalreporter.stats
        failed = stats.get("failed", [])
        texts = {group.first.id: failure_text(group) for group in self._groups[:_GROUPS_SHOWN]}
        shown = [copy.copy(r) for r in failed if r.nodeid in texts or not hasattr(r, "valfw")]
        for report in shown:
            if report.nodeid in texts:  # not a str, which pytest repeats whole when $CI is set
                report.longrepr = UserString(texts[report.nodeid])
        if failed:
            stats["failed"] = shown
        try:
            yield
        finally:
            if failed:
                stats["failed"] = failed
        if self._report and not self._found.exit_code:
            terminalreporter.section(f"valfw, seed {self._settings.seed}")
            if hidden := len(self._groups[_GROUPS_SHOWN:]):
                self._notes.append(f"{hidden} more groups of failures are in the JSON report")
            for line in [*summary_lines(self._report), *self._notes]:
                terminalreporter.write_line(line)
        for error in self._found.errors:
            terminalreporter.write_line(error, red=True)
