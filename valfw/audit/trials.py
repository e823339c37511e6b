"""Runs cases on planted kernels, through the checks that every kernel meets."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from valfw.audit.call import Call, plant
from valfw.audit.fault import Fault
from valfw.backends.base import Backend
from valfw.engine.executor import InProcess
from valfw.engine.supervisor import Supervisor
from valfw.errors import BadRow, SpecError
from valfw.model.case import Case, Outcome
from valfw.names import CHECKS
from valfw.operators.operator import Operator
from valfw.report.messages import message
from valfw.settings import Settings

# The backends of `valfw.audit.fatal`, and the check that must catch each.
FATAL = {"stray read": "crash", "crash": "crash", "hang": "timeout"}
_HANG_SECONDS = 0.05


class Catch(NamedTuple):
    case: Case
    check: str


class Sweep(NamedTuple):
    caught: dict[Fault, Catch]
    weak: list[Case]
    # The case that failed the right kernel and so ended the sweep, and its message.
    blamed: tuple[Case, str] | None = None


def sweep(operator: Operator, cases: Iterable[Case], faults: Sequence[Fault]) -> Sweep:
    """Each case runs on the right kernel, then on each uncaught fault that its calls set off.

    Raises SpecError if a case cannot run.
    """
    result, waiting, set_off = Sweep({}, []), [*faults], set[Fault]()

    def right(call: Call) -> None:
        set_off.update([f for f in waiting if f not in set_off and f.when(call)])
        call.write()

    unplanted = _runner(operator, right)
    planted = {fault: _runner(operator, fault.kernel, fault.returns) for fault in faults}
    for case in cases:
        set_off.clear()
        outcome = unplanted(case)
        if outcome.failure:
            return result._replace(blamed=(case, message(outcome.failure, outcome.bound)))
        if outcome.weakness:
            result.weak.append(case)
        for fault in [fault for fault in waiting if fault in set_off]:
            if (check := planted[fault](case).check) in CHECKS:
                result.caught[fault] = Catch(case, str(check))
                waiting.remove(fault)
    return result


def sweep_fatal(settings: Settings, cases: Sequence[Case]) -> dict[str, Catch]:
    """The faults that need a process of their own, which dies once for each."""
    caught = {}
    with Supervisor(settings) as supervisor:
        for name, check in FATAL.items():
            # The kernel that hangs does so from its second launch on.
            launches = [cases[0], *cases] if name == "hang" else cases
            for case in launches:
                timeout = _HANG_SECONDS if name == "hang" else case.timeout
                if supervisor.run(replace(case, backend=name, timeout=timeout)).check == check:
                    caught[name] = Catch(case, check)
                    break
    return caught


def _runner(
    operator: Operator, code: Callable[[Call], Any], returns: bool = False
) -> Callable[[Case], Outcome]:
    backend = Backend("planted")
    plant(backend, operator, code, returns)
    executor = InProcess(Settings(Path(), Path(), make_backend=lambda: backend))

    def execute(case: Case) -> Outcome:
        try:
            return executor.run(replace(case, backend=backend.name))
        except BadRow as error:
            raise SpecError(case.location, f"{case.id} cannot run: {error}") from None

    return execute
