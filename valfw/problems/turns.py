"""Times a solution and the reference in turn, each in its own worker, so that load cancels."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple

from valfw.errors import Failed
from valfw.model.case import Timing
from valfw.problems.solution import Solution
from valfw.timing.series import Rule, timing_of

# Shorter than that of `valfw bench`, since a training loop waits for it.
_RULE = Rule(seconds=0.2)


class Times(NamedTuple):
    solution: Timing
    # Or what ended its worker, which is not the solution's fault.
    reference: Timing | Failed


class Baseline:
    """The reference's worker. It starts when it is first needed, and serves every solution."""

    def __init__(self, start: Callable[[], AbstractContextManager[Solution]]) -> None:
        """`start` gives a worker that is ready for rounds."""
        self._start, self._stack = start, ExitStack()
        self._worker: Solution | None = None

    def close(self) -> None:
        self._stack.close()
        self._worker = None

    def against(self, solution: Solution) -> Times:
        """Raises Failed if the solution does."""
        own, others = list[float](), list[float]()
        # A first round may compile, so it counts neither as a time nor towards the limit.
        solution.ask("time_round")
        latest, began = self._round(), time.monotonic()
        while not _RULE.is_met([own, others or own], time.monotonic() - began):
            own.append(solution.ask("time_round"))
            if isinstance(latest, float):
                latest = self._round()
            if isinstance(latest, float):
                others.append(latest)
            else:
                others.clear()
        return Times(timing_of(own), latest if isinstance(latest, Failed) else timing_of(others))

    def _round(self) -> float | Failed:
        try:
            self._worker = self._worker or self._stack.enter_context(self._start())
            return float(self._worker.ask("time_round"))
        except Failed as error:
            self.close()
            return error
