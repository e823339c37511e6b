"""One self-contained HTML page. The template has the failures; its scripts draw the rest."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

import jinja2

from valfw.report.changes import Changes
from valfw.report.formatting import count, flow, row_text
from valfw.report.groups import Group
from valfw.report.messages import SEVERITIES
from valfw.report.model import Report
from valfw.report.page_data import PageData
from valfw.report.tally import FLAWS, KINDS, Tally, remarks, stale_entries, stale_text, unchecked
from valfw.report.terminal import REPRODUCES, capped, declaration_lines
from valfw.report.timings import timing_notes
from valfw.report.verdict import FAILED, NOT_CHECKED, PASSED, exit_code, exit_code_if_timed

# Beyond this many, groups are counted; their cases are still listed.
_MOST_GROUPS = 200
# They become one script, in this order.
_SCRIPTS = ("data", "address", "elements", "search", "filters", "sections", "cases", "plot", "main")


def render_html(
    report: Report, groups: list[Group], changes: Changes | None = None, fail_slower: bool = False
) -> str:
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters.update(
        number="{:,}".format,
        counted=count,
        capped=capped,
        flow=flow,
        row_text=row_text,
        declarations=declaration_lines,
        date=_date,
    )
    tally = Tally(report)
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    return templates.from_string(_asset("report.html")).render(
        report=report,
        verdict=_verdict(report, tally, changes if fail_slower else None),
        tally=tally,
        kinds=KINDS,
        stale=[stale_text(entry) for entry in stale_entries(report)],
        remarks=remarks(report, tally),
        has_gaps=bool(report.errors or unchecked(report) or not report.complete),
        is_timed=any(record.time for record in report.cases),
        timing_notes=timing_notes(report),
        has_shares=any(r.status == "passed" and r.used is not None for r in report.cases),
        groups=groups[:_MOST_GROUPS],
        reproduces=REPRODUCES,
        severities=SEVERITIES,
        changes=changes,
        new={record.id for record in changes.newly_failing} if changes else set(),
        environment=_flatten({k: v for k, v in report.environment.items() if k != FLAWS}),
        data=PageData(report, groups, changes),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _verdict(report: Report, tally: Tally, gate: Changes | None) -> str:
    code = exit_code(report)
    if code == PASSED:
        by_times = exit_code_if_timed(report, gate) if gate else PASSED
        return {PASSED: "passed", FAILED: "slower"}.get(by_times, "not compared")
    if tally.total["failed"] or stale_entries(report):
        return "failed"
    if not (tally.total["passed"] or tally.total["xfailed"]):
        return "nothing ran"
    if not report.complete:
        return "incomplete"
    return "not checked" if code == NOT_CHECKED else "error"


def _asset(name: str) -> str:
    return files("valfw.report").joinpath("page", name).read_text(encoding="utf-8")


def _date(started: str) -> str:
    try:
        moment = datetime.fromisoformat(started)
        if moment.tzinfo:
            moment = moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return started or "date not recorded"
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _flatten(facts: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat = {}
    for key, value in facts.items():
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{prefix}{key} / "))
        else:
            flat[prefix + key] = value if isinstance(value, str) else flow(value)
    return flat
