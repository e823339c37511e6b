"""Runs a case and makes its record. Whatever happens to the case, there is one."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from valfw.engine.executor import Executor, Upcoming
from valfw.engine.investigate import Replay
from valfw.engine.repro import Repro
from valfw.errors import BadRow, SpecError, ValfwError
from valfw.model.binding import Binding
from valfw.model.case import Case, Outcome, Row, jsonable, printable
from valfw.model.catalog import Catalog
from valfw.model.failure import Circumstance, Failure, Remark, WrongElements
from valfw.names import ERROR
from valfw.report.groups import group_key
from valfw.report.messages import message
from valfw.report.model import Record
from valfw.suites.known import Entry


class Result(NamedTuple):
    record: Record
    # For the first failure of each group.
    replay: Replay | None = None
    # What the kernel printed.
    output: str = ""
    # The suite, the reference or the backend is at fault, so the run should stop.
    mistake: ValfwError | None = None


class Recorder:
    def __init__(self, executor: Executor, catalog: Catalog, repro: Repro | None = None) -> None:
        self._executor, self._catalog, self._repro = executor, catalog, repro
        self._groups: set[tuple[str, ...]] = set()
        self._binding: Binding | None = None
        self._defaults: Row = {}

    def run(self, case: Case, known: Sequence[Entry] = (), upcoming: Upcoming = tuple) -> Result:
        try:
            outcome = self._executor.run(case, upcoming)
        except ValfwError as error:
            mistake = error
            if isinstance(error, BadRow):
                name = case.id.rpartition("::")[2]
                mistake = SpecError(case.location, f"{name} cannot run: {error}")
            return Result(self.unjudged(case, str(mistake)), mistake=mistake)
        return self.result(case, outcome, known)

    def result(self, case: Case, outcome: Outcome, known: Sequence[Entry] = ()) -> Result:
        record, replay = self.record(case, outcome, known), None
        if record.status == "xfailed":
            self._executor.forgive(case)
        if record.status == "failed" and group_key(record) not in self._groups:
            self._groups.add(group_key(record))
            replay = Replay(case, self._executor.earlier(case))
        return Result(record, replay, outcome.output)

    def unjudged(self, case: Case, why: str, check: str = ERROR) -> Record:
        return self.record(case, Outcome("failed", Failure(check, Remark(why))))

    def record(self, case: Case, outcome: Outcome, known: Sequence[Entry] = ()) -> Record:
        failure, bound = outcome.failure, outcome.bound
        if failure and case.timed and failure.check != ERROR:  # it has passed when not timed
            cause = f"{failure.cause} timed".lstrip()
            failure = replace(failure, circumstance=Circumstance("timed"), cause=cause)
        record = Record(
            printable(case.id),
            case.operator,
            case.backend,
            case.fixture,
            jsonable(case.row),
            outcome.status,
            message=printable(message(failure, bound) if failure else outcome.reason),
            repro=printable(self._repro.command([case])) if self._repro else "",
            bound=bound.kind,
            used=outcome.used,
            typical=outcome.typical,
            worst=outcome.worst,
            weak=outcome.weakness is not None,
            weakness=outcome.weakness,
            allowance=bound.allowance,
            untracked=printable(bound.untracked) if bound.kind == "estimated" else "",
            wraps=printable(bound.wraps),
            known=tuple(str(entry.location) for entry in known if not entry.shipped),
        )
        if failure:
            record.check, record.cause = failure.check, printable(failure.cause)
            record.output = outcome.output
            if failure.check != ERROR:
                record.severity = failure.severity
                record.declaration = jsonable(failure.declaration)
            if isinstance(failure.detail, WrongElements):
                record.error_map = failure.detail.error_map
            if expected := next((e for e in known if e.expects(failure.check)), None):
                record.status, record.reason = "xfailed", expected.reason
        self._add_sizes(record, case)
        return record

    def _add_sizes(self, record: Record, case: Case) -> None:
        if self._catalog.fixtures[case.fixture].hook or record.check == ERROR:
            return
        signature = self._catalog.operators[case.operator]
        binding = self._binding
        # The backends of a row follow each other.
        if not binding or binding.row is not case.row or binding.signature is not signature:
            binding = self._binding = Binding(signature, case.row)
            self._defaults = jsonable(binding.defaults)
        record.empty, record.dimensions = binding.empty, binding.shown_dimensions
        record.defaults = self._defaults
