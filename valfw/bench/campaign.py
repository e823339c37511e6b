"""One run of `valfw bench`. It checks each case, and then times those that pass, in rounds."""

import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import mean, median
from typing import Literal

from msgspec.structs import replace

from valfw.bench.plan import BenchPlan
from valfw.engine.executor import Executor
from valfw.engine.recorder import Recorder, Result
from valfw.engine.repro import Repro
from valfw.engine.session import Session
from valfw.model.case import Cache, Case, Timing, Turn
from valfw.planning.plan import Planned
from valfw.report.model import Known, Record, Report, Scope
from valfw.timing.series import Rule, timing_of

# The worker keeps two sets of each timed case's tensors. Past this, it is time to finish them.
_HELD_BYTES = 1 << 30
_CROWDED = 0.1
# New values leave the caches a little colder, which accounts for far less than this.
_MEMOIZED_FACTOR, _MEMOIZED_SECONDS = 5, 50e-6


class Rerun(Repro):
    """`valfw run` neither has the generated rows nor makes the timed calls."""

    def command(self, cases: Sequence[Case]) -> str:
        distinct = {case.id: case for case in cases}
        return super().command([*distinct.values()]).replace("valfw run", "valfw bench", 1)

    def whole_suite(self, case_id: str, backend: str) -> str:
        file = shlex.quote(self._file(case_id.partition("::")[0]))
        return f"valfw bench {file} {self._tail(backend)}"


@dataclass
class _Timed:
    """A case that has passed so far."""

    planned: Planned
    record: Record
    turns: list[Turn] = field(default_factory=list)


@dataclass
class _Row:
    """The cases of one row, which take turns and stop together."""

    cases: list[_Timed]
    spent: float = 0


class Campaign:
    def __init__(
        self,
        plan: BenchPlan,
        executor: Executor,
        session: Session,
        rerun: Rerun,
        cache: Cache | Literal["usual"],
        rule: Rule,
    ) -> None:
        self._plan, self._executor, self._session = plan, executor, session
        self._cache, self._rule = cache, rule
        self._recorder = Recorder(executor, plan.catalog, rerun)
        self._devices: dict[str, str] = {}

    def run(self, rows: Sequence[Sequence[Planned]], progress: Callable[[str], None]) -> None:
        """Each row has one round before any has the next, so all meet the same changes of load.

        Raises what is wrong with a suite, a reference or a backend.
        """
        open_rows: list[_Row] = []
        held = 0
        for number, planned in enumerate(rows, start=1):
            progress(f"checking row {number} of {len(rows)}")
            open_rows.append(_Row([timed for each in planned if (timed := self._admit(each))]))
            for timed in open_rows[-1].cases:
                # A first turn may compile, and so is not a time.
                held += 2 * timed.turns.pop().bytes
            if held > _HELD_BYTES or number == len(rows):
                self._finish(open_rows, progress)
                self._executor.close()
                open_rows, held = [], 0

    def _admit(self, planned: Planned) -> _Timed | None:
        case = replace(planned.case, repeat_for=0, every_config=False)
        record = self._add(self._recorder.run(case, planned.known))
        timed = _Timed(planned, record)
        return timed if record.status == "passed" and self._turn(timed) else None

    def _finish(self, open_rows: list[_Row], progress: Callable[[str], None]) -> None:
        number = 0
        while open_rows := [row for row in open_rows if not self._is_over(row)]:
            number += 1
            progress(f"round {number}, {len(open_rows)} rows to go")
            for row in open_rows:
                began = time.monotonic()
                row.cases = [timed for timed in row.cases if self._turn(timed)]
                row.spent += time.monotonic() - began

    def _is_over(self, row: _Row) -> bool:
        """If so, its records get their times."""
        timings = [_timing(timed.turns) for timed in row.cases if timed.turns]
        if row.cases and not (
            timings and self._rule.is_met([timing.rounds for timing in timings], row.spent)
        ):
            return False
        for timed, timing in zip(row.cases, timings, strict=True):
            timed.record.time = timing
        return True

    def _turn(self, timed: _Timed) -> bool:
        """Whether it is still in. If not, a new record says why."""
        case = replace(timed.planned.case, timed=self._cache)
        outcome = self._executor.run(case)
        if not outcome.turn:
            self._add(self._recorder.result(case, outcome, timed.planned.known))
            return False
        timed.turns.append(outcome.turn)
        self._devices[case.backend] = outcome.turn.device
        return True

    def _add(self, result: Result) -> Record:
        self._session.add(result.record, result.replay)
        if result.mistake:
            raise result.mistake
        return result.record

    def conclude(self, complete: bool, narrowed: bool, errors: Sequence[str] = ()) -> Report:
        plan, catalog = self._plan, self._plan.catalog
        devices = {name: b.device for name, b in catalog.backends.items() if name != "contract"}
        scope = Scope(
            environment={**catalog.versions, "backends": devices | self._devices},
            unavailable=catalog.unavailable,
            # With no cases counted: that these few rows pass does not show a known failure fixed.
            known=[Known(str(e.location), e.reason, 0) for e in plan.entries if not e.shipped],
            unchecked=plan.coverage.unchecked(narrowed) if complete else [],
            errors=[*errors, *self._executor.errors],
        )
        return self._session.conclude(scope, complete)


def _timing(turns: Sequence[Turn]) -> Timing:
    repeated, fresh = [t.seconds for t in turns], [t.on_new_values for t in turns]
    memoizes = min(fresh) > _MEMOIZED_FACTOR * median(repeated) + _MEMOIZED_SECONDS
    yardsticks = zip(*(turn.yardsticks for turn in turns), strict=True)
    return replace(
        timing_of(fresh if memoizes else repeated),
        bytes=turns[-1].bytes,
        clock=turns[-1].clock,
        cache=turns[-1].cache,
        yardsticks=tuple(timing_of(times).median for times in yardsticks),
        crowded=mean(turn.crowding for turn in turns) > _CROWDED,
        memoizes=memoizes,
    )
