"""A summary for the page of a CI job. It stays within the 65,536 characters of a comment."""

import re
from collections.abc import Iterable

from valfw.report.changes import Changes, change_lines
from valfw.report.formatting import clip
from valfw.report.groups import Group
from valfw.report.model import Report
from valfw.report.tally import Tally, counts_text, remarks, stale_entries, stale_text
from valfw.report.terminal import failure_text, failure_title
from valfw.report.timings import HEADER, timed_rows, timing_notes

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$!@]")


def render_markdown(report: Report, groups: list[Group], changes: Changes | None = None) -> str:
    tally = Tally(report)
    blocks = [
        f"## valfw: {counts_text(tally.total, 'no cases')}",
        f"Mode {_escape(report.mode)}, seed {report.seed}.",
    ]
    if tally.operators:
        header = _header(["operator", *tally.backends])
        blocks.append(_within(16_000, [header, *map(_row, tally.rows())]))
    if notes := [*map(stale_text, stale_entries(report)), *remarks(report, tally)]:
        blocks.append(_bullets(notes))
    if changes:
        blocks += ["### Changes", _bullets(change_lines(changes))]
    if times := _times(report, changes):
        # The table gives way to failures.
        blocks += ["### Times", _within(2_000 if groups else 26_000, times)]
        blocks.append(_within(2_000, (f"- {_escape(note)}" for note in timing_notes(report))))
    if groups:
        blocks += ["### Failures", _within(28_000, map(_failure, groups))]
    return "\n\n".join(blocks) + "\n"


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", clip(" ".join(text.split()), 400))


def _times(report: Report, changes: Changes | None) -> list[str]:
    verdicts = {
        change.record.id: f"{change.verdict} ({change.ratio - 1:+.0%})"
        for change in (changes.timings if changes else [])
    }
    rows = [
        _row([title, *cells, *([verdicts.get(case, "")] if verdicts else [])])
        for title, cases in timed_rows(report)
        for case, cells in cases.items()
    ]
    header = ["case", *HEADER, *(["since the earlier report"] if verdicts else [])]
    return [_header(header), *rows] if rows else []


def _header(cells: list[str]) -> str:
    return _row(cells) + "\n|" + " --- |" * len(cells)


def _row(cells: list[str]) -> str:
    shown = (f"**{_escape(cell)}**" if " failed" in cell else _escape(cell) for cell in cells)
    return f"| {' | '.join(shown)} |"


def _bullets(lines: list[str]) -> str:
    return _within(8_000, (f"- {_escape(line)}" for line in lines))


def _failure(group: Group) -> str:
    text = clip(failure_text(group), 8_000)
    # Only a run of backticks at least as long can close a fence.
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"#### {_escape(failure_title(group))}\n\n{fence}text\n{text}\n{fence}\n"


def _within(budget: int, pieces: Iterable[str]) -> str:
    kept = []
    for piece in pieces:
        budget -= len(piece) + 1
        if budget < 0:
            kept.append("\nThe rest is in the HTML and JSON reports.")
            break
        kept.append(piece)
    return "\n".join(kept).rstrip()
