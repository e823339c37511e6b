"""The exit code of a report. A run and `valfw report` both take theirs from here."""

from valfw.names import ERROR
from valfw.report.changes import Changes
from valfw.report.model import Report
from valfw.report.tally import stale_entries, unchecked

PASSED, FAILED, UNJUDGED, NOT_CHECKED = 0, 1, 2, 5


def exit_code(report: Report) -> int:
    failures = [record for record in report.cases if record.status == "failed"]
    if report.errors or any(record.check == ERROR for record in failures):
        return UNJUDGED
    if failures or stale_entries(report):
        return FAILED
    if not report.complete:
        return UNJUDGED
    if unchecked(report) or all(record.status == "skipped" for record in report.cases):
        return NOT_CHECKED
    return PASSED


def exit_code_if_timed(report: Report, changes: Changes) -> int:
    """Under `--fail-slower`. A gate that could compare nothing must not look like a pass."""
    code = exit_code(report)
    if code in (FAILED, UNJUDGED):
        return code
    if any(change.verdict == "slower" for change in changes.timings):
        return FAILED
    if changes.refusals:
        return UNJUDGED
    return code if changes.timings else NOT_CHECKED
