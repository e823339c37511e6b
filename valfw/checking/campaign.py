"""Runs the cases of one `valfw.check`: the example, and then those that are made up."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from valfw.checking import rows
from valfw.checking.progress import showing
from valfw.engine.executor import Executor
from valfw.engine.recorder import Recorder
from valfw.engine.session import Session
from valfw.errors import BadRow, UsageError
from valfw.generation.space import Space
from valfw.model.binding import Binding
from valfw.model.case import Case, Outcome, Row
from valfw.model.failure import Raised
from valfw.model.ids import row_id
from valfw.model.tolerance import Tolerances
from valfw.names import ERROR, EXAMPLE
from valfw.planning.matching import taken_part
from valfw.report.formatting import first_line, row_text
from valfw.settings import Settings

_BASES = 6


class Campaign:
    def __init__(self, executor: Executor, settings: Settings, tolerance: Tolerances) -> None:
        self._executor, self._settings, self._tolerance = executor, settings, tolerance
        self.catalog = executor.catalog()
        [self._backend] = self.catalog.backends.values()
        self.session = Session(settings)
        self._recorder = Recorder(executor, self.catalog)
        # By what the kernel said, the rows that it refused.
        self.refusals: dict[str, list[Row]] = {}
        self._taken: dict[tuple[str, str], bool] = {}
        # A result was plainly wrong, so there is no need to go on.
        self.settled = False
        self.broke_device = False
        self.example: Row = {}
        # Why no other size was tried, if none was.
        self.unvaried = ""

    @property
    def operators(self) -> list[str]:
        """The forward one comes first."""
        return list(self._backend.kernels)

    def try_example(self, operator: str, row: Row) -> Outcome:
        """Raises UsageError."""
        self.example, binding = row, Binding(self.catalog.operators[operator], row)
        if refusal := binding.refusal():
            raise UsageError(f"the example does not meet the requirement that {refusal}")
        for condition in self._backend.kernels[operator].where:
            if not condition.holds(binding.names):
                raise UsageError(f"the example does not meet the requirement that {condition.text}")
        try:
            outcome = self._run(operator, row)
        except BadRow as error:
            raise UsageError(f"the example cannot run: {error}") from error.__cause__
        if outcome.status == "skipped":
            raise UsageError(f"the example was not checked: {outcome.reason}")
        self._record(operator, row, outcome)
        self._taken[operator, row_id(row)] = True
        return outcome

    def vary(self, operator: str, example: Row, kinds: Collection[str]) -> None:
        signature, kernel = self.catalog.operators[operator], self._backend.kernels[operator]
        space = Space(signature, kernel.where, partial(self._executor.effort, operator))
        plain = {c: v for c, v in example.items() if c.rpartition(".")[2] not in ("fill", "memory")}
        base = next(self._accepted_bases(operator, space, plain, kinds), plain)
        made_up = rows.made_up(space, base, kinds, partial(self._try, operator))
        shapes = space.bind(example).shapes
        if "shape" in kinds and all(space.bind(row).shapes == shapes for row in made_up):
            self.unvaried = "say what others may be with shapes= and values="
        for row in made_up:
            memory = {c: form for c, form in row.items() if c.endswith("memory")}
            dense = {c: value for c, value in row.items() if c not in memory}
            taken = taken_part(kernel, signature, dense, _by_tensor(memory, signature.inputs))
            if taken is not None and not self.settled:
                self._try(operator, dense | taken)

    def _accepted_bases(
        self, operator: str, space: Space, plain: Row, kinds: Collection[str]
    ) -> Iterator[Row]:
        if "shape" not in kinds:
            return
        for row in islice(rows.bases(space, plain), _BASES):
            filled = row if "fill" in kinds else row | {"fill": EXAMPLE}
            if row == plain or self._try(operator, filled):
                yield row

    def _try(self, operator: str, row: Row) -> bool:
        """Whether the reference and the kernel both take the row. Each row runs once."""
        key = operator, row_id(row)
        if key not in self._taken:
            self._taken[key] = self._takes(operator, row)
        return self._taken[key]

    def _takes(self, operator: str, row: Row) -> bool:
        try:
            outcome = self._run(operator, row)
        except BadRow:
            return False
        if why := self._refusal(outcome):
            self.refusals.setdefault(why, []).append(row)
            return False
        self._record(operator, row, outcome)
        return True

    def _refusal(self, outcome: Outcome) -> str:
        detail = outcome.failure and outcome.failure.detail
        if isinstance(detail, Raised) and not detail.broke_device:
            return first_line(f"{detail.type}: {detail.text}").rstrip(":")
        return outcome.reason

    def _case(self, operator: str, row: Row) -> Case:
        backend, seed = self._backend.name, self._settings.seed
        name = f"{operator}[{backend}-{row_id(row)}]"
        case = Case(name, operator, backend, "run", row, self._tolerance, seed)
        return replace(case, timeout=self._settings.timeout, every_config=row == self.example)

    def _run(self, operator: str, row: Row) -> Outcome:
        with showing(f"checking {operator} with {row_text(row)}"):
            return self._executor.run(self._case(operator, row))

    def _record(self, operator: str, row: Row, outcome: Outcome) -> None:
        result = self._recorder.result(self._case(operator, row), outcome)
        self.session.add(result.record, result.replay)
        failure = outcome.failure
        if failure:
            self.settled |= failure.severity == "wrong" or failure.check == ERROR
            self.broke_device |= isinstance(failure.detail, Raised) and failure.detail.broke_device


def _by_tensor(memory: Row, inputs: tuple[str, ...]) -> Row:
    shared = {f"{name}.memory": memory["memory"] for name in inputs} if "memory" in memory else {}
    return shared | {column: form for column, form in memory.items() if column != "memory"}
