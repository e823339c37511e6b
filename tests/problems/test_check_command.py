import json
import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/generated.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


@pytest.fixture
def manual(project):
    problem, solution = blocks("python")
    project.write("problem.py", f"print('noise')\n{problem}")
    project.write("solution.py", solution)
    project.write("right.py", solution.replace("norm(x,", "norm(x.relu(),"))
    project.env |= {"OMP_NUM_THREADS": "1", "VALFW_TORCH_DEVICE": "cpu"}
    return project


def test_the_solution_of_the_manual_fails_as_shown_and_passes_once_mended(manual):
    command, *shown = blocks("console")[0].removeprefix("$ ").splitlines()
    done = manual.shell(f"{command} right.py")
    assert done.returncode == 1
    assert done.stdout.splitlines()[: len(shown)] == shown
    assert re.search(r"right.py: passed, speed-up .*\n  note   it only calls torch's", done.stdout)


def test_each_path_on_standard_input_gets_a_line_with_the_fields_of_the_manual(manual):
    command = "valfw check problem.py - --json --set batch_size=2 --set features=8"
    done = manual.shell(f"printf 'missing.py\\nright.py\\n' | {command}")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["solution"], line["check"]) for line in lines] == [
        ("missing.py", "load"),
        ("right.py", None),
    ]
    table = PAGE.partition("| Field |")[2].partition("\n\n")[0]
    fields = re.findall(r"`(\w+)`", " ".join(row.split("|")[1] for row in table.splitlines()))
    assert [*lines[0]] == [*lines[1]] == fields


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("problem.py", "Missing argument"),
        ("problem.py missing.py", "does not exist"),
        ("problem.py right.py --set features", "--set takes NAME=VALUE"),
        ("problem.py right.py --set features=2*n", "is not a Python literal"),
        ("problem.py right.py --timeout 0", "above 0"),
    ],
)
def test_bad_usage_is_told_at_once(manual, arguments, cause):
    done = manual.valfw("check", *arguments.split())
    assert done.returncode == 4
    assert cause in done.stderr
