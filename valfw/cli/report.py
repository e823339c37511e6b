"""`valfw report`"""

import os
import re
from pathlib import Path

import click

from valfw.errors import UsageError
from valfw.report.changes import change_lines, compare
from valfw.report.groups import group_failures
from valfw.report.markdown import render_markdown
from valfw.report.merge import merge
from valfw.report.regressions import USUAL_SIZE
from valfw.report.store import read_report, write_report, write_text
from valfw.report.tally import Tally, counts_text, stale_entries, stale_text
from valfw.report.terminal import failure_lines, summary_lines
from valfw.report.timings import timing_lines
from valfw.report.verdict import exit_code, exit_code_if_timed

_FILE = click.Path(path_type=Path)
_MOST_GROUPS = 10


@click.command()
@click.argument("files", metavar="REPORT.json...", nargs=-1, required=True, type=_FILE)
@click.option("--html", type=_FILE, help="Write one self-contained page.")
@click.option("--json", type=_FILE, help="Write the merged report.")
@click.option("--markdown", type=_FILE, help="Write a summary for a CI job's page.")
@click.option("--baseline", type=_FILE, help="Show what has changed since this earlier report.")
@click.option("--fail-slower", metavar="N%", help="Fail if a case is so much slower than there.")
@click.option("--partial", is_flag=True, help="Merge reports that are not one whole run.")
@click.option("-v", "--verbose", is_flag=True, help="Show the table of operators by backends.")
def report(
    files: tuple[Path, ...],
    html: Path | None,
    json: Path | None,
    markdown: Path | None,
    baseline: Path | None,
    fail_slower: str | None,
    partial: bool,
    verbose: bool,
) -> int:
    """Merge and show JSON reports.

    Exits as the run would: with 1 if a case failed or a known failure now passes, with 2 if the
    run is incomplete, and with 5 if something was not checked. With --fail-slower also: with 1
    if a case is slower, with 2 if the devices differ, and with 5 if no case has two times.
    """
    if fail_slower is not None and not baseline:
        raise UsageError("--fail-slower needs --baseline, the report to compare with")
    size = USUAL_SIZE if fail_slower is None else _share(fail_slower)
    _refuse_overwriting([*files, baseline, json], {"--html": html, "--markdown": markdown})
    merged = merge([(str(path), read_report(path)) for path in files], partial=partial)
    changes = compare(read_report(baseline), merged, size) if baseline else None
    groups = group_failures(merged.cases)

    if json:
        write_report(merged, json)
    if markdown:
        write_text(render_markdown(merged, groups, changes), markdown)
    if html:
        # Imported late: only the page needs jinja2.
        from valfw.report.html import render_html

        write_text(render_html(merged, groups, changes, bool(fail_slower)), html)

    stale = stale_entries(merged)
    total = Tally(merged).total
    lines = [
        *failure_lines(groups, _MOST_GROUPS),
        *summary_lines(merged, verbose),
        *map(stale_text, stale),
    ]
    lines += timing_lines(merged)
    lines += change_lines(changes) if changes else []
    if changes and fail_slower and not changes.timings:
        lines.append("no time was compared: both reports must be of `valfw bench`, on one device")
    click.echo("\n".join([*lines, f"{counts_text(total, 'no cases')} (seed {merged.seed})"]))
    return exit_code_if_timed(merged, changes) if changes and fail_slower else exit_code(merged)


def _share(text: str) -> float:
    """The sign is required, since 0.1 might mean either a tenth or a thousandth."""
    if not re.fullmatch(r"(\d{1,9}(\.\d*)?|\.\d+)%", text):
        raise UsageError(f"--fail-slower takes a percentage such as 10%, not {text!r:.60}")
    return float(text[:-1]) / 100


def _refuse_overwriting(reports: list[Path | None], outputs: dict[str, Path | None]) -> None:
    taken = {os.path.realpath(path) for path in reports if path}
    for option, path in outputs.items():
        if path:
            if os.path.realpath(path) in taken:
                raise UsageError(f"{option} would overwrite {path}, which this command also uses")
            taken.add(os.path.realpath(path))
