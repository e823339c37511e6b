"""How many faulty kernels precommit catches, and whether it blames their fixed twins."""

import argparse

from tabulate import tabulate

from benchmarks import allclose_test
from benchmarks.drive import Case, by_operator, first_failures, headline, run_twins, share
from benchmarks.faults import KINDS, Fault, load


def catch(operator: str, faults: list[Fault]) -> dict[str, Case]:
    """The first failure of each fault that is caught."""
    cases = []
    if together := [fault.name for fault in faults if not fault.dangerous]:
        cases += run_twins(operator, together, "--no-shrink")
    for fault in faults:
        if fault.dangerous:
            limit = ["--timeout", "2"] if fault.kind == "crash" else []
            cases += run_twins(operator, [fault.name], "--no-shrink", "-x", *limit)
    return first_failures(cases)


def blame(operator: str, faults: list[Fault], seed: int) -> tuple[int, dict[str, Case]]:
    """How many cases the twins ran, and the first failure of each that is blamed."""
    twins = [f"{fault.name}_fixed" for fault in faults]
    cases = run_twins(operator, twins, "--no-shrink", "--seed", str(seed))
    ran = [case for case in cases if case["status"] != "skipped"]
    if idle := set(twins) - {case["backend"] for case in ran}:
        print(f"NOT RUN {', '.join(sorted(idle))}")
    return len(ran), first_failures(cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="faults or operators")
    parser.add_argument("--seeds", type=int, default=1, help="for the twins; faults get seed 0")
    arguments = parser.parse_args()
    faults = [f for f in load() if not arguments.only or {f.name, f.operator} & {*arguments.only}]

    caught, blamed, cases = set(), set(), 0
    for operator, group in by_operator(faults).items():
        found = catch(operator, group)
        caught |= found.keys()
        for fault in group:
            verdict = found[fault.name]["check"] if fault.name in found else "MISSED"
            print(f"{verdict:10} {fault.name}", flush=True)
        for seed in range(arguments.seeds):
            count, failures = blame(operator, group, seed)
            cases += count
            blamed |= failures.keys()
            for case in failures.values():
                print(f"BLAMED     {case['id']} seed {seed}: {headline(case)}", flush=True)
    by_allclose = {fault.name for fault in faults if allclose_test.fails(fault, bug=True)}
    allclose_blames = [fault.name for fault in faults if allclose_test.fails(fault, bug=False)]

    kinds = {kind: {fault.name for fault in faults if fault.kind == kind} for kind in KINDS}
    rows = [(k, len(n), len(n & caught), len(n & by_allclose)) for k, n in kinds.items() if n]
    print("\n" + tabulate(rows, ["kind", "faults", "precommit", "assert_allclose"], "github"))
    print(f"\nprecommit catches {share(len(caught), len(faults))}")
    print(f"  and blames {len(blamed)} twins in {cases:,} cases over {arguments.seeds} seeds")
    print(f"assert_allclose catches {share(len(by_allclose), len(faults))}")
    print(f"  and blames {len(allclose_blames)} twins", *allclose_blames)


if __name__ == "__main__":
    main()
