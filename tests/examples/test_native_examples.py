"""The OpenCL and C examples, run as their first lines say."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import valfw

ROOT = Path(__file__).parents[2]


def require(example):
    if os.environ.get("CI"):
        return
    if example == "sgemm" and not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    if example == "opencl":
        try:
            valfw.OpenCLBackend("probe").start()
        except valfw.Unavailable as error:
            pytest.skip(str(error))


def run(example, operator, version, folder):
    require(example)
    backend, report = ROOT / "examples" / example / f"{version}.py", folder / "report.json"
    command = ["valfw", "run", operator, "--backend", backend, "--report-json", report]
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == (version == "buggy"), done.stdout + done.stderr
    return json.loads(report.read_text())["cases"]


@pytest.mark.parametrize(("example", "operator"), [("opencl", "exp"), ("sgemm", "matmul")])
def test_the_fixed_kernel_passes(example, operator, tmp_path):
    assert {case["status"] for case in run(example, operator, "fixed", tmp_path)} == {"passed"}


def test_the_opencl_bug_is_a_stray_write(tmp_path):
    cases = run("opencl", "exp", "buggy", tmp_path)
    assert {case["check"] for case in cases if case["status"] == "failed"} == {"guard"}


def test_the_sgemm_bug_needs_a_padded_b(tmp_path):
    cases = run("sgemm", "matmul", "buggy", tmp_path)
    failed = [case["params"] for case in cases if case["status"] == "failed"]
    assert {row.get("b.memory", row.get("memory")) for row in failed} == {"padded"}
