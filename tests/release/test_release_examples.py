"""The release's examples, which users have copied: each bug is found, and each fix passes."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent / "examples"


def check(project, suite, buggy, fixed):
    done = project.report(f"valfw run {suite} --backend {buggy} --no-shrink -x")
    assert done.returncode == 1, done.text
    assert "values" in {case["check"] for case in done.failed}
    done = project.report(f"valfw run {suite} --backend {fixed} --no-shrink")
    assert done.returncode == 0, done.text


@pytest.mark.parametrize(
    ("example", "suite"),
    [
        ("own_backend", "softmax"),
        ("rms_norm", "suite.yaml"),
        ("topk", "suite.yaml"),
        ("fixture", "suite.yaml"),
    ],
)
def test_an_example_in_its_folder(project, example, suite):
    shutil.copytree(EXAMPLES / example, project.path, dirs_exist_ok=True)
    check(project, suite, "buggy.py", "fixed.py")


def test_a_package_with_entry_points(project):
    # What `pip install` would leave, without changing the environment that runs these tests.
    package = EXAMPLES / "package"
    shutil.copytree(package / "acme", project.path / "site/acme")
    points = tomllib.loads((package / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = ["[valfw]", *(f"{name} = {value}" for name, value in points["valfw"].items())]
    info = "site/acme-1.0.dist-info"
    project.write(f"{info}/entry_points.txt", "\n".join(lines))
    project.write(f"{info}/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    paths = [str(project.path / "site"), project.env.get("PYTHONPATH")]
    project.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    shutil.copy(package / "suite.yaml", project.path)
    check(project, "suite.yaml", "acme-buggy", "acme-fixed")
