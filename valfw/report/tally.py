"""The figures of a report, which the terminal, the page and the Markdown summary all show."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from valfw.report.formatting import clip, count, first_line, some
from valfw.report.model import Known, Record, Report

KINDS = ("passed", "failed", "skipped", "xfailed", "not offered")
# The key of `environment` under which a partial merge lists what is wrong with it.
FLAWS = "merge_flaws"
_MOST_REASONS = 5


class Tally:
    """Counts of each kind of case, by operator and backend."""

    def __init__(self, report: Report) -> None:
        self.cells: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for record in report.cases:
            self.cells[record.operator, record.backend][record.status] += 1
        self.operators = sorted({operator for operator, _ in self.cells})
        for operator, by_backend in report.not_offered.items():
            for backend, number in by_backend.items():
                self.cells[operator, backend]["not offered"] += number
        self.backends = sorted({backend for _, backend in self.cells})
        # Operators of which no backend offers any case.
        self.unoffered = sorted(set(report.not_offered) - set(self.operators))
        self.total = sum(self.cells.values(), Counter[str]())

    def rows(self) -> list[list[str]]:
        return [
            [operator, *(counts_text(self.cells[operator, name]) for name in self.backends)]
            for operator in self.operators
        ]


def counts_text(counts: Counter[str], empty: str = "-") -> str:
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind]) or empty


def stale_entries(report: Report) -> list[Known]:
    """Known-failure entries whose cases all ran and passed. Such an entry fails the run."""
    passes = Counter(location for r in report.cases if r.status == "passed" for location in r.known)
    others = {location for r in report.cases if r.status != "passed" for location in r.known}
    return [
        entry
        for entry in report.known
        if 0 < entry.cases <= passes[entry.location] and entry.location not in others
    ]


def stale_text(entry: Known) -> str:
    cases = count(entry.cases, "case")
    return f"{entry.location}: this known failure now passes ({cases}); remove it: {entry.reason}"


def remarks(report: Report, tally: Tally) -> list[str]:
    """What the counts do not show, one line each."""
    cases = report.cases
    lines = []
    if tally.unoffered:
        lines.append(f"not offered by any backend: {some(tally.unoffered, 24)}")
    lines += [
        f"{name} is unavailable: {first_line(how)}" for name, how in report.unavailable.items()
    ]
    lines += _skips(record for record in cases if record.status == "skipped")
    lines += _allowances(cases)
    if estimated := sorted({record.operator for record in cases if record.bound == "estimated"}):
        lines.append(f"error bound estimated, not derived: {some(estimated, 24)}")
    if weak := sum(record.weak for record in cases):
        hint = "a constant output would have passed; `valfw audit` shows any gap"
        lines.append(f"{count(weak, 'weak case')}: {hint}")
    if isinstance(flaws := report.environment.get(FLAWS), list):
        lines += [f"partial merge: {flaw}" for flaw in flaws]
    elif not report.complete:
        lines.append("the run is incomplete: some of its cases did not run")
    return lines


def _skips(skipped: Iterable[Record]) -> list[str]:
    reasons = Counter((r.backend, clip(first_line(r.message), 160)) for r in skipped).most_common()
    lines = [
        f"{number:,} skipped on {backend}: {reason or 'no reason given'}"
        for (backend, reason), number in reasons[:_MOST_REASONS]
    ]
    if rest := reasons[_MOST_REASONS:]:
        number = sum(number for _, number in rest)
        lines.append(f"{number:,} skipped for {count(len(rest), 'other reason')}")
    return lines


def _allowances(cases: Iterable[Record]) -> list[str]:
    by_kernel: dict[tuple[str, str], set[str]] = defaultdict(set)
    for record in cases:
        if record.allowance and (amounts := msgspec.to_builtins(record.allowance)):
            text = " ".join(f"{name}={amount:g}" for name, amount in amounts.items())
            dtype = f" in {record.params['dtype']}" if "dtype" in record.params else ""
            by_kernel[record.operator, record.backend].add(text + dtype)
    return [
        f"{operator} on {backend} adds to its error bound: {some(sorted(texts), 6)}"
        for (operator, backend), texts in sorted(by_kernel.items())
    ]
