"""Whether precommit blames a fixed twin, over many seeds."""

import argparse
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

from benchmarks.drive import by_operator
from benchmarks.drive.in_process import precommit, twins
from benchmarks.kernels.faults import load, select
from valfw.report.messages import message


def statuses_of(operator: str, names: list[str], seed: int) -> Counter[str]:
    executor, planned = precommit(twins(names), seed, suites=[operator])
    statuses, ran = Counter[str](), set()
    for case, _ in planned:
        outcome = executor.run(case)
        statuses[outcome.status] += 1
        if outcome.status == "passed":
            ran.add(case.backend)
        elif outcome.failure:
            why = message(outcome.failure, outcome.bound)
            print(f"BLAMED {case.id} seed {seed}: {why}", flush=True)
    statuses["twins that ran"] = len(ran)
    return statuses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument(
        "--only", "--family", nargs="+", metavar="NAME", help="faults, operators or families"
    )
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    faults = select(load(), arguments.only)
    groups = by_operator(faults)
    names = [[f"{fault.name}_fixed" for fault in group] for group in groups.values()]
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        for seed in range(arguments.seeds):
            total = sum(pool.map(statuses_of, groups, names, repeat(seed)), Counter[str]())
            print(f"seed {seed}, {len(faults)} twins: {dict(total)}", flush=True)


if __name__ == "__main__":
    main()
