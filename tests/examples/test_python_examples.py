"""The examples that need only NumPy."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
# What the message of each planted bug says.
BUGS = {
    "own_backend": "NaN",
    "rms_norm": "elements are wrong",
    "topk": "the operator's check rejects",
    "fixture": "to every logit changes the result",
}


def run(folder, suite, backend, tmp_path, **environment):
    """The exit code and the failed cases."""
    report = tmp_path / "report.json"
    command = ["valfw", "run", suite, "--backend", backend, "--report-json", report, "--no-shrink"]
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert report.exists(), done.stdout + done.stderr
    cases = json.loads(report.read_text())["cases"]
    return done.returncode, [case for case in cases if case["status"] == "failed"]


@pytest.mark.parametrize("example", BUGS)
def test_the_bug_is_found_from_inside_the_folder(example, tmp_path):
    suite = "softmax" if example == "own_backend" else "suite.yaml"
    code, failed = run(EXAMPLES / example, suite, "buggy.py", tmp_path)
    assert (code, {case["check"] for case in failed}) == (1, {"values"})
    assert any(BUGS[example] in case["message"] for case in failed)


@pytest.mark.parametrize("example", BUGS)
def test_the_fix_passes_from_the_root(example, tmp_path):
    suite = "softmax" if example == "own_backend" else f"examples/{example}/suite.yaml"
    assert run(ROOT, suite, f"examples/{example}/fixed.py", tmp_path) == (0, [])


def test_a_package_ships_an_operator_and_backends(tmp_path):
    package = EXAMPLES / "package"
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    info = tmp_path / "site" / "acme-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    points = [f"{name} = {value}" for name, value in project["entry-points"]["valfw"].items()]
    (info / "entry_points.txt").write_text("\n".join(["[valfw]", *points]))
    suite, path = package / "suite.yaml", os.pathsep.join([str(info.parent), str(package)])

    assert run(tmp_path, suite, "acme-fixed", tmp_path, PYTHONPATH=path) == (0, [])
    code, failed = run(tmp_path, suite, "acme-buggy", tmp_path, PYTHONPATH=path)
    assert (code, {case["check"] for case in failed}) == (1, {"values"})


@pytest.mark.parametrize(
    ("name", "budget"),
    [("own_backend/fixed.py", 6), ("rms_norm/fixed.py", 15), ("rms_norm/suite.yaml", 10)],
)
def test_the_line_budgets_hold(name, budget):
    lines = [line for line in (EXAMPLES / name).read_text().splitlines() if line]
    assert len(lines) <= budget


SERVING = ["paged_attention", "cache_write", "add_norm", "upsample"]


@pytest.mark.parametrize("backend", ["buggy", "fixed"])
def test_each_serving_operator_needs_no_suite(backend, project):
    path = EXAMPLES / "serving" / f"{backend}.py"
    part = "-k 'Tails or Values or ChannelsLast' --shard 1/4 --no-shrink"
    done = project.report(f"valfw run {' '.join(SERVING)} --backend {path} {part}")
    assert {case["operator"] for case in done.cases if case["bound"] != "estimated"} == {*SERVING}
    failing = {case["operator"] for case in done.failed}
    assert (done.returncode, failing) == ((1, {*SERVING}) if backend == "buggy" else (0, set()))
