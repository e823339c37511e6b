"""The manual's runner and the NEON example work as printed."""

import re
import shutil
from pathlib import Path

import pytest
from targets import require

ROOT = Path(__file__).parents[2]


def block(language):
    page = (ROOT / "docs/remote.md").read_text()
    return re.search(rf"\n\n```{language}\n(.*?)^```", page, re.M | re.S)[1]


def test_the_runner_of_the_manual_passes_and_its_over_read_is_reported_as_shown(project):
    require("cc")
    project.write("runner.c", block("c"))
    project.write("kernels.py", block("python"))
    build, run = block("sh").splitlines()
    run = run.replace("leaky_relu", "suites/leaky_relu.yaml::Tails")
    assert project.shell(build).returncode == 0
    done = project.report(run)
    assert (done.returncode, {case["status"] for case in done.cases}) == (0, {"passed"}), done.text

    project.write("runner.c", block("c").replace("i < out->size", "i <= out->size"))
    done = project.shell(f"{build} -fsanitize=address,undefined -g && {run} -x --no-shrink")
    assert block("") in done.text.replace(f"{project.path}/", "")


@pytest.mark.parametrize("version", ["fixed", "buggy"])
def test_neon_under_qemu(project, version):
    require("aarch64-linux-gnu-gcc", "qemu-aarch64")
    ignore = shutil.ignore_patterns("build")
    shutil.copytree(ROOT / "examples/neon", project.path / "neon", ignore=ignore)
    tests = "suites/leaky_relu.yaml::Strides suites/relu.yaml::Tails"
    done = project.report(f"valfw run {tests} --backend neon/{version}.py --no-shrink")
    assert done.returncode == (version == "buggy"), done.text
    assert "Linux aarch64" in str(done.report["environment"]["backends"])
    passed = {case["operator"] for case in done.cases if case["status"] == "passed"}
    assert passed == {"leaky_relu", "relu"}
    assert {case["operator"] for case in done.failed} == (passed if version == "buggy" else set())
    assert all("a protected page lay right after" in case["message"] for case in done.failed)
