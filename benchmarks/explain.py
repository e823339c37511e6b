"""Whether failures are explained: reruns fail again, cases shrink, and diagnoses are true."""

import argparse
import subprocess
import tempfile
from collections import Counter

from benchmarks.drive import ROOT, Case, diagnoses, environment, headline, run_twins, share
from benchmarks.kernels.faults import Fault, load, select
from valfw.harness.data import infer_outputs
from valfw.harness.description import Description
from valfw.operators.registry import find_operator


def fails_again(fault: Fault, case: Case) -> bool:
    variables = environment(FAULTS=fault.name)
    done = subprocess.run(case["repro"], shell=True, cwd=ROOT, env=variables, capture_output=True)
    return done.returncode == 1


def largest_tensor(case: Case) -> int:
    """Of the shrunk case, or of the case itself where there is none."""
    row = case.get("shrunk") or case["params"]
    description = Description(find_operator(case["operator"]), row)
    outputs = infer_outputs(description) if case["fixture"] == "run" else {}
    return max(info.size for info in (description.inputs | outputs).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="faults, operators or families")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one fault in N")
    arguments = parser.parse_args()
    faults = select(load(), arguments.only)

    again, small, verdicts = [], [], Counter[str]()
    for fault in faults[:: arguments.every]:
        with tempfile.TemporaryDirectory() as folder:
            limit = ["--timeout", "2"] if fault.kind == "crash" else []
            cases = run_twins(fault.operator, [fault.name], "-x", "--save", folder, *limit)
            case = next((case for case in cases if case["status"] == "failed"), None)
            if case is None:
                print(f"{fault.name}: MISSED")
                continue
            inputs = find_operator(fault.operator).signature.inputs
            verdict = diagnoses.verify(case["message"], inputs)
            verdicts[verdict] += 1
            size, notes = largest_tensor(case), [case.get("reproduces", "not confirmed")]
            if fault.steady:
                again.append(fails_again(fault, case))
                notes.append("repro fails again" if again[-1] else "REPRO DOES NOT FAIL")
            if not fault.sized:
                small.append(size <= 64)
            notes.append(f"{size:,} elements{'' if fault.sized or size <= 64 else ' (NOT SMALL)'}")
            print(f"{fault.name}: {', '.join([*notes, *case.get('needs', ())])}")
            print(f"  {verdict:9} {case['check']}: {headline(case)}", flush=True)

    print(f"\nrepro fails again for {share(sum(again), len(again))} deterministic faults")
    print(f"{share(sum(small), len(small))} size-independent faults shrink to 64 elements or fewer")
    print("diagnoses:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))


if __name__ == "__main__":
    main()
