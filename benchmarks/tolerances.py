"""Derived bounds beside two fixed tolerances, on the same kernels and the same data."""

import argparse
import json
from collections import Counter

from tabulate import tabulate

from benchmarks.drive import Case, by_operator, first_failures, headline, run, run_twins, share
from benchmarks.faults import load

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
CORRECT = ("benchmarks.correct", "torch", "onnxruntime")


def under(tolerance: str) -> tuple[list[str], dict[str, str]]:
    """The options and the variables of a run."""
    if tolerance == "auto":
        return ["--no-shrink"], {}
    options = ["--no-shrink", "-o", "valfw_modules=benchmarks.swap"]
    return options, {"TOLERANCE": json.dumps(FIXED[tolerance])}


def run_correct(tolerance: str, seed: int, suites: list[str], sources: list[str]) -> list[Case]:
    options, variables = under(tolerance)
    backends = [word for source in sources for word in ("--backend", source)]
    cases = run(*suites, *backends, *options, "--seed", str(seed), **variables)
    return [case for case in cases if case["fixture"] == "run" and case["status"] != "skipped"]


def false_alarms(seeds: int, suites: list[str], sources: list[str]) -> None:
    columns = {name: Counter[str]() for name in ("cases", "known", *TOLERANCES)}
    for seed in range(seeds):
        known = set()
        for tolerance in TOLERANCES:
            cases = run_correct(tolerance, seed, suites, sources)
            if tolerance == "auto":  # a library's recorded deviations count against no tolerance
                known = {case["id"] for case in cases if case["status"] == "xfailed"}
                for case in cases:
                    columns["known" if case["id"] in known else "cases"][case["backend"]] += 1
            for case in cases:
                if case["status"] != "passed" and case["id"] not in known:
                    columns[tolerance][case["backend"]] += 1
                    if tolerance == "auto":
                        print(f"BLAMED {case['id']} seed {seed}: {headline(case)}", flush=True)
    rows = [[name, *(c[name] for c in columns.values())] for name in sorted(columns["cases"])]
    rows.append(["all", *(column.total() for column in columns.values())])
    print(f"\nFalse alarms over {seeds} seeds; `known` are the libraries' recorded deviations")
    print(tabulate(rows, ["kernels", *columns], "github", intfmt=","), flush=True)


def subtle_faults(suites: list[str]) -> None:
    faults = [f for f in load() if f.subtle and (not suites or f.operator in suites)]
    failing = {tolerance: set[str]() for tolerance in TOLERANCES}
    for operator, group in by_operator(faults).items():
        twins = [fault.name + suffix for fault in group for suffix in ("", "_fixed")]
        for tolerance in TOLERANCES:
            options, variables = under(tolerance)
            failing[tolerance].update(
                first_failures(run_twins(operator, twins, *options, **variables))
            )

    def verdict(name: str, tolerance: str) -> str:
        if name not in failing[tolerance]:
            return "MISSED"
        return "twin fails too" if f"{name}_fixed" in failing[tolerance] else "caught"

    rows = [[f.name, *(verdict(f.name, tolerance) for tolerance in TOLERANCES)] for f in faults]
    print("\n" + tabulate(rows, ["subtle fault", *TOLERANCES], "github"))
    for i, tolerance in enumerate(TOLERANCES, 1):
        counts = Counter(row[i] for row in rows)
        print(
            f"{tolerance} fails {share(len(rows) - counts['MISSED'], len(rows))},"
            f" and tells {counts['caught']} from their twins"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], metavar="OPERATOR")
    parser.add_argument("--correct", nargs="+", default=CORRECT, metavar="BACKEND")
    parser.add_argument("--seeds", type=int, default=1, help="for the correct kernels")
    arguments = parser.parse_args()
    false_alarms(arguments.seeds, arguments.only, arguments.correct)
    subtle_faults(arguments.only)


if __name__ == "__main__":
    main()
