"""The `run` cases of the suites under audit, and of the tests that it proposes."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from valfw.audit.remedies import Proposal
from valfw.engine.executor import InProcess
from valfw.model.case import Case, Row
from valfw.model.catalog import Capabilities
from valfw.names import GRADIENT_SUFFIX
from valfw.planning.expand import checked
from valfw.planning.plan import Plan
from valfw.settings import Settings
from valfw.suites.locate import GENERATED, suite_id
from valfw.suites.reader import Test


class Tests(NamedTuple):
    """Those of one operator."""

    cases: list[Case]
    # As they are listed, before `vary`.
    rows: list[Row]


class _Plan(Plan):
    def kernels_to_suit(self, operator: str) -> dict[str, Capabilities]:
        """Planted kernels take every dtype, but must not add tests that others would not get."""
        return {}


class Suites:
    def __init__(self, settings: Settings) -> None:
        self.settings = dataclasses.replace(
            settings, backends=("valfw.audit.fatal",), known=(), shard=None, save=None
        )
        self.executor = InProcess(self.settings)
        catalog = self.executor.catalog()
        # Any of these backends offers every row, and one copy of each case is enough.
        first = next(iter(catalog.backends))
        one = {first: catalog.backends[first]}
        self._plan = _Plan(self.settings, replace(catalog, backends=one), self.executor)

    def read(self, arguments: Sequence[str]) -> dict[str, Tests]:
        found: dict[str, Tests] = {}
        for path, wanted in self._plan.select(arguments).wanted.items():
            # Planted kernels offer all gradients, which would bring each one's suite along.
            is_gradient = path.parent == GENERATED and path.stem.endswith(GRADIENT_SUFFIX)
            is_named = path.stem in found or any(path.stem in argument for argument in arguments)
            if is_gradient and not is_named:
                continue
            for test, _ in self._plan.suite(path, wanted):
                tests = found.setdefault(test.signature.name, Tests([], []))
                if test.fixture.name == "run":
                    tests.cases.extend(self._cases(path, test, wanted))
                    tests.rows.extend(checked(test, test.dataset.rows(self.settings.seed)))
        return found

    def proposed(self, operator: str, proposal: Proposal) -> list[Case]:
        """Raises SpecError."""
        path = self.settings.root / "suites" / "proposed.yaml"
        reader = self._plan.reader(path)
        tests = reader.read_value({"operator": operator, "tests": {"Proposed": proposal}}, path)
        if reader.errors:
            raise reader.errors[0]
        return [case for test in tests for case in self._cases(path, test, [])]

    def _cases(self, path: Path, test: Test, wanted: Sequence[str]) -> Iterator[Case]:
        for_all = dataclasses.replace(test, keys=replace(test.keys, backends=[]))
        file = suite_id(path, self.settings)
        ids = {f"{file}::{name}" for name in wanted if "[" in name}
        only_cases = bool(ids) and len(ids) == len(wanted)
        for case, _, _ in self._plan.cases(path, for_all):
            if not only_cases or case.id in ids:
                yield case
