"""The examples in the README and the manual work as printed."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize(("example", "file"), [(0, "check.py"), (1, "kernels.py")])
def test_a_readme_example_fails_as_shown_and_passes_once_mended(project, example, file):
    code, session = blocks("README.md", "python")[example], blocks("README.md", "console")[example]
    command, *shown = session.removeprefix("$ ").splitlines()
    project.write(file, code)
    done = project.shell(command)
    assert done.returncode == 1
    assert [line for line in shown if line.removesuffix(" ...") not in done.text] == []

    axis = "-1" if file == "check.py" else "axis"
    shifted = f"np.exp(x - x.max({axis}, keepdims=True, initial=-np.inf))"
    project.write(file, code.replace("np.exp(x)", shifted))
    assert project.shell(command).returncode == 0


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


def test_the_quantised_kernel_of_the_manual_passes_and_fails_if_it_truncates(project):
    [code], [suite] = blocks("docs/dtypes.md", "python"), blocks("docs/dtypes.md", "yaml")
    project.write("mine.yaml", suite)
    command = "valfw run squared_difference mine.yaml --backend kernels.py --no-shrink"
    project.write("kernels.py", code)
    done = project.shell(command)
    assert done.returncode == 0, done.text
    project.write("kernels.py", code.replace("np.rint", "np.floor"))
    assert project.shell(f"{command} -x").returncode == 1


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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_page_of_operators_is_that_of_their_contracts():
    page = runpy.run_path(ROOT / "docs/operators.py")["page"]()
    assert (ROOT / "docs/operators.md").read_text() == page
