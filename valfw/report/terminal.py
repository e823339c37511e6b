"""Failures and the summary, for a terminal."""

from valfw.report.formatting import clip, count, flow, row_text
from valfw.report.groups import Group
from valfw.report.messages import SEVERITIES
from valfw.report.model import Report
from valfw.report.tally import Tally, counts_text, remarks

_HEAD_LINES, _TAIL_LINES, _WIDTH = 24, 6, 400
_MOST_COLUMNS = 6
_MOST_DECLARATIONS = 4
REPRODUCES = {
    "after": "passes alone in a fresh process: it fails only after earlier calls",
    "sometimes": "flaky: it did not fail on every rerun",
}


def failure_title(group: Group) -> str:
    first = group.first
    fixture = "" if first.fixture == "run" else f" ({first.fixture})"
    title = f"{first.operator} on {first.backend}{fixture}: {count(len(group.records), 'case')}"
    return title if group.severity == "wrong" else f"{title}, {SEVERITIES[group.severity]}"


def declaration_lines(group: Group) -> list[str]:
    declarations = group.declarations
    lines = [f"{text} for {count(n, 'case')}" for text, n in declarations[:_MOST_DECLARATIONS]]
    if rest := declarations[_MOST_DECLARATIONS:]:
        lines.append(f"and {count(len(rest), 'other declaration')}, in the JSON report")
    return lines


def failure_text(group: Group, in_suite: bool = True) -> str:
    """What is wrong, when, the smallest case that shows it, and how to see it again."""
    first = group.first
    lines = []
    if len(group.records) > 1:
        lines.append("; ".join([f"{len(group.records):,} cases fail this way", *group.only]))
    if len(group.declarations) > 1:  # the message has the first case's alone
        lines.append(f"to pass, declare: {'; '.join(declaration_lines(group))}")
    lines += [f"needs  {need}" for need in first.needs]
    if first.reproduces in REPRODUCES:
        lines.append(REPRODUCES[first.reproduces])
    if first.shrunk is not None:
        lines.append(f"smallest failing case: {row_text(first.shrunk)}")
    if first.shrunk is not None and in_suite:
        lines.append(f"as a table row: - {flow(first.shrunk)}")
    if note := first.params.get("note"):
        lines.append(f"note: {clip(' '.join(str(note).split()), _WIDTH)}")
    if in_suite:
        lines.append(f"rerun: {first.repro}" if first.repro else f"case: {first.id}")
    # What a crash printed is shown whole, since it may be a sanitizer's report.
    message = first.message if first.check == "crash" else capped(first.message)
    return "\n  ".join([f"{first.check or 'failed'}: {message}", *lines])


def capped(message: str) -> str:
    """A message without the middle of a long log. Compilers put the cause first, Python last."""
    lines = message.rstrip().splitlines()
    hidden = len(lines) - _HEAD_LINES - _TAIL_LINES
    if hidden > 1:
        lines[_HEAD_LINES:-_TAIL_LINES] = [f"  ... {hidden:,} more lines in the JSON report ..."]
    return "\n".join(clip(line, _WIDTH) for line in lines)


def summary_lines(report: Report) -> list[str]:
    """The table of operators by backends, then what its counts do not show."""
    # Imported late: it takes longer than the rest of this package.
    from tabulate import tabulate

    tally = Tally(report)
    header, rows = ["operator", *tally.backends], tally.rows()
    if len(tally.backends) > _MOST_COLUMNS:
        # Too wide for a terminal: a line for each kernel that has cases.
        header = ["operator", "backend", "cases"]
        rows = [
            [*kernel, counts_text(counts)]
            for kernel, counts in sorted(tally.cells.items())
            if counts.total() > counts["not offered"]
        ]
    table = tabulate(rows, header, disable_numparse=True) if rows else ""
    return [*table.splitlines(), *remarks(report, tally)]
