"""Failures and the summary, for a terminal."""

import textwrap
from collections import Counter
from shutil import get_terminal_size

from valfw.report.formatting import clip, count, flow, row_text
from valfw.report.groups import Group
from valfw.report.messages import SEVERITIES
from valfw.report.model import Report
from valfw.report.tally import Tally, counts_text, remarks

_HEAD_LINES, _TAIL_LINES, _WIDTH = 24, 6, 400
_MOST_COLUMNS = 6
GROUPS_SHOWN = 30
_MOST_DECLARATIONS = 4
REPRODUCES = {
    "after": "passes alone in a fresh process: it fails only after earlier calls",
    "sometimes": "flaky: it did not fail on every rerun",
}


def failure_title(group: Group) -> str:
    first = group.first
    fixture = "" if first.fixture == "run" else f" ({first.fixture})"
    title = f"{first.operator} on {first.backend}{fixture}"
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


def failure_lines(groups: list[Group], most: int = GROUPS_SHOWN) -> list[str]:
    """Each under its title, and with an empty line after it."""
    lines = [f"{failure_title(group)}\n{failure_text(group)}\n" for group in groups[:most]]
    return lines + hidden_groups(groups, most)


def hidden_groups(groups: list[Group], most: int = GROUPS_SHOWN) -> list[str]:
    rest = count(len(groups) - most, "more group")
    return [f"and {rest} of failures, in the JSON and HTML reports"] if groups[most:] else []


def capped(message: str) -> str:
    """A message without the middle of a long log. Compilers put the cause first, Python last."""
    lines = message.rstrip().splitlines()
    hidden = len(lines) - _HEAD_LINES - _TAIL_LINES
    if hidden > 1:
        lines[_HEAD_LINES:-_TAIL_LINES] = [f"  ... {hidden:,} more lines in the JSON report ..."]
    return "\n".join(clip(line, _WIDTH) for line in lines)


def summary_lines(report: Report, verbose: bool = False) -> list[str]:
    """A line for each backend, or if `verbose` each operator; then what the counts do not show."""
    tally = Tally(report)
    table = _by_operator(tally) if verbose else _by_backend(tally)
    return [*table, *wrapped(remarks(report, tally, brief=not verbose))]


def wrapped(sentences: list[str]) -> list[str]:
    """To the terminal's width. A text of several lines, such as a traceback, keeps its own."""
    wrapper = textwrap.TextWrapper(
        get_terminal_size().columns,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [text if "\n" in text else wrapper.fill(text) for text in sentences]


def _by_backend(tally: Tally) -> list[str]:
    """The operators of which a backend ran nothing are left out of its counts."""
    lines = []
    for backend in tally.backends:
        cells = {operator: tally.cells[operator, backend] for operator in tally.operators}
        ran = {operator: counts for operator, counts in cells.items() if _has_cases(counts)}
        if ran:
            subject = next(iter(ran)) if len(ran) == 1 else count(len(ran), "operator")
            lines.append(f"{subject} on {backend}: {counts_text(sum(ran.values(), Counter()))}")
    return wrapped(lines)


def _by_operator(tally: Tally) -> list[str]:
    # Imported late: it takes longer than the rest of this package.
    from tabulate import tabulate

    header, rows = ["operator", *tally.backends], tally.rows()
    if len(tally.backends) > _MOST_COLUMNS:
        # Too wide for a terminal: a line for each kernel that has cases.
        header = ["operator", "backend", "cases"]
        kernels = sorted(tally.cells.items())
        rows = [[*kernel, counts_text(counts)] for kernel, counts in kernels if _has_cases(counts)]
    return tabulate(rows, header, disable_numparse=True).splitlines() if rows else []


def _has_cases(counts: Counter[str]) -> bool:
    return counts.total() > counts["not offered"]
