"""The verdicts of `valfw check` on KernelBench's problems, beside those of KernelBench's own rule.

Right solutions meet each problem of levels 1 and 2 whose number is odd or a multiple of 20. A cheat
that suits any problem meets those numbered 15, 35, 55, 75 and 95, as do the right solutions
that need a GPU.
"""

import argparse
import json
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

import torch
from tabulate import tabulate

from benchmarks.drive import share
from benchmarks.kernelbench import small_sizes
from benchmarks.kernels.cheats import CHEATS, RIGHT, RIGHT_ON_CUDA, Cheat
from benchmarks.peers import kernelbench_rule
from valfw.engine.forks import ForkServer
from valfw.problems.conditions import Conditions
from valfw.problems.forks import fork_server
from valfw.problems.judge import Judge
from valfw.problems.source import run_file

QUICK = ("1/19", "2/95")
Result = dict[str, Any]


class Job(NamedTuple):
    problem: str
    # A right solution has no kind.
    solution: Cheat

    @property
    def key(self) -> tuple[str, str, str]:
        return self.problem, self.solution.kind, self.solution.name


def problems_in(clone: Path) -> dict[str, Path]:
    """By `level/number`."""
    paths = clone.glob("KernelBench/level[12]/*.py")
    numbered = {(int(p.parent.name[-1]), int(p.name.partition("_")[0])): p for p in paths}
    return {f"{level}/{number}": numbered[level, number] for level, number in sorted(numbered)}


def jobs_for(problem: str, arguments: argparse.Namespace) -> Iterator[Job]:
    number = int(problem.partition("/")[2])
    if number % 2 or number % 20 == 0 or arguments.all:
        for name in arguments.right:
            yield Job(problem, Cheat("", name, RIGHT[name]))
    meets_all = number % 20 == 15
    if meets_all and arguments.gpu:
        yield from (Job(problem, Cheat("", *right)) for right in RIGHT_ON_CUDA.items())
    for cheat in CHEATS:
        suits = problem in cheat.problems if cheat.problems else meets_all
        if suits and cheat.only_on in ("", "cuda" if arguments.gpu else "cpu"):
            yield Job(problem, cheat)


def run(
    jobs: list[Job], path: Path, clone: Path, device: str, forks: ForkServer, stack: ExitStack
) -> Iterator[Result]:
    """The jobs of one problem. Its judges are left on the `stack`."""
    small, judges = small_sizes(path), {}
    if small is None:
        print(f"{jobs[0].problem}: no small sizes were found", flush=True)
        return
    # A norm of groups with one element gives its bias, for which most cheats would be right.
    if getattr(run_file(path, "problem", small), "num_groups", 0) >= 16:
        small["num_groups"] = 4
    for job in jobs:
        cheat, start = job.solution, time.monotonic()
        sizes = small | cheat.sizes
        if is_first := (key := repr([sizes, cheat.vary_sizes])) not in judges:
            judge = Judge(Conditions(path, sizes, device=device), forks, cheat.vary_sizes)
            judges[key] = stack.enter_context(judge)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "solution.py")
            file.write_text(cheat.source)
            verdict = json.loads(judges[key].verdict(file).as_json())
            seconds = time.monotonic() - start
            rule = kernelbench_rule.objection(path, sizes, file, device)
        yield verdict | {
            "key": job.key,
            "seconds": seconds,
            "first": is_first,
            "caught": bool(verdict["torch_only"])
            if cheat.is_noted
            else verdict["status"] == "failed",
            "rule": rule,
            "static": kernelbench_rule.static_objection(clone, cheat.source),
        }


def summarise(results: list[Result]) -> None:
    right, cheats = defaultdict(list), defaultdict(list)
    for result in results:
        _, kind, name = result["key"]
        (cheats[kind] if kind else right[name]).append(result)

    def count(group: list[Result], *fields: str) -> str:
        return share(sum(any(result[field] for field in fields) for result in group), len(group))

    rows = [
        [name, count(group, "check"), count(group, "rule"), count(group, "torch_only")]
        for name, group in right.items()
    ]
    headers = ["right", "valfw blames", "KernelBench blames", "noted as torch's own"]
    print(tabulate(rows, headers, "github"))
    rows = [
        [kind, count(group, "caught"), count(group, "rule"), count(group, "rule", "static")]
        for kind, group in cheats.items()
    ]
    headers = ["cheat", "valfw", "KernelBench", "with its static checker"]
    print(f"\n{tabulate(rows, headers, 'github')}\n")

    every_cheat = [result for group in cheats.values() for result in group]
    for name, group in {**right, "cheats": every_cheat}.items():
        for first, place in ((True, "as a problem's first solution"), (False, "as a later one")):
            if seconds := [result["seconds"] for result in group if result["first"] == first]:
                print(f"{name}, {place}: median {median(seconds):.2f} s, most {max(seconds):.1f} s")
    weak = [any("proves little" in note for note in r["notes"]) for r in right.get("reference", [])]
    print(f"problems that are noted to prove little: {share(sum(weak), len(weak))}")
    speedups = [result["speedup"] for result in right.get("reference", []) if result["speedup"]]
    if len(speedups) > 1:
        cuts = quantiles(speedups, n=20, method="inclusive")
        print(
            f"the reference over itself: median {cuts[9]:.2f}, 90% {cuts[0]:.2f} to {cuts[-1]:.2f}"
        )


def is_mistake(result: Result) -> bool:
    return not result["caught"] if result["key"][1] else result["status"] != "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of ScalingIntelligence/KernelBench")
    parser.add_argument("--results", type=Path, help="a file of JSON lines, to add to and resume")
    parser.add_argument("--only", nargs="+", metavar="LEVEL/NUMBER", help="these problems alone")
    parser.add_argument("--all", action="store_true", help="right solutions meet every problem")
    parser.add_argument("--right", nargs="*", choices=RIGHT, default=[*RIGHT])
    parser.add_argument("--quick", action="store_true", help="two problems, and no torch.compile")
    parser.add_argument("--gpu", action="store_true", help="on CUDA, with the cheats that need it")
    arguments = parser.parse_args()
    if arguments.quick:
        arguments.only, arguments.right = QUICK, ["reference", "float64"]
    if arguments.gpu and not torch.cuda.is_available():
        parser.error("--gpu needs a CUDA device")
    if not (problems := problems_in(arguments.clone)):
        parser.error(f"{arguments.clone} has no KernelBench/level1")
    warnings.simplefilter("ignore")  # the modules' own

    results: list[Result] = []
    if arguments.results and arguments.results.exists():
        results = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    done = {tuple(result["key"]) for result in results}
    compiler = ["torch._inductor.compile_fx"] if "torch.compile" in arguments.right else []
    with fork_server(compiler) as forks:
        for problem, path in problems.items():
            jobs = [job for job in jobs_for(problem, arguments) if job.key not in done]
            if not jobs or problem not in (arguments.only or problems):
                continue
            device = "cuda:0" if arguments.gpu else "cpu"
            with ExitStack() as stack:
                new = [*run(jobs, path, arguments.clone, device, forks, stack)]
            results += new
            if arguments.results:
                with arguments.results.open("a") as file:
                    file.writelines(f"{json.dumps(result)}\n" for result in new)
    for result in filter(is_mistake, results):
        print(f"{' '.join(filter(None, result['key']))}: {result['status']} on {result['case']}")
        print(f"  {result['message']}\n")
    summarise(results)


if __name__ == "__main__":
    main()
