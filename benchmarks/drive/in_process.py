"""Runs precommit without pytest or a second process: quicker, for kernels that do not crash."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from benchmarks.drive import ROOT
from benchmarks.kernels.faults import Fault
from valfw.engine.executor import InProcess
from valfw.names import CHECKS
from valfw.planning.plan import Plan, Planned
from valfw.settings import Settings


def twins(names: Iterable[str]) -> list[str]:
    """The `--backend` values that load these twins."""
    sys.modules.pop("benchmarks.kernels.faults.chosen", None)
    os.environ["FAULTS"] = " ".join(names)
    return ["benchmarks.kernels.faults.chosen"]


def precommit(
    sources: Iterable[str],
    seed: int,
    shard: tuple[int, int] | None = None,
    suites: Sequence[str] = (),
) -> tuple[InProcess, Iterator[Planned]]:
    settings = Settings(ROOT, ROOT, backends=(*sources,), mode="precommit", seed=seed, shard=shard)
    executor = InProcess(settings)
    plan = Plan(settings, executor.catalog(), executor)
    tests = (test for path in plan.select(suites).wanted for test in plan.suite(path))
    return executor, (case for _, planned in tests for case in planned)


def first_failed_check(operator: str, faults: list[Fault]) -> dict[str, str]:
    """By fault. Each kernel is run only until it fails."""
    checks: dict[str, str] = {}
    if faults:
        executor, planned = precommit(twins(fault.name for fault in faults), 0, suites=[operator])
        for case, _ in planned:
            if case.backend not in checks and (check := executor.run(case).check) in CHECKS:
                checks[case.backend] = str(check)
    return checks
