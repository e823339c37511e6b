"""The `run` cases of suites, for a kernel that takes every row."""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml
from msgspec.structs import replace

from valfw.audit.remedies import Proposal
from valfw.model.case import Case, Row
from valfw.planning.expand import checked
from valfw.planning.plan import Plan, Planned
from valfw.settings import Settings
from valfw.suites.locate import select
from valfw.suites.reader import Test
from valfw.worker.worker import Worker


class Tests(NamedTuple):
    """All that the suites hold for one operator."""

    cases: list[Case]
    # As they are listed, before `vary`.
    rows: list[Row]


class _RunCases(Plan):
    def cases(self, test: Test, test_id: str) -> Iterator[Planned]:
        if test.fixture.name == "run":
            for_all = dataclasses.replace(test, keys=replace(test.keys, backends=[]))
            yield from super().cases(for_all, test_id)


class Suites:
    def __init__(self, settings: Settings) -> None:
        self.settings = dataclasses.replace(
            settings, backends=("valfw.audit.fatal",), known=(), shard=None, save=None
        )
        host = Worker(self.settings)
        catalog = host.catalog()
        # Any of these backends offers every row, and one copy of each case is enough.
        one = dict([*catalog.backends.items()][:1])
        self.infer = host.infer
        self._plan = _RunCases(self.settings, replace(catalog, backends=one), host.infer)

    def read(self, arguments: Sequence[str]) -> dict[str, Tests]:
        found: dict[str, Tests] = {}
        for path, wanted in select(arguments, self.settings).items():
            for test, planned in self._plan.suite(path, wanted):
                tests = found.setdefault(test.signature.name, Tests([], []))
                tests.cases.extend(case for case, _ in planned)
                if planned:
                    tests.rows.extend(checked(test, test.dataset.rows(self.settings.seed)))
        return found

    def proposed(self, operator: str, proposal: Proposal) -> list[Case]:
        """Read from the very text that would be printed. Raises SpecError."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "suites", "proposed.yaml")
            path.parent.mkdir()
            path.write_text(suite_text(operator, {"Proposed": proposal}))
            return [case for _, planned in self._plan.suite(path) for case, _ in planned]


def suite_text(operator: str, tests: dict[str, Proposal]) -> str:
    lines = [f"operator: {operator}", "tests:"]
    for name, test in tests.items():
        lines.append(f"  {_flow(name)}:")
        for key, value in test.items():
            if isinstance(value, dict) and len(value.get("table", ())) > 1:
                lines += [f"    {key}:", "      table:"]
                lines += [f"        - {_flow(row)}" for row in value["table"]]
            else:
                lines.append(f"    {key}: {_flow(value)}")
    return "\n".join(lines) + "\n"


def _flow(value: object) -> str:
    # In a list, because a bare scalar would be written as a whole document.
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1 << 30)
    return text.strip()[1:-1]
