"""Runs precommit without pytest or a second process: quicker, for kernels that do not crash."""

import os
from collections.abc import Iterable, Iterator

from benchmarks.drive import ROOT
from valfw.planning.plan import Plan, Planned
from valfw.settings import Settings
from valfw.worker.worker import Worker


def twins(names: Iterable[str]) -> list[str]:
    """The `--backend` values that load these twins. A process can load them once."""
    os.environ["FAULTS"] = " ".join(names)
    return ["benchmarks.faults.chosen"]


def precommit(
    sources: Iterable[str], seed: int, shard: tuple[int, int] | None = None
) -> tuple[Worker, Iterator[Planned]]:
    settings = Settings(ROOT, ROOT, backends=(*sources,), mode="precommit", seed=seed, shard=shard)
    host = Worker(settings)
    plan = Plan(settings, host.catalog(), host.infer)
    tests = (test for path in sorted(ROOT.glob("suites/*.yaml")) for test in plan.suite(path))
    return host, (case for _, planned in tests for case in planned)
