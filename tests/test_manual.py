"""The examples in the README and the manual work as printed."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_readme_example_fails_as_shown_and_passes_once_mended(project):
    [code], [session] = blocks("README.md", "python"), blocks("README.md", "console")
    command, *shown = session.splitlines()
    project.write("kernels.py", code)
    done = project.shell(command.removeprefix("$ "))
    assert done.returncode == 1
    assert [line for line in shown if line.removesuffix(" ...") not in done.text] == []

    shifted = "np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))"
    project.write("kernels.py", code.replace("np.exp(x)", shifted))
    assert project.shell(command.removeprefix("$ ")).returncode == 0


def test_the_backends_of_the_manual_pass(project):
    project.write("kernels.py", "\n".join(blocks("docs/backends.md", "python")))
    done = project.report("valfw run --backend kernels.py -k 'Validate or Strides or RunSmall'")
    assert done.returncode == 0, done.text
    assert {case["operator"] for case in done.cases} == {"exp", "argmax", "tanh"}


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
