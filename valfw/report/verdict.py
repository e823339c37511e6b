"""The exit code of a report. A run and `valfw report` both take theirs from here."""

from valfw.names import ERROR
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
