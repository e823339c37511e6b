"""Derived bounds beside two fixed tolerances, on the same kernels and the same data."""

import argparse
from collections import Counter, defaultdict

from msgspec.structs import replace
from tabulate import tabulate

from benchmarks.drive import by_operator, share
from benchmarks.drive.in_process import precommit, twins
from benchmarks.kernels.faults import Fault, load, select
from valfw.model.case import Case
from valfw.model.tolerance import Allowance

# Relative and absolute, by the output's dtype. The first are torch.testing.assert_close's.
FIXED = {
    "assert_close": {
        "f16": (1e-3, 1e-5),
        "bf16": (1.6e-2, 1e-5),
        "f32": (1.3e-6, 1e-5),
        "f64": (1e-7, 1e-7),
    },
    "0.01": dict.fromkeys(("f16", "bf16", "f32", "f64"), (0.01, 0.01)),
}
TOLERANCES = ("auto", *FIXED)
CORRECT = ("benchmarks.kernels.correct", "torch", "onnxruntime")


def under(tolerance: str, case: Case) -> Case:
    """The rows, the data and the elements that a contract leaves unspecified stay as they are."""
    if tolerance == "auto":
        return case
    by_dtype = {dtype: Allowance(rel=r, abs=a) for dtype, (r, a) in FIXED[tolerance].items()}
    return replace(case, tolerance=by_dtype)


def false_alarms(seeds: int, shards: int, suites: list[str]) -> None:
    columns = {name: Counter[str]() for name in ("cases", "known", *TOLERANCES)}
    for seed in range(seeds):
        executor, planned = precommit(CORRECT, seed, (seed % shards + 1, shards), suites)
        for case, entries in planned:
            if case.fixture != "run" or (outcome := executor.run(case)).status == "skipped":
                continue
            failed = outcome.status == "failed"
            # A library's recorded deviations count against no tolerance.
            if failed and any(entry.expects(str(outcome.check)) for entry in entries):
                columns["known"][case.backend] += 1
                continue
            columns["cases"][case.backend] += 1
            columns["auto"][case.backend] += failed
            if failed:
                print(f"BLAMED {case.id} seed {seed}: {outcome.failure}", flush=True)
            for name in FIXED:
                columns[name][case.backend] += executor.run(under(name, case)).status == "failed"
    rows = [[name, *(c[name] for c in columns.values())] for name in sorted(columns["cases"])]
    rows.append(["all", *(column.total() for column in columns.values())])
    print(f"\nFalse alarms over {seeds} seeds; `known` are the libraries' recorded deviations")
    print(tabulate(rows, ["kernels", *columns], "github", intfmt=","), flush=True)


def subtle_faults(faults: list[Fault], suites: list[str]) -> None:
    names = [fault.name for fault in faults if fault.subtle]
    if not names:
        return
    sources = twins(name + end for name in names for end in ("", "_fixed"))
    executor, planned = precommit(sources, 0, suites=suites)
    failing = defaultdict[str, set[str]](set)
    for case, _ in planned:
        for name in TOLERANCES if case.fixture == "run" else ():
            if case.backend not in failing[name] and executor.run(under(name, case)).check:
                failing[name].add(case.backend)
    for name in TOLERANCES:
        caught = failing[name].intersection(names)
        told = sum(f"{fault}_fixed" not in failing[name] for fault in caught)
        print(f"{name} fails {share(len(caught), len(names))} subtle faults; {told} twins pass")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--shards", type=int, default=100, help="each seed runs one of so many")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="faults, operators or families")
    arguments = parser.parse_args()
    faults = select(load(), arguments.only)
    suites = [*by_operator(faults)] if arguments.only else []
    false_alarms(arguments.seeds, arguments.shards, suites)
    subtle_faults(faults, suites)


if __name__ == "__main__":
    main()
