"""Whether precommit blames a fixed twin, over many seeds."""

import argparse
from collections import Counter

from benchmarks.faults import load
from benchmarks.in_process import precommit, twins


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--family", help="such as catalogue")
    arguments = parser.parse_args()
    faults = [fault for fault in load() if arguments.family in (None, fault.family)]
    sources = twins(f"{fault.name}_fixed" for fault in faults)
    statuses, ran = Counter[str](), set()
    for seed in range(arguments.seeds):
        executor, planned = precommit(sources, seed)
        for case, _ in planned:
            outcome = executor.run(case)
            statuses[outcome.status] += 1
            if outcome.status == "passed":
                ran.add(case.backend)
            elif outcome.status == "failed":
                print(f"BLAMED {case.id} seed {seed}: {outcome.failure}", flush=True)
        print(f"to seed {seed}: {len(ran)} of {len(faults)} twins ran; {statuses}", flush=True)


if __name__ == "__main__":
    main()
