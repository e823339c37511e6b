"""Failures that share a kernel and a cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import get_args

from valfw.model.case import Row
from valfw.model.failure import Severity
from valfw.report.conditions import dimension_columns
from valfw.report.contrast import Contrast
from valfw.report.formatting import options_text
from valfw.report.model import Record


class Group:
    """The failed cases of one backend, operator, fixture, check, cause and severity."""

    def __init__(self, records: list[Record], contrast: Contrast) -> None:
        self.records = records
        # Reports of earlier releases have none.
        self.severity: Severity = records[0].severity or "wrong"
        self._contrast = contrast

    @property
    def first(self) -> Record:
        """The case to show: the one that was rerun and shrunk, if any was."""
        return next((record for record in self.records if record.reproduces), self.records[0])

    @property
    def declarations(self) -> list[tuple[str, int]]:
        """What the kernel would have to declare, and for how many cases: the most common first."""
        texts = (options_text(r.declaration) for r in self.records if r.declaration)
        return Counter(texts).most_common()

    @cached_property
    def only(self) -> list[str]:
        """What sets these cases apart from those that pass. Each statement holds for them all."""
        rows, first = [_facts(record) for record in self.records], self.first
        if not first.shrunk or len(rows) < 3:
            return self._contrast.only(rows)
        # Shrinking tried sizes that the suite lacks, and may have disproved a statement. It may
        # also have pinned values or dropped helper columns, which is no evidence either way.
        sizes = {name: value for name, value in first.shrunk.items() if name.endswith("shape")}
        shrunk = _facts(first) | sizes | dimension_columns(first.shrunk_dimensions)
        return self._contrast.only([*rows, shrunk])


def _facts(record: Record) -> Row:
    if not record.dimensions:
        return record.params
    row = {name: value for name, value in record.params.items() if name not in record.dimensions}
    return row | dimension_columns(record.dimensions)


def _kernel(record: Record) -> tuple[str, ...]:
    return record.backend, record.operator, record.fixture


def group_key(record: Record) -> tuple[str, ...]:
    return *_kernel(record), record.check or "", record.cause, record.severity or "wrong"


def group_failures(records: Iterable[Record]) -> list[Group]:
    """The groups: the gravest first, and then in the order of their first failures."""
    passing: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    failing: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    members: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record in records:
        kernel = _kernel(record)
        if record.status == "passed":
            passing[kernel].append(record)
        elif record.status == "failed":
            failing[kernel].append(record)
            members[group_key(record)].append(record)
    contrasts = {
        kernel: Contrast([*map(_facts, passing[kernel])], [*map(_facts, failures)])
        for kernel, failures in failing.items()
    }
    groups = [Group(cases, contrasts[_kernel(cases[0])]) for cases in members.values()]
    return sorted(groups, key=lambda group: get_args(Severity).index(group.severity))
