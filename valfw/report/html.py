"""One self-contained HTML page. The template draws the summary; its script lists the cases."""

import base64
import hashlib
import math
from collections import defaultdict
from importlib.resources import files
from typing import Any

import jinja2
import msgspec

from valfw.report.changes import Changes, by_kernel
from valfw.report.formatting import count, flow, row_text
from valfw.report.groups import Group
from valfw.report.messages import SEVERITIES
from valfw.report.model import Record, Report
from valfw.report.tally import FLAWS, KINDS, Tally, remarks, stale_entries, stale_text
from valfw.report.terminal import REPRODUCES, capped, declaration_lines
from valfw.report.verdict import NOT_CHECKED, PASSED, exit_code

# Beyond this many, groups are counted; their cases are still listed.
_MOST_GROUPS = 200


def render_html(report: Report, groups: list[Group], changes: Changes | None = None) -> str:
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
        by_kernel=by_kernel,
        declarations=declaration_lines,
    )
    tally = Tally(report)
    script = _asset("report.js")
    return templates.from_string(_asset("report.html")).render(
        report=report,
        verdict=_verdict(report, tally),
        tally=tally,
        kinds=KINDS,
        stale=[stale_text(entry) for entry in stale_entries(report)],
        remarks=remarks(report, tally),
        groups=groups[:_MOST_GROUPS],
        group_count=len(groups),
        reproduces=REPRODUCES,
        severities=SEVERITIES,
        changes=changes,
        new={record.id for record in changes.newly_failing} if changes else set(),
        usage=_usage(report.cases),
        environment=_flatten({k: v for k, v in report.environment.items() if k != FLAWS}),
        cases=_cases(report, groups, changes),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _verdict(report: Report, tally: Tally) -> str:
    code = exit_code(report)
    if code == PASSED:
        return "passed"
    if tally.total["failed"] or stale_entries(report):
        return "failed"
    if not (tally.total["passed"] or tally.total["xfailed"]):
        return "nothing ran"
    if not report.complete:
        return "incomplete"
    return "not checked" if code == NOT_CHECKED else "error"


def _asset(name: str) -> str:
    return files("valfw.report").joinpath("page", name).read_text(encoding="utf-8")


def _usage(cases: list[Record]) -> dict[tuple[str, str], dict[str, Record]]:
    """By kernel and dtype, the passing case that came closest to its bound."""
    closest: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record in cases:
        if record.status == "passed" and record.used is not None:
            by_dtype = closest[record.operator, record.backend]
            dtype = str(record.params.get("dtype", "f32"))
            if dtype not in by_dtype or record.used > (by_dtype[dtype].used or 0):
                by_dtype[dtype] = record
    for kernel, by_dtype in closest.items():
        # An exact kernel needs one gauge, not a dozen empty ones.
        if len(by_dtype) > 1 and not any(record.used for record in by_dtype.values()):
            closest[kernel] = {"all": next(iter(by_dtype.values()))}
    return dict(closest)


def _flatten(facts: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat = {}
    for key, value in facts.items():
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{prefix}{key} / "))
        else:
            flat[prefix + key] = value if isinstance(value, str) else flow(value)
    return flat


def _cases(report: Report, groups: list[Group], changes: Changes | None) -> list[dict[str, Any]]:
    """What the script needs of each case, less the empty fields. Failures come first, by group."""
    group_of = {r.id: number for number, group in enumerate(groups, 1) for r in group.records}
    sections = changes.sections() if changes else {}
    change_of = {record.id: title for title, records in sections.items() for record in records}
    cases = []
    for record in sorted(report.cases, key=lambda record: group_of.get(record.id, math.inf)):
        fields = {
            "id": record.id,
            "operator": record.operator,
            "backend": record.backend,
            "status": record.status,
            "row": row_text(record.params),
            "note": str(record.params.get("note") or ""),
            "check": record.check,
            "severity": record.severity and SEVERITIES[record.severity],
            "message": capped(record.message),
            "reason": record.reason,
            "repro": record.repro,
            "used": None if record.used is None else f"{record.used:.3g}",
            "typical": None if record.typical is None else f"{record.typical:.3g}",
            "weak": record.weak,
            "map": record.error_map and msgspec.to_builtins(record.error_map),
            "group": group_of.get(record.id),
            "change": change_of.get(record.id),
        }
        cases.append({name: value for name, value in fields.items() if value})
    return cases
