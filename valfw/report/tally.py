"""The figures of a report, which the terminal, the page and the Markdown summary all show."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import msgspec

from valfw.model.case import WorstError
from valfw.report.conditions import is_empty
from valfw.report.formatting import clip, count, either, first_line, some
from valfw.report.messages import SEVERITIES
from valfw.report.model import Known, Record, Report

KINDS = ("passed", "failed", "skipped", "xfailed", "not offered")
# The key of `environment` under which a partial merge lists what is wrong with it.
FLAWS = "merge_flaws"
_MOST_REASONS, _FEW_KERNELS = 5, 2
_WEAKNESSES = {"constant": "a constant would pass", "unspecified": "most elements are unspecified"}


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
    passing = [entry for entry in report.known if entry.cases and entry.location not in others]
    return [entry for entry in passing if passes[entry.location] >= entry.cases]


def stale_text(entry: Known) -> str:
    cases = count(entry.cases, "case")
    return f"{entry.location}: this known failure now passes ({cases}); remove it: {entry.reason}"


def remarks(report: Report, tally: Tally, brief: bool = False) -> list[str]:
    """What the counts do not show, one line each. If `brief`, lists are summed up."""
    cases = report.cases
    lines = _severities(cases)
    if tally.unoffered:
        lines.append(f"not offered by any backend: {some(tally.unoffered, 3 if brief else 24)}")
    for name, how in report.unavailable.items():
        lines.append(f"{name} is unavailable: {first_line(how)}")
    lines += _skips(record for record in cases if record.status == "skipped")
    lines += _allowances(cases)
    lines += _by_operator("its error bound is estimated, not derived", cases, _untracked)
    lines += _by_operator("integers wrap in its reference", cases, lambda record: record.wraps)
    lines += _worst_errors(cases)
    lines += _weak_cases(cases, brief)
    lines += report.errors
    lines += [f"not checked: {text}" for text in unchecked(report)]
    if isinstance(flaws := report.environment.get(FLAWS), list):
        lines += [f"partial merge: {flaw}" for flaw in flaws]
    elif not report.complete:
        lines.append("the run is incomplete: some of its cases did not run")
    return lines


def unchecked(report: Report) -> list[str]:
    """What was to be checked and was not. One shard alone cannot tell that of a kernel."""
    if report.shard or not report.complete:
        return report.unchecked
    ran: dict[tuple[str, str], bool] = defaultdict(bool)
    for record in report.cases:
        empty = record.empty or is_empty(record.params)  # stored reports may lack the field
        if record.fixture == "run" and not (record.disabled or empty):
            ran[record.operator, record.backend] |= record.status != "skipped"
    return report.unchecked + [
        f"{operator} on {backend}: every case that has elements was skipped"
        for (operator, backend), did in ran.items()
        if not did
    ]


def _severities(cases: list[Record]) -> list[str]:
    failures = Counter(r.severity for r in cases if r.status == "failed" and r.severity)
    if failures.total() == failures["wrong"]:
        return []
    parts = [f"{failures[name]:,} {text}" for name, text in SEVERITIES.items() if failures[name]]
    return [f"failures by severity: {', '.join(parts)}"]


def _worst_errors(cases: list[Record]) -> list[str]:
    parts: dict[tuple[str, str], list[WorstError]] = defaultdict(list)
    for record in cases:
        if record.worst:
            parts[record.operator, record.backend].append(record.worst)
    lines = []
    for (operator, backend), errors in sorted(parts.items()):
        worst, inputs = max(errors, key=lambda e: e.ulp), sum(e.inputs for e in errors)
        where = f"{worst.ulp:.3g} ULP, at x = {worst.x}"
        lines.append(f"{operator} on {backend}: the worst error in {inputs:,} inputs is {where}")
    return lines


def _untracked(record: Record) -> str:
    return (record.untracked or "see its reference") if record.bound == "estimated" else ""


def _by_operator(what: str, cases: Iterable[Record], cause: Callable[[Record], str]) -> list[str]:
    causes = {record.operator: text for record in cases if (text := cause(record))}
    return [f"{operator}: {what}: {text}" for operator, text in sorted(causes.items())]


def _weak_cases(cases: list[Record], brief: bool) -> list[str]:
    """The kernels with the largest share of them first."""
    passed = Counter((r.operator, r.backend) for r in cases if r.status == "passed")
    weak: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for record in cases:
        if record.weak:
            weak[record.operator, record.backend][_WEAKNESSES[record.weakness or "constant"]] += 1
    kernels = sorted(weak, key=lambda kernel: -weak[kernel].total() / max(passed[kernel], 1))
    if brief and len(kernels) > _FEW_KERNELS:
        number = sum(reasons.total() for reasons in weak.values())
        return [f"{number:,} passes are weak, as when a constant would pass; -v says where"]
    lines = []
    for operator, backend in kernels[:_MOST_REASONS]:
        reasons = weak[operator, backend]
        share = f"{count(reasons.total(), 'weak case')} of {passed[operator, backend]:,}"
        lines.append(f"{operator} on {backend}: {share}: {either(sorted(reasons))}")
    if rest := kernels[_MOST_REASONS:]:
        number = sum(weak[kernel].total() for kernel in rest)
        lines.append(f"{count(number, 'weak case')} of {count(len(rest), 'other kernel')}")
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
        if record.allowance:
            amounts = msgspec.structs.asdict(record.allowance).items()
            text = " ".join(f"{name}={amount:g}" for name, amount in amounts if amount)
            by_kernel[record.operator, record.backend].add(text)
    return [
        f"{operator} on {backend} adds to its error bound: {some(sorted(texts), 6)}"
        for (operator, backend), texts in sorted(by_kernel.items())
    ]
