"""Whether precommit blames a fixed twin, over many seeds.

The twins do not crash, so their million cases run without pytest and without a second process.
"""

import argparse
import os
from collections import Counter
from pathlib import Path

from benchmarks.drive import ROOT, by_operator
from benchmarks.faults import load
from valfw.runner.host import Host
from valfw.settings import Settings
from valfw.spec.plan import Plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    faults = load()
    os.environ["FAULTS"] = " ".join(f"{fault.name}_fixed" for fault in faults)
    statuses, ran = Counter[str](), set()
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        backends = ("benchmarks.faults.chosen",)
        settings = Settings(ROOT, Path.cwd(), backends=backends, mode="precommit", seed=seed)
        host = Host(settings)
        plan = Plan(settings, host.catalog(), host.infer)
        for operator in by_operator(faults):
            for _, planned in plan.suite(ROOT / "suites" / f"{operator}.yaml"):
                for case, _ in planned:
                    outcome = host.execute(case)
                    statuses[outcome.status] += 1
                    ran |= {case.backend} if outcome.status == "passed" else set()
                    if outcome.status == "failed":
                        print(f"BLAMED {case.id} seed {seed}: {outcome.message}", flush=True)
        print(
            f"to seed {seed}: {len(ran)} of {len(faults)} twins ran; {dict(statuses)}", flush=True
        )


if __name__ == "__main__":
    main()
