"""Runs cases in a process that may die, replaces it when it does, and finds who is to blame."""

from collections import Counter, deque
from collections.abc import Sequence
from textwrap import indent
from typing import Any, NamedTuple

from msgspec.structs import replace

from valfw.engine.executor import Executor, Upcoming
from valfw.engine.process import Answer, Process, Waiting
from valfw.errors import BadRow, UsageError
from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import Catalog, Effort, Inferred
from valfw.model.failure import Death, Failure
from valfw.report.formatting import some
from valfw.report.messages import death_text, manner
from valfw.settings import Settings
from valfw.worker.channel import packed

AHEAD = 64
_MESSAGE_OVERHEAD = 400
# A kernel is given up at either count. A timeout counts twice, since it costs more.
_CRASHES_IN_A_ROW, _CRASHES = 5, 12
# Of the calls before a failure, this many at each end are kept for a replay.
_REPLAYED = 1000

Kernel = tuple[str, str]


class _Sent(NamedTuple):
    """A case that the worker has not answered yet."""

    case: Case
    size: int


class Supervisor(Executor):
    def __init__(self, settings: Settings, waiting: Waiting = lambda *_: None) -> None:
        """`waiting` is called again and again while a call takes long."""
        super().__init__()
        self._settings, self._waiting = settings, waiting
        self._process: Process | None = None
        self._sent: deque[_Sent] = deque()
        self._streak: Counter[Kernel] = Counter()
        self._crashes: Counter[Kernel] = Counter()
        # The cases that the present process has run, by kernel, the latest kernel last.
        self._history: dict[Kernel, list[Case]] = {}
        # The kernels that have left a thread running in it.
        self._with_threads: set[Kernel] = set()

    def close(self) -> None:
        if self._process:
            self._process.close(busy=bool(self._sent))
        self._sent.clear()

    def catalog(self) -> Catalog:
        catalog: Catalog = self._call("catalog")
        return catalog

    def infer(self, operator: str, row: Row) -> Inferred:
        inferred: Inferred = self._call("infer", operator, row)
        return inferred

    def effort(self, operator: str, row: Row) -> Effort:
        effort: Effort = self._call("effort", operator, row)
        return effort

    def run(self, case: Case, upcoming: Upcoming = tuple) -> Outcome:
        if self._given_up(case):
            return Outcome("skipped", reason="not run: the kernel kept crashing and was given up")
        answer = self._execute(case, upcoming)
        outcome = self._blame(case, answer) if isinstance(answer, Death) else _outcome(answer)
        cost = self._cost(outcome)
        kernel = case.backend, case.operator
        self._crashes[kernel] += cost
        self._streak[kernel] = self._streak[kernel] + cost if cost else 0
        if self._given_up(case) and self._sent:
            self.close()  # a worker that outlives its kernel's crashes would go on calling it
        return outcome

    def forgive(self, case: Case) -> None:
        kernel = case.backend, case.operator
        self._streak[kernel] = self._crashes[kernel] = 0

    def earlier(self, case: Case) -> list[Case]:
        before = self._history.get((case.backend, case.operator), [])[:-1]
        return before[:_REPLAYED] + before[_REPLAYED:][-_REPLAYED:]

    def _cost(self, outcome: Outcome) -> int:
        if outcome.check == "timeout":
            return 2
        # An error that breaks the device costs a process too.
        return 1 if outcome.check == "crash" or not self._alive else 0

    def _blame(self, case: Case, death: Death) -> Outcome:
        """Raises BadRow or UsageError if it was not the kernel."""
        if death.phase in ("load", "start"):
            raise self._unusable(death)
        timed_out = death.limit is not None
        if death.phase != "kernel":
            if timed_out:
                raise BadRow(death_text(death, f"the reference of {case.operator}"))
            history = dict(self._history)
            if case.backend != "contract":
                self._call("rehearse", case)
                self.close()
            self._history = history
        others = [kernel for kernel in self._history if kernel != (case.backend, case.operator)]
        # Unlike a signal, an exit leaves no stack that would show which thread it was.
        exited = death.code is not None and death.code >= 0
        stray = death.in_other_thread or (exited and not self._with_threads.isdisjoint(others))
        if others and not timed_out and (death.phase != "kernel" or stray):
            again = self._execute(case)
            if not isinstance(again, Death):
                suspects = some([f"{op} on {backend}" for backend, op in reversed(others)], 3)
                self.errors.append(
                    f"{death_text(death, 'the worker')}\n  It was at {case.id}, which survives "
                    f"alone. Look for a thread or a stray write of an earlier kernel: {suspects}"
                )
                return _outcome(again)
            death = again
        cause = "" if timed_out else manner(death)
        return Outcome("failed", Failure("timeout" if timed_out else "crash", death, cause))

    def _unusable(self, death: Death) -> UsageError:
        assert self._process
        return UsageError(death_text(death, self._process.loading))

    def _execute(self, case: Case, upcoming: Upcoming = tuple) -> Answer | Death:
        while self._sent and self._sent[0].case is not case:
            self._receive()  # it was sent ahead, and then not wanted
        self._start()
        if len(self._sent) <= AHEAD // 2:
            queue = [case, *(other for other in upcoming() if not self._given_up(other))]
            self._send(queue[len(self._sent) :])
        kernel = case.backend, case.operator
        self._history[kernel] = self._history.pop(kernel, [])
        self._history[kernel].append(case)
        answer = self._receive()
        if isinstance(answer, Answer) and answer.left_thread:
            self._with_threads.add(kernel)
        return answer

    @property
    def _alive(self) -> bool:
        return bool(self._process and self._process.alive)

    def _given_up(self, case: Case) -> bool:
        kernel = case.backend, case.operator
        return self._streak[kernel] >= _CRASHES_IN_A_ROW or self._crashes[kernel] >= _CRASHES

    def _start(self) -> Process:
        if not self._process or not self._process.alive:
            self._process = Process(self._settings)
            self._history, self._with_threads = {}, set()
        return self._process

    def _send(self, cases: Sequence[Case]) -> None:
        waiting = sum(sent.size for sent in self._sent)
        for case in cases:
            message = packed((case.id, "execute", (case,)))
            size = message.size + _MESSAGE_OVERHEAD
            waiting += size
            if self._sent and waiting > self._start().capacity:
                return
            self._sent.append(_Sent(case, size))
            self._start().send(message)

    def _receive(self) -> Answer | Death:
        answer = self._answer(self._sent[0].case.id)
        self._sent.popleft()
        if not self._alive:
            self._sent.clear()
        return answer

    def _answer(self, request: str) -> Answer | Death:
        assert self._process
        try:
            answer = self._process.receive(self._waiting)
            if isinstance(answer, Answer) and answer.request != request:
                raise RuntimeError(f"the worker answered {answer.request}, not {request}")
        except BaseException:  # such as Ctrl-C, or another plugin's timeout
            self._process.close(busy=True)
            self._sent.clear()
            raise
        return answer

    def _call(self, method: str, *arguments: Any) -> Any:
        while self._sent:
            self._receive()
        self._start().send(packed((method, method, arguments)))
        answer = self._answer(method)
        if isinstance(answer, Answer):
            return _result(answer)
        if answer.phase != "reference":
            raise self._unusable(answer)
        operator = arguments[0].operator if method == "rehearse" else arguments[0]
        raise BadRow(death_text(answer, f"the reference of {operator}"))


def _result(answer: Answer) -> Any:
    # An import that builds an extension fails with little more than the compiler's exit status.
    if type(answer.result) is UsageError and (printed := answer.printed.strip()):
        raise UsageError(f"{answer.result}\n  it printed:\n{indent(printed, '    ')}")
    if isinstance(answer.result, Exception):
        raise answer.result
    return answer.result


def _outcome(answer: Answer) -> Outcome:
    outcome: Outcome = _result(answer)
    return replace(outcome, output=answer.printed) if answer.printed else outcome
