"""What has changed since an earlier report. Cases are matched by id."""

from collections import defaultdict
from typing import NamedTuple

from valfw.report.formatting import count
from valfw.report.model import Record, Report
from valfw.report.regressions import (
    USUAL_SIZE,
    TimeChange,
    change_text,
    compare_times,
    notable,
    verdict_counts,
)


class Changes(NamedTuple):
    # Failed now, and did not or was not there.
    newly_failing: list[Record]
    # Failed or xfailed, and passes now.
    fixed: list[Record]
    # Ran, and is skipped now.
    newly_skipped: list[Record]
    # The earlier records of cases that are gone.
    vanished: list[Record]
    still_failing: int
    # Differences between the runs that may explain some of the above.
    caveats: list[str]
    # The cases that both runs timed alike, and why others were not compared.
    timings: list[TimeChange]
    refusals: list[str]
    # When the earlier run began, if its report says.
    started: str

    def sections(self) -> dict[str, list[Record]]:
        return {
            "newly failing": self.newly_failing,
            "fixed": self.fixed,
            "newly skipped": self.newly_skipped,
            "vanished": self.vanished,
        }

    def headline(self) -> str:
        counts = {title: len(records) for title, records in self.sections().items()}
        counts["still failing"] = self.still_failing
        parts = [", ".join(f"{n:,} {title}" for title, n in counts.items() if n)]
        parts.append(verdict_counts(self.timings))
        nothing = "no change in results" if self.refusals else "no change"
        return "; ".join(filter(None, parts)) or nothing


def compare(earlier: Report, report: Report, size: float = USUAL_SIZE) -> Changes:
    """`size` is the share by which a time must change to count as slower or faster."""
    before = {record.id: record.status for record in earlier.cases}
    present = {record.id for record in report.cases}

    def moved(now: str, *was: str | None) -> list[Record]:
        return [r for r in report.cases if r.status == now and before.get(r.id) in was]

    caveats = []
    if earlier.seed != report.seed:
        caveats.append(f"the earlier seed was {earlier.seed}, so data and sampled rows differ")
    if earlier.mode != report.mode:
        caveats.append(f"the earlier mode was {earlier.mode}")
    if earlier.shard or not earlier.complete:
        caveats.append("the earlier report is not a whole run, so a new failure may be an old one")
    timings, refusals = compare_times(earlier, report, size)
    return Changes(
        newly_failing=moved("failed", "passed", "skipped", "xfailed", None),
        fixed=moved("passed", "failed", "xfailed"),
        newly_skipped=moved("skipped", "passed", "failed", "xfailed"),
        vanished=[record for record in earlier.cases if record.id not in present],
        still_failing=len(moved("failed", "failed")),
        caveats=[*caveats, *refusals],
        timings=timings,
        refusals=refusals,
        started=earlier.started,
    )


def by_kernel(records: list[Record]) -> dict[str, list[Record]]:
    kernels = defaultdict(list)
    for record in records:
        kernels[f"{record.operator} on {record.backend}"].append(record)
    return kernels


def change_lines(changes: Changes, limit: int = 10) -> list[str]:
    """The headline, then for each kind of change a line a kernel."""
    lines = [f"since the earlier report: {changes.headline()}"]
    lines += [f"  {caveat}" for caveat in changes.caveats]
    for title, records in changes.sections().items():
        kernels = list(by_kernel(records).items())
        for kernel, cases in kernels[:limit]:
            example = f", such as {cases[0].id}" if len(cases) > 1 else f", {cases[0].id}"
            lines.append(f"  {title}: {kernel}: {count(len(cases), 'case')}{example}")
        if len(kernels) > limit:
            lines.append(f"  {title}: {count(len(kernels) - limit, 'more kernel')}")
    for verdict in ("slower", "faster", "undecided"):
        found = notable(changes.timings, verdict)
        lines += [f"  {change_text(change)}" for change in found[:limit]]
        if len(found) > limit:
            lines.append(f"  {verdict}: {count(len(found) - limit, 'more case')}")
    return lines
