"""What the drivers share. This module runs the real command line and reads its JSON report."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.kernels.faults import Fault

ROOT = Path(__file__).parents[2]
Case = dict[str, Any]


def environment(**variables: str) -> dict[str, str]:
    return os.environ | {
        **variables,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
    }


def run(*arguments: str, verb: str = "run", **variables: str) -> list[Case]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "valfw", verb, *arguments, "--report-json", str(report)]
        done = subprocess.run(
            command, cwd=ROOT, env=environment(**variables), capture_output=True, text=True
        )
        if done.returncode not in (0, 1) or not report.exists():
            raise RuntimeError(f"{' '.join(command)}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return json.loads(report.read_text())["cases"]


def run_twins(suite: str, twins: list[str], *options: str, **variables: str) -> list[Case]:
    variables["FAULTS"] = " ".join(twins)
    return run(suite, "--backend", "benchmarks.kernels.faults.chosen", *options, **variables)


def first_failures(cases: list[Case]) -> dict[str, Case]:
    """By backend."""
    return {case["backend"]: case for case in reversed(cases) if case["status"] == "failed"}


def by_operator(faults: Iterable[Fault]) -> dict[str, list[Fault]]:
    groups = defaultdict(list)
    for fault in faults:
        groups[fault.operator].append(fault)
    return groups


def headline(case: Case) -> str:
    return case["message"].partition("\n")[0]


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "none to count"
