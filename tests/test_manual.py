"""The examples in the README and the manual work as printed."""

import importlib.util
import os
import re
import runpy
import shutil

import pytest
import yaml
from walkthrough import ROOT, blocks, first_missing, follow

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]
# A folder stands in for the board, and qemu for its processor. tests/remote uses a real ssh.
BOARD = {
    "scp": 'mkdir board && cp "$1" board/',
    "ssh": 'shift 2 && cd board && exec qemu-aarch64 "$@"',
}


def require(found, what):
    if not found and not os.environ.get("CI"):
        pytest.skip(f"there is no {what}")
    assert found, f"there is no {what}"


@pytest.mark.parametrize(
    ("page", "statuses"),
    [
        ("README.md", [1, 0]),
        ("docs/assert-close.md", [1]),
        ("docs/bounds.md", [1]),
        ("docs/quantised.md", [1, 0]),
    ],
)
def test_a_page_works_as_shown(project, page, statuses):
    assert follow(page, project) == statuses


def test_the_readme_kernel_passes_once_fixed(project):
    [code] = blocks("README.md", "python")
    shifted = "np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))"
    project.write("check.py", code.replace("np.exp(x)", shifted))
    done = project.shell("python check.py")
    assert done.returncode == 0, done.text


def test_the_tutorial_works_as_shown_and_so_do_the_steps_of_its_workflow(project):
    assert follow("docs/tutorial.md", project) == [1, 0, 1, 0]
    workflow = yaml.safe_load((project.path / ".github/workflows/kernels.yml").read_text())
    commands = [step.get("run", "") for step in workflow["jobs"]["kernels"]["steps"]]
    precommit, nightly, report = [command for command in commands if command.startswith("valfw")]
    for command, has_nightly_test in [(precommit, False), (nightly, True)]:
        done = project.shell(command)
        assert done.returncode == 0, done.text
        assert ("::Vocabulary" in (project.path / "run.json").read_text()) == has_nightly_test
    assert project.shell(report).returncode == 0
    assert "Vocabulary" in (project.path / "run.html").read_text()


def test_the_triton_guide_works_as_shown(project):
    require(importlib.util.find_spec("triton"), "triton")
    assert follow("docs/gpu.md", project) == [1, 0]


def test_the_c_guide_works_as_shown(project):
    for tool in ("cc", "aarch64-linux-gnu-gcc", "qemu-aarch64"):
        require(shutil.which(tool), tool)
    project.env["PATH"] = f"{project.path / 'bin'}{os.pathsep}{project.env['PATH']}"
    for name, script in BOARD.items():
        stand_in = project.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        stand_in.chmod(0o755)
        assert shutil.which(name, path=project.env["PATH"]) == str(stand_in)
    assert follow("docs/c.md", project) == [0, 1, 0, 0, 0, 0, 0]


def test_the_opencl_kernel_of_the_manual_passes(project):
    require(project.valfw("doctor", "--backend", "opencl").returncode == 0, "OpenCL device")
    follow("docs/opencl.md", project)
    command = blocks("docs/opencl.md", "sh")[0].strip()
    done = project.report(f"{command} -k Tails")
    assert (done.returncode, {case["status"] for case in done.cases}) == (0, {"passed"}), done.text


def test_output_that_differs_from_the_page_is_noticed():
    printed = ["values: 3 of 9 are wrong; each is NaN", "== 3 failed in 0.52s =="]
    assert first_missing(["values: 3 of 9 ...", "...", "3 failed in 1.07s"], printed) is None
    assert first_missing(["values: 4 of 9 ..."], printed)
    assert first_missing(["values: 3 of 9"], printed)
    assert first_missing(printed[::-1], printed)


def test_the_figures_in_the_table_of_the_readme_are_those_of_the_benchmarks():
    figures = r"(?:\| \d+ ){4}\|$"
    quoted = re.findall(figures, (ROOT / "README.md").read_text(), re.M)
    measured = re.findall(figures, (ROOT / "docs/benchmarks.md").read_text(), re.M)
    assert len(quoted) == 3
    assert set(quoted) <= set(measured)


def test_the_checks_of_the_manual_pass(project):
    project.write("checks.py", "\n".join(blocks("docs/python.md", "python")))
    done = project.shell("python checks.py")
    assert done.returncode == 0, done.text


def test_the_operators_of_the_manual_load_and_its_kernel_passes(project):
    project.write("kernels.py", "\n".join(blocks("docs/extending.md", "python")))
    listed = project.valfw("operators", "--backend", "kernels.py").text
    assert all(name in listed for name in ("rms_norm", "cache_write", "any_argmax"))
    done = project.report("valfw run swiglu --backend kernels.py --shard 1/24")
    assert done.returncode == 0, done.text
    assert {case["operator"] for case in done.cases} == {"swiglu", "swiglu.grad"}


def test_the_backends_of_the_manual_pass(project):
    project.write("kernels.py", "\n".join(blocks("docs/backends.md", "python")))
    done = project.report("valfw run --backend kernels.py -k 'Validate or Strides or RunSmall'")
    assert done.returncode == 0, done.text
    assert {case["operator"] for case in done.cases} == {"exp", "argmax", "tanh"}


def test_the_kernel_with_configurations_passes(project):
    project.write("kernels.py", blocks("docs/deeper.md", "python")[0])
    project.write("s.yaml", "operator: neg\ntests: {T: {dataset: {shape: [[2500]]}}}")
    done = project.shell("valfw run s.yaml --backend kernels.py --mode nightly")
    assert done.returncode == 0, done.text


def test_the_suites_of_the_manual_pass(project):
    for i, suite in enumerate(blocks("docs/suites.md", "yaml")[:2]):
        project.write(f"suites/{i}.yaml", suite)
    project.write("known.yaml", blocks("docs/running.md", "yaml")[0])
    done = project.report("valfw run --backend contract --backend numpy --known known.yaml")
    assert done.returncode == 0, done.text
    assert {case["fixture"] for case in done.cases} == {"validate", "run", "build"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings. The site's own are checked as it is built."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_page_of_operators_is_that_of_their_contracts():
    page = runpy.run_path(ROOT / "docs/operators.py")["page"]()
    assert (ROOT / "docs/operators.md").read_text() == page
