"""What the page's script reads. Cases refer by number to what many of them share."""

import math
from typing import Any, Generic, TypeVar

import msgspec

from valfw.model.case import Row, Timing
from valfw.names import DTYPES
from valfw.report.changes import Changes
from valfw.report.columns import column_text, default_columns, given_columns
from valfw.report.groups import Group
from valfw.report.messages import SEVERITIES
from valfw.report.model import Record, Report
from valfw.report.regressions import VERDICTS
from valfw.report.tally import KINDS
from valfw.report.terminal import capped

T = TypeVar("T")
Fields = dict[str, Any]


class _Numbered(Generic[T]):
    """Distinct values, in the order in which they came."""

    def __init__(self) -> None:
        self._numbers: dict[T, int] = {}

    def number(self, value: T) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def values(self) -> list[T]:
        return list(self._numbers)


class PageData:
    def __init__(self, report: Report, groups: list[Group], changes: Changes | None) -> None:
        # A column's name and value.
        self._cells = _Numbered[tuple[str, str]]()
        # The cells that a row gives, and those that are defaults.
        self._rows = _Numbered[tuple[tuple[int, ...], tuple[int, ...]]]()
        # Backends share their rows, and wording a row is most of the work.
        self._known_rows: dict[str, int] = {}
        # A rerun command, split at the case's id.
        self._commands = _Numbered[tuple[str, ...]]()
        self._group_of = {r.id: n for n, group in enumerate(groups, 1) for r in group.records}
        sections = changes.sections() if changes else {}
        self._change_of = {r.id: title for title, records in sections.items() for r in records}
        self._time_changes = {c.record.id: c for c in changes.timings} if changes else {}
        verdicts = VERDICTS if self._time_changes else ()

        failures_first = sorted(report.cases, key=lambda r: self._group_of.get(r.id, math.inf))
        self.cases = [self._case(record) for record in failures_first]
        vanished = [self._vanished(record) for record in changes.vanished] if changes else []
        self.shared = {
            "vanished": vanished,
            "changes": [*sections, *verdicts],
            "cells": self._cells.values(),
            "rows": self._rows.values(),
            "commands": self._commands.values(),
            "notOffered": [
                {"operator": operator, "backend": backend, "cases": number}
                for operator, by_backend in report.not_offered.items()
                for backend, number in by_backend.items()
            ],
            "kinds": KINDS,
            "dtypes": DTYPES,
        }

    def _case(self, record: Record) -> Fields:
        fields: Fields = {
            "status": record.status,
            "check": record.check,
            "severity": record.severity and SEVERITIES[record.severity],
            "message": record.message and capped(record.message),
            "reason": record.reason,
            "command": self._command(record),
            "used": record.used,
            "typical": record.typical,
            "weak": record.weak or None,
            "map": record.error_map and msgspec.to_builtins(record.error_map),
            "time": record.time and _time(record.time),
            "group": self._group_of.get(record.id),
        }
        if change := self._time_changes.get(record.id):
            fields |= {"speed": change.verdict, "ratio": change.ratio, "was": _time(change.earlier)}
        return self._identity(record) | _without_empty(fields)

    def _vanished(self, record: Record) -> Fields:
        return self._identity(record) | {"status": "vanished"}

    def _identity(self, record: Record) -> Fields:
        note = str(record.params.get("note") or "")
        return {
            "id": record.id,
            "operator": record.operator,
            "backend": record.backend,
            "row": self._row(given_columns(record), default_columns(record)),
            **_without_empty({"note": note, "change": self._change_of.get(record.id)}),
        }

    def _row(self, given: Row, defaults: Row) -> int:
        key = repr((given, defaults))
        if key not in self._known_rows:
            self._known_rows[key] = self._rows.number(
                (self._numbers(given), self._numbers(defaults))
            )
        return self._known_rows[key]

    def _numbers(self, row: Row) -> tuple[int, ...]:
        return tuple(self._cells.number((n, column_text(n, value))) for n, value in row.items())

    def _command(self, record: Record) -> int | None:
        if not record.repro:
            return None
        parts = record.repro.split(record.id) if record.id else [record.repro]
        return self._commands.number(tuple(parts))


def _time(time: Timing) -> Fields:
    return {"median": time.median, "low": time.low, "high": time.high, "bytes": time.bytes}


def _without_empty(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None and value != ""}
