"""How many of the faults that hide are caught by nightly, by fuzzing and by the huge mode."""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from tabulate import tabulate

from benchmarks.drive import Case, headline, run_twins, share
from benchmarks.kernels.faults import HIDDEN, Fault, load, select

STAGES = ("nightly", "fuzz", "huge")


def cases_of(stage: str, fault: Fault, twin: str, seconds: float) -> list[Case]:
    if stage == "fuzz":
        return run_twins(fault.operator, [twin], "--no-shrink", "--time", str(seconds), verb="fuzz")
    return run_twins(fault.operator, [twin], "--no-shrink", "-x", "--mode", stage)


def first_failure(fault: Fault, twin: str, stages: list[str], seconds: float) -> str:
    """The stage at which it fails, if there is one."""
    statuses = Counter[str]()
    for stage in stages:
        if stage == "huge" and fault.kind != "32-bit offset":
            continue
        try:
            cases = cases_of(stage, fault, twin, seconds)
        except RuntimeError as error:
            print(f"ERROR    {twin}, {stage}: {str(error)[-600:]}", flush=True)
            return "error"
        statuses.update(case["status"] for case in cases)
        if failed := next((case for case in cases if case["status"] == "failed"), None):
            print(f"{stage:8} {twin}: {failed['id']}: {headline(failed)}", flush=True)
            return stage
    print(f"passes   {twin}: {dict(statuses)}", flush=True)
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="the Triton kernels, not NumPy's")
    parser.add_argument("--fixed", action="store_true", help="the fixed twins, which must pass")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="faults or operators")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--seconds", type=float, default=60, help="of fuzzing, for each kernel")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    import_module(HIDDEN[arguments.gpu])
    hidden = [f for f in load() if f.family == "hidden" and f.cuda == arguments.gpu]
    faults = select(hidden, arguments.only)

    def stage_of(fault: Fault) -> str:
        twin = f"{fault.name}_fixed" if arguments.fixed else fault.name
        return first_failure(fault, twin, arguments.stages, arguments.seconds)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        stages = list(pool.map(stage_of, faults))
    counts = Counter(zip((fault.kind for fault in faults), stages, strict=True))
    kinds = dict.fromkeys(fault.kind for fault in faults)
    rows = [(kind, *(counts[kind, stage] for stage in (*STAGES, "", "error"))) for kind in kinds]
    print("\n" + tabulate(rows, ["kind", *STAGES, "passes", "error"], "github"))
    print(f"\n{share(sum(stage in STAGES for stage in stages), len(faults))} fail")


if __name__ == "__main__":
    main()
