"""The kernels to fuzz, and what their suites say of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from valfw.engine.shrink import standalone
from valfw.errors import UsageError, suggest
from valfw.generation.suite import Tests
from valfw.model.case import Row
from valfw.model.catalog import Capabilities, FixtureInfo
from valfw.model.signature import Signature
from valfw.planning.expand import checked
from valfw.planning.matching import Match, kernels_for
from valfw.planning.plan import Plan
from valfw.planning.selection import WHOLE
from valfw.settings import SPECIAL_MODES
from valfw.suites.known import Entry
from valfw.suites.locate import BUILTIN_SUITES, suite_id
from valfw.suites.reader import Test

_ROWS_A_TEST = 200


@dataclass
class Target:
    """One kernel."""

    backend: str
    capabilities: Capabilities
    # The known failures that are about it.
    known: list[Entry]
    # The `run` tests that it is in, and the arguments that would select them again.
    tests: list[Test] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)

    @property
    def signature(self) -> Signature:
        return self.tests[0].signature

    @property
    def name(self) -> str:
        return f"{self.backend}:{self.signature.name}"

    @property
    def model(self) -> Test:
        """The test whose tolerance and timeout hold. One that sets its own means its own rows."""
        return min(self.tests, key=lambda test: (not test.generated, test.keys.tolerance != "auto"))

    def written_rows(self, seed: int) -> list[list[Row]]:
        """Those of each test that has the same tolerance."""
        found = []
        for test in self.tests:
            if not test.generated and test.keys.tolerance == self.model.keys.tolerance:
                rows = checked(test, islice(test.dataset.rows(seed), _ROWS_A_TEST))
                found.append([standalone(row, test.signature, test.fixture) for row in rows])
        return [rows for rows in found if rows]


class FuzzPlan(Plan):
    def generated(self, operator: str, nightly: bool = True) -> Tests:
        """The search makes its own rows, and needs only the keys that such a test inherits."""
        return {"Generated": {}}

    def targets(self, arguments: Sequence[str], names: Sequence[str] = ()) -> list[Target]:
        """With `names`, those alone. Raises SpecError and UsageError."""
        found: dict[tuple[str, str], Target] = {}
        for path, wanted in self.select(arguments).wanted.items():
            if path.parent != BUILTIN_SUITES or self._offered(path.stem):
                for argument, test in self._selected(path, wanted or [WHOLE]):
                    self._add(found, path, argument, test)
        targets = {target.name: target for target in found.values()}
        for name in names:
            if name not in targets:
                raise UsageError(f"these suites have no kernel {name!r}{suggest(name, targets)}")
        return [target for name, target in targets.items() if not names or name in names]

    def _selected(self, path: Path, wanted: list[str]) -> list[tuple[str, Test]]:
        """The tests of every mode, each with the argument that names it."""
        file, tests, found = suite_id(path, self.settings), self.tests(path), []
        for test in tests:
            self.coverage.note_test(path, test)
        for inside in wanted:
            names = tuple(inside.partition("[")[0].split("::")) if inside else ()
            named = [test for test in tests if test.names[: len(names)] == names]
            if not named:
                raise UsageError(f"{file} has no written test {'::'.join(names)!r}")
            found += [("::".join([file, *names]), test) for test in named]
        return found

    def _add(
        self, found: dict[tuple[str, str], Target], path: Path, argument: str, test: Test
    ) -> None:
        if test.fixture.name != "run" or test.keys.mode in ("disabled", *SPECIAL_MODES):
            return
        operator = test.signature.name
        # The kernel has cases in this test. Whether any has elements is for the search to show.
        note = self.coverage.tally(path, replace(test, fixture=FixtureInfo("fuzz")))
        for backend, capabilities in kernels_for(test, self.catalog).items():
            if capabilities:
                note(Match("", {}, backend, offered=True))
                known = [entry for entry in self.entries if entry.covers(operator, backend)]
                target = found.setdefault((operator, backend), Target(backend, capabilities, known))
                target.tests.append(test)
                if argument not in target.arguments:
                    target.arguments.append(argument)
