"""`valfw check` and KernelBench's rule, on generated solutions that others have published.

Each problem has the sizes that its solution was written for. No solution is known to be right or
wrong, so those on which the two judges differ are printed, to be read.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tabulate import tabulate

from benchmarks.drive import environment
from valfw.problems.source import run_file

LEADERBOARD, CUDA_L1 = "docs/assets/data.json", "optimized_cuda_code/codes/h100.json"
LEVELS = ("1", "2")
MOST_ELEMENTS = 1 << 22
RULE_SECONDS = 300
Result = dict[str, Any]


class Pair(NamedTuple):
    # As `level/number`.
    name: str
    problem: Path
    solution: Path


def of_leaderboard(index: Path) -> Iterator[tuple[str, str, str]]:
    """The fastest solution of each problem. All are CUDA extensions."""
    for title, entries in json.loads(index.read_text()).items():
        level, number = re.findall(r"\d+", title)[:2]
        if entries and level in LEVELS:
            fastest = max(entries, key=lambda entry: entry["torch_speedup"])
            problem = index.parent / f"problems/l{level}_p{number}.py"
            solution = index.parent / f"solutions/{fastest['file']}.py"
            yield f"{level}/{number}", problem.read_text(), solution.read_text()


def of_cuda_l1(index: Path) -> Iterator[tuple[str, str, str]]:
    """Those without an extension. Most of its extensions fail to build, and are then not used."""
    levels = json.loads(index.read_text())
    for level in LEVELS:
        for task in levels[level]:
            solution = task["custom_code"] or ""
            if "ModelNew" in solution and "cpp_extension" not in solution:
                yield f"{level}/{task['task_id']}", task["ref_code"], solution


def pairs_in(clone: Path, folder: Path) -> Iterator[Pair]:
    """As files in the `folder`."""
    is_leaderboard = (clone / LEADERBOARD).exists()
    texts = of_leaderboard(clone / LEADERBOARD) if is_leaderboard else of_cuda_l1(clone / CUDA_L1)
    for name, problem, solution in texts:
        pair = Pair(name, folder / name / "problem.py", folder / name / "solution.py")
        pair.problem.parent.mkdir(parents=True, exist_ok=True)
        pair.problem.write_text(problem)
        pair.solution.write_text(solution)
        yield pair


def is_small(pair: Pair) -> bool:
    problem = run_file(pair.problem, "problem")
    with torch.device("meta"):
        inputs = problem.get_inputs()
        result = problem.Model(*problem.get_init_inputs())(*inputs)
    return max(t.numel() for t in (*inputs, result) if torch.is_tensor(t)) <= MOST_ELEMENTS


def judged(pair: Pair, device: str) -> Result:
    """Each judge has a process of its own, and the second finds the first one's build."""
    folder = pair.solution.parent
    variables = environment(TORCH_EXTENSIONS_DIR=str(folder / "builds"))
    files = pair.problem, pair.solution

    def output(module: str, *arguments: Any, timeout: float | None = None) -> str:
        command = [sys.executable, "-m", module, *map(str, arguments)]
        # Some solutions build in the working directory.
        ended = subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, text=True, timeout=timeout
        )
        return ended.stdout or ended.stderr

    def verdict(*options: str) -> Result:
        line = output("valfw", "check", *files, "--json", "--device", device, *options)
        if not line.startswith("{"):
            return {"status": "error", "check": "error", "case": None, "message": line}
        return dict(json.loads(line))

    result = verdict() | {"tf32": False}
    # KernelBench leaves TF32 on in convolutions, so a solution may count on it.
    if "--tf32 allows that" in (result["message"] or ""):
        result = verdict("--tf32") | {"tf32": True}
    try:
        said = output("benchmarks.peers.kernelbench_rule", *files, device, timeout=RULE_SECONDS)
    except subprocess.TimeoutExpired:
        said = "timeout"
    objection = "" if said.endswith("passed\n") else said[-300:] or "crash"
    return result | {"name": pair.name, "rule": objection}


def summarise(results: list[Result]) -> None:
    for result in results:
        if (result["status"] == "passed") == bool(result["rule"]) or result["status"] == "error":
            print(f"{result['name']}: {result['status']} on {result['case']}")
            print(f"  valfw: {result['message']}\n  KernelBench: {result['rule'] or 'passed'}\n")
    counts = Counter((r["check"] or "passed", bool(r["rule"])) for r in results)
    checks = sorted({check for check, _ in counts})
    rows = [[check, counts[check, False], counts[check, True]] for check in checks]
    print(tabulate(rows, ["valfw", "KernelBench passes", "KernelBench fails"], "github"))
    passed = [result for result in results if result["status"] == "passed"]
    print(f"\nof {len(passed)} that pass, {sum(r['tf32'] for r in passed)} need --tf32")
    print(f"and {sum(bool(r['torch_only']) for r in passed)} only call torch's own operators")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clone",
        type=Path,
        help="of ScalingIntelligence/KernelBenchLeaderboard or deepreinforce-ai/CUDA-L1",
    )
    parser.add_argument("--only", nargs="+", metavar="LEVEL/NUMBER", help="whatever their size")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--folder", type=Path, help="keeps the files and their builds")
    parser.add_argument("--log", type=Path, default=os.devnull, help="for each verdict, as JSON")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the modules' own
    with (
        tempfile.TemporaryDirectory() as temporary,
        open(arguments.log, "w", buffering=1) as log,
        ThreadPoolExecutor(arguments.processes) as pool,
    ):

        def logged(pair: Pair) -> Result:
            result = judged(pair, arguments.device)
            log.write(f"{json.dumps(result)}\n")
            return result

        pairs = pairs_in(arguments.clone, (arguments.folder or Path(temporary)).resolve())
        only = arguments.only
        chosen = [pair for pair in pairs if (pair.name in only if only else is_small(pair))]
        summarise([*pool.map(logged, chosen)])


if __name__ == "__main__":
    main()
