"""The cases that `valfw bench` times."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from msgspec import structs

from valfw.bench.sizes import bench_rows
from valfw.generation.suite import Tests
from valfw.model.binding import Binding
from valfw.model.catalog import Catalog
from valfw.planning.given_row import parse_row
from valfw.planning.plan import Oracle, Plan, Planned
from valfw.planning.selection import WHOLE
from valfw.settings import SPECIAL_MODES, Settings
from valfw.suites.locate import BUILTIN_SUITES
from valfw.suites.reader import Test


class BenchPlan(Plan):
    def __init__(
        self, settings: Settings, catalog: Catalog, oracle: Oracle, rows: Sequence[str] = ()
    ) -> None:
        """The `rows`, in YAML, take the place of all others. Raises UsageError."""
        super().__init__(settings, catalog, oracle)
        self._rows = [*map(parse_row, rows)]

    def generated(self, operator: str, nightly: bool = True) -> Tests:
        """A few sizes, in place of the thousands of small rows that look for faults."""
        signature, kernels = self.catalog.operators[operator], self.kernels_to_suit(operator)
        measure = partial(self._oracle.effort, operator)
        rows = self._rows or bench_rows(signature, kernels.values(), measure)
        return {"Bench": {"retype": True, "dataset": {"table": rows}}}

    def tests(self, path: Path, wanted: Sequence[str] = ()) -> list[Test]:
        """The written tests of a built-in suite are about faults too, so they must be named."""
        tests = [test for test in super().tests(path, wanted) if _can_be_timed(test)]
        if self._rows:
            tests = [test for test in tests if test.generated] or self._stand_ins(path, tests)
        elif path.parent == BUILTIN_SUITES:
            named = {inside.partition("[")[0].split("::")[0] for inside in wanted} - {WHOLE}
            tests = [test for test in tests if test.generated or test.names[0] in named]
        return [replace(test, keys=structs.replace(test.keys, vary=[])) for test in tests]

    def _stand_ins(self, path: Path, tests: list[Test]) -> list[Test]:
        """For a suite that generates nothing, a test for each operator to hold the given rows."""
        reader, found = self.reader(path), []
        for operator in dict.fromkeys(test.signature.name for test in tests):
            group = {"operator": operator, "generate": True}
            found += reader.read_value({"tests": {operator: group}}, path)
        if reader.errors:
            raise reader.errors[0]
        return found

    def rows(self, arguments: Sequence[str], words: Sequence[str] = ()) -> list[list[Planned]]:
        """For each row, its cases whose ids have all the `words`. Raises SpecError, UsageError."""
        found = []
        for path, wanted in self.select(arguments).wanted.items():
            for test, planned in self.suite(path, wanted):
                chosen = (each for each in planned if all(w in each.case.id for w in words))
                for row, cases in groupby(chosen, key=lambda each: each.case.row):
                    if not Binding(test.signature, row).empty:
                        found.append([*cases])
        return found


def _can_be_timed(test: Test) -> bool:
    return test.fixture.name == "run" and test.keys.mode not in ("disabled", *SPECIAL_MODES)
