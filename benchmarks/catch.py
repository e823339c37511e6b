"""How many faulty kernels precommit catches, beside a plain `assert_allclose` test."""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from tabulate import tabulate

from benchmarks.drive import by_operator, first_failures, run_twins, share
from benchmarks.drive.in_process import first_failed_check
from benchmarks.kernels.faults import KINDS, Fault, load, select
from benchmarks.kernels.faults.own.operators import REFERENCES
from benchmarks.peers import allclose, allclose_catalogue


def catch(operator: str, names: list[str]) -> dict[str, str]:
    """The check that catches each fault that is caught."""
    faults = load(names)
    checks = first_failed_check(operator, [fault for fault in faults if not fault.dangerous])
    for fault in faults:
        if fault.dangerous:
            limit = ["--timeout", "2"] if fault.kind == "crash" else []
            cases = run_twins(operator, [fault.name], "--no-shrink", "-x", *limit)
            checks |= {name: case["check"] for name, case in first_failures(cases).items()}
    return checks


def peer_fails(fault: Fault, bug: bool) -> bool:
    test = allclose_catalogue.check if fault.family.startswith("catalogue") else None
    return allclose.fails(fault, bug, test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="faults, operators or families")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    faults = select(load(), arguments.only)

    caught = set()
    groups = {name: [fault.name for fault in group] for name, group in by_operator(faults).items()}
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        for names, found in zip(
            groups.values(), pool.map(catch, groups, groups.values()), strict=True
        ):
            caught |= found.keys()
            for name in names:
                print(f"{found.get(name, 'MISSED'):10} {name}", flush=True)
    by_allclose = {fault.name for fault in faults if peer_fails(fault, bug=True)}
    allclose_blames = [fault.name for fault in faults if peer_fails(fault, bug=False)]

    kinds = {kind: {fault.name for fault in faults if fault.kind == kind} for kind in KINDS}
    rows = [(k, len(n), len(n & caught), len(n & by_allclose)) for k, n in kinds.items() if n]
    print("\n" + tabulate(rows, ["kind", "faults", "precommit", "assert_allclose"], "github"))
    print(f"\nprecommit catches {share(len(caught), len(faults))}")
    print(f"assert_allclose catches {share(len(by_allclose), len(faults))}")
    print(f"  and blames {len(allclose_blames)} twins", *allclose_blames)

    own = {fault.name for fault in faults if fault.operator in REFERENCES}
    origins = {"built-in": {fault.name for fault in faults} - own, "users'": own}
    rows = [
        (origin, share(len(n & caught), len(n)), share(len(n & by_allclose), len(n)))
        for origin, n in origins.items()
    ]
    print("\n" + tabulate(rows, ["operators", "precommit", "assert_allclose"], "github"))


if __name__ == "__main__":
    main()
