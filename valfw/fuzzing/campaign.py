"""One run of `valfw fuzz`: it shares the time between kernels, and hands records to a session."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from valfw.engine.executor import Executor
from valfw.engine.recorder import Recorder, Result
from valfw.engine.session import Session
from valfw.errors import BadRow
from valfw.fuzzing.deadline import Deadline
from valfw.fuzzing.rerun import Rerun, read_row
from valfw.fuzzing.search import Search, case_of, known_for
from valfw.fuzzing.targets import FuzzPlan, Target
from valfw.model.binding import Binding
from valfw.planning.matching import takes
from valfw.report.formatting import some
from valfw.report.model import Known, Record, Report, Scope

# Seconds that one kernel runs before the next has its turn.
_TURN = 0.25


class Campaign:
    def __init__(
        self,
        plan: FuzzPlan,
        targets: Sequence[Target],
        executor: Executor,
        session: Session,
        announce: Callable[[Record], None],
        deadline: Deadline,
    ) -> None:
        """`announce` is told of the first failure of each group, as it is found."""
        self._plan, self._targets, self._executor = plan, targets, executor
        self._session, self._announce, self._deadline = session, announce, deadline
        # By target: the cases that it has run, and whether any of them had elements.
        self._counts: Counter[str] = Counter()
        self._checked: set[str] = set()
        self.rerun = Rerun(plan.settings, plan.catalog, targets, self._counts)
        self._recorder = Recorder(executor, plan.catalog, self.rerun)
        self._searches: dict[str, Search] = {}
        # The targets that ran out of rows, and those whose last case outlasted the search.
        self._ended: list[str] = []
        self._cut_short: list[str] = []
        self._errors: dict[str, str] = {}

    def search(self, seconds: float = math.inf, cases: float = math.inf) -> None:
        """`cases` is for each kernel. However short the time, each gets one with elements."""
        deadline = time.monotonic() + seconds
        active = {target.name: target for target in self._targets}
        spent = dict.fromkeys(active, 0.0)
        while active:
            name, start = min(active, key=spent.__getitem__), time.monotonic()
            end = min(start + min(_TURN, seconds / len(spent)), deadline)
            timeout = active[name].model.keys.timeout or self._plan.settings.timeout
            self._deadline.set(deadline if name in self._checked else math.inf, timeout)
            if not self._turn(active[name], end, cases) or time.monotonic() >= deadline:
                del active[name]
            spent[name] += time.monotonic() - start

    def _turn(self, target: Target, end: float, cases: float) -> bool:
        """Whether the kernel's search can go on."""
        name = target.name
        try:
            if name not in self._searches:
                settings = self._plan.settings
                self._searches[name] = Search(target, self._executor, self._recorder, settings)
            search = self._searches[name]
            while search.cases < cases and not search.exhausted:
                if name in self._checked and time.monotonic() >= end:
                    return True
                if result := search.step():
                    self._add(target, result)
        except TimeoutError:
            self._cut_short.append(name)
            return False
        except BadRow as error:
            kernel = f"{target.signature.name} on {target.backend}"
            self._errors[name] = f"{target.model.location}: {kernel} cannot be fuzzed: {error}"
            return False
        if search.exhausted:
            self._ended.append(name)
        return False

    def replay(self, texts: Sequence[str]) -> None:
        """Run these rows in order, in place of a search. Raises UsageError and SpecError."""
        for target in self._targets:
            infer = partial(self._executor.infer, target.signature.name)
            for row in [read_row(text, target, self._plan) for text in texts]:
                if takes(target.capabilities, Binding(target.signature, row), infer):
                    case = case_of(target, row, self._plan.settings)
                    self._add(target, self._recorder.run(case, known_for(target, row)))
                    self._checked.add(target.name)

    def _add(self, target: Target, result: Result) -> None:
        record = result.record
        self._counts[target.name] += 1
        if not record.empty:
            self._checked.add(target.name)
        if (
            record.status == "passed"
        ):  # a long search has very many, and the command repeats the row
            record.repro = ""
        self._session.add(record, result.replay)
        if result.replay:
            self._announce(record)

    def conclude(self, complete: bool) -> Report:
        report = self._session.conclude(self._scope(complete), complete)
        # The turns of the kernels depend on the clock, and the cases of each do not.
        report.cases.sort(key=lambda record: (record.operator, record.backend))
        return report

    def _scope(self, complete: bool) -> Scope:
        plan, catalog = self._plan, self._plan.catalog
        devices = {name: b.device for name, b in catalog.backends.items() if name != "contract"}
        unchecked = plan.coverage.unchecked(narrowed=True)
        for target in self._targets:
            if complete and target.name not in {*self._checked, *self._errors}:
                kernel = f"{target.signature.name} on {target.backend}"
                unchecked.append(f"{kernel} takes none of the rows that have elements")
        return Scope(
            environment={**catalog.versions, "backends": devices},
            unavailable=catalog.unavailable,
            # With no cases counted: a search that misses a known failure does not show it fixed.
            known=[Known(str(e.location), e.reason, 0) for e in plan.entries if not e.shipped],
            unchecked=unchecked,
            errors=[*self._errors.values(), *self._executor.errors],
        )

    def notes(self) -> list[str]:
        notes = []
        if self._ended:
            notes.append(f"no further case was found for {some(sorted(self._ended), 8)}")
        notes += [f"{name} had a case unfinished when the time was up" for name in self._cut_short]
        if kernels := self._plan.coverage.without_suite():
            notes.append(f"no suite is about {some(kernels, 8)}")
        return [*notes, *self._session.notes]
