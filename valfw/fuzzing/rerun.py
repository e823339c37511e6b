"""The commands that run a find again. No suite holds its row, so the command does."""

import shlex
from collections.abc import Mapping, Sequence

from valfw.engine.repro import Repro
from valfw.fuzzing.targets import Target
from valfw.model.case import Case, Row
from valfw.model.catalog import Catalog
from valfw.planning.expand import checked
from valfw.planning.given_row import parse_row
from valfw.planning.plan import Plan
from valfw.report.formatting import flow
from valfw.settings import Settings


class Rerun(Repro):
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        targets: Sequence[Target],
        counts: Mapping[str, int],
    ) -> None:
        """`counts` are the cases that each target has run, by its name."""
        super().__init__(settings, catalog, [], settings.mode)
        self._targets = {(target.signature.name, target.backend): target for target in targets}
        self._counts = counts

    def command(self, cases: Sequence[Case]) -> str:
        rows = [word for case in cases for word in ("--row", flow(case.row))]
        return self._command(self._targets[cases[-1].operator, cases[-1].backend], rows)

    def whole_suite(self, case_id: str, backend: str) -> str:
        """The kernel's whole search, whose course depends on the known failures too."""
        target = self._targets[case_id.partition("::")[2].partition("[")[0], backend]
        settings, words = self._settings, ["--cases", str(self._counts[target.name])]
        words += [word for path in settings.known for word in ("--known", settings.shown(path))]
        return self._command(target, words)

    def _command(self, target: Target, words: list[str]) -> str:
        parts = (argument.partition("::") for argument in target.arguments)
        suites = [self._file(file) + colons + inside for file, colons, inside in parts]
        head = shlex.join(["valfw", "fuzz", *suites, "--kernel", target.name])
        return f"{head} {self._tail(target.backend)} {shlex.join(words)}"


def read_row(text: str, target: Target, plan: Plan) -> Row:
    """As a suite's table would have it. Raises UsageError and SpecError."""
    row = parse_row(text)
    path = plan.settings.start / "--row"
    reader = plan.reader(path)
    test = {"operator": target.signature.name, "tests": {"Row": {"dataset": {"table": [row]}}}}
    tests = reader.read_value(test, path)
    if reader.errors:
        raise reader.errors[0]
    return next(checked(tests[0], tests[0].dataset.rows(0)))
