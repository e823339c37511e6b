"""Decides, for each fault, whether a suite catches it, misses it, or has no need to."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from valfw.audit.cases import Suites, Tests
from valfw.audit.fault import Fault
from valfw.audit.faults import faults_for
from valfw.audit.faults.effects import HINT
from valfw.audit.remedies import Proposal, Stock
from valfw.audit.trials import FATAL, Catch, sweep, sweep_fatal
from valfw.errors import SpecError
from valfw.model.case import Case
from valfw.model.ids import row_id
from valfw.operators.registry import all_operators


class Verdict(NamedTuple):
    status: Literal["caught", "GAP", "n/a"]
    fault: str
    # The test that caught it, what to add, or why it does not apply.
    detail: str


@dataclass
class Audit:
    operator: str
    cases: list[Case]
    weak: list[Case] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    # The tests to add, by name. Each has been run, and has caught its faults.
    advice: dict[str, Proposal] = field(default_factory=dict)

    def count(self, status: str) -> int:
        return sum(verdict.status == status for verdict in self.verdicts)


def audit_operator(suites: Suites, name: str, tests: Tests) -> Audit:
    audit = Audit(name, tests.cases)
    if not tests.cases:
        hint = f"add a test with the run fixture in mode {suites.settings.mode}"
        audit.verdicts.append(Verdict("GAP", "every fault", hint))
        return audit
    stock = Stock(all_operators()[name], tests.rows, suites.executor)
    faults = faults_for(stock)
    with ThreadPoolExecutor(1) as pool:  # it only waits for other processes
        fatal = pool.submit(sweep_fatal, suites.settings, tests.cases)
        possible = [fault for fault in faults if not fault.ruled_out]
        caught, audit.weak, blamed = sweep(stock.operator, tests.cases, possible)
    if blamed:
        case, message = blamed
        raise SpecError(case.location, f"{case.id} fails the reference itself, rounded: {message}")
    remedies = _remedies(suites, stock, [fault for fault in possible if fault not in caught])
    for fault in faults:
        if fault in caught:
            audit.verdicts.append(_caught(fault.name, caught[fault]))
        elif isinstance(remedy := remedies.get(fault), str):
            audit.verdicts.append(Verdict("GAP", fault.name, remedy))
        elif remedy:
            test = _advise(audit, fault.remedy.name, remedy)
            audit.verdicts.append(Verdict("GAP", fault.name, f"add {test}"))
        elif fault.hint:
            audit.verdicts.append(Verdict("GAP", fault.name, fault.hint))
        else:
            audit.verdicts.append(Verdict("n/a", fault.name, fault.unless))
    for kind in FATAL:
        catch = fatal.result().get(kind)
        audit.verdicts.append(_caught(kind, catch) if catch else Verdict("GAP", kind, HINT))
    return audit


def test_name(case: Case) -> str:
    return case.id.partition("::")[2].partition("[")[0]


def _caught(fault: str, catch: Catch) -> Verdict:
    return Verdict("caught", fault, f"{test_name(catch.case)} ({catch.check})")


def _remedies(suites: Suites, stock: Stock, faults: list[Fault]) -> dict[Fault, Proposal | str]:
    """For each fault, the first proposal that catches it, or else what stood in the way."""
    found: dict[Fault, Proposal] = {}
    obstacles: dict[Fault, str] = {}
    for remedy in dict.fromkeys(fault.remedy for fault in faults):
        waiting, tried = [fault for fault in faults if fault.remedy is remedy], []
        for proposal in remedy.proposals(stock):
            if proposal in tried:
                continue
            tried.append(proposal)
            try:
                cases = suites.proposed(stock.operator.name, proposal)
                caught, _, blamed = sweep(stock.operator, cases, waiting)
            except SpecError:  # it has no rows, or one that the operator refuses
                continue
            if blamed:
                case, _ = blamed
                text = f"mend the operator, which fails its own reference at {row_id(case.row)}"
                obstacles = dict.fromkeys(waiting, text) | obstacles
                continue
            found |= dict.fromkeys(caught, proposal)
            waiting = [fault for fault in waiting if fault not in found]
            if not waiting:
                break
    return {**obstacles, **found}


def _advise(audit: Audit, name: str, proposal: Proposal) -> str:
    """The proposal's name, which no test of the suite has."""
    for known, advice in audit.advice.items():
        if advice == proposal:
            return known
    taken = {*audit.advice, *(test_name(case).partition("::")[0] for case in audit.cases)}
    names = itertools.chain([name], (f"{name}{n}" for n in itertools.count(2)))
    free = next(name for name in names if name not in taken)
    audit.advice[free] = proposal
    return free
