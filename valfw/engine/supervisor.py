"""Runs cases in a process that may die, and replaces it when it does."""

import pickle
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from valfw.engine.process import Process
from valfw.errors import UsageError
from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import Catalog, Inferred
from valfw.settings import Settings

AHEAD = 64
# What waits in the socket must fit in it, or each side could block on the other.
_AHEAD_BYTES = 48 << 10
_MESSAGE_OVERHEAD = 400
# A kernel is given up at either count. A timeout counts twice, since it costs more.
_DEATHS_IN_A_ROW, _DEATHS = 5, 12
# Of the calls before a failure, this many at each end are kept for a replay.
_REPLAYED = 1000

Kernel = tuple[str, str]


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: Process | None = None
        self._sent: deque[tuple[Case, int]] = deque()
        self._streak: Counter[Kernel] = Counter()
        self._deaths: Counter[Kernel] = Counter()
        self._history: dict[Kernel, list[Case]] = {}

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            self._process.close(politely=not self._sent)

    def catalog(self) -> Catalog:
        catalog: Catalog = self._call("catalog")
        return catalog

    def infer(self, operator: str, row: Row) -> Inferred:
        inferred: Inferred = self._call("infer", operator, row)
        return inferred

    def run(self, case: Case, upcoming: Callable[[], Sequence[Case]] = tuple) -> Outcome:
        """Raises BadRow. The `upcoming` cases are sent ahead, so that both processes keep busy."""
        kernel = case.backend, case.operator
        if self._given_up(case):
            return Outcome("skipped", message="not run: the kernel kept dying and was given up")
        while self._sent and self._sent[0][0] is not case:
            self._receive()  # it was sent ahead, and then not wanted
        self._start()
        if len(self._sent) <= AHEAD // 2:
            queue = [case, *(other for other in upcoming() if not self._given_up(other))]
            self._send(queue[len(self._sent) :])
        self._history.setdefault(kernel, []).append(case)
        outcome, output = self._receive()
        if isinstance(outcome, Exception):
            raise outcome
        assert isinstance(outcome, Outcome)
        cost = {"crash": 1, "timeout": 2}.get(str(outcome.check), 0 if self._alive else 1)
        self._deaths[kernel] += cost
        self._streak[kernel] = cost and self._streak[kernel] + cost
        return replace(outcome, output=output) if output else outcome

    def forgive(self, case: Case) -> None:
        """Do not hold a known failure against its kernel."""
        self._streak[case.backend, case.operator] = self._deaths[case.backend, case.operator] = 0

    def earlier(self, case: Case) -> list[Case]:
        """The first and the latest of the calls of this kernel that came before `case`."""
        before = self._history.get((case.backend, case.operator), [])[:-1]
        return before[:_REPLAYED] + before[_REPLAYED:][-_REPLAYED:]

    @property
    def _alive(self) -> bool:
        return bool(self._process and self._process.alive)

    def _given_up(self, case: Case) -> bool:
        kernel = case.backend, case.operator
        return self._streak[kernel] >= _DEATHS_IN_A_ROW or self._deaths[kernel] >= _DEATHS

    def _start(self) -> Process:
        if not self._process or not self._process.alive:
            self._process = Process(self._settings)
            self._history.clear()
        return self._process

    def _send(self, cases: Sequence[Case]) -> None:
        waiting = sum(size for _, size in self._sent)
        for case in cases:
            message = pickle.dumps(("execute", (case,)))
            waiting += len(message) + _MESSAGE_OVERHEAD
            if self._sent and waiting > _AHEAD_BYTES:
                return
            self._start().send(message)
            self._sent.append((case, len(message) + _MESSAGE_OVERHEAD))

    def _receive(self) -> tuple[Any, str]:
        assert self._process
        answer = self._process.receive()
        self._sent.popleft()
        if not self._alive:
            self._sent.clear()
        return answer

    def _call(self, method: str, *arguments: Any) -> Any:
        while self._sent:
            self._receive()
        process = self._start()
        process.send(pickle.dumps((method, arguments)))
        result, _ = process.receive()
        if isinstance(result, Outcome):
            printed = result.message.partition("\n")[2]
            raise UsageError(f"the process that loads the backends {result.cause}\n{printed}")
        if isinstance(result, Exception):
            raise result
        return result
