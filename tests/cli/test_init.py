"""`valfw init`, in new and in lived-in folders."""

import json
import subprocess
import sys

import pytest


def python(folder, *arguments):
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def init(folder, *arguments):
    done = python(folder, "valfw", "init", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def count(folder):
    """How many cases pytest's own settings lead to."""
    done = python(folder, "valfw", "list", "--count")
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    parent = tmp_path_factory.mktemp("init")
    assert "cd 'a new/project' && pytest -m precommit" in init(parent, "a new/project")
    return parent / "a new/project"


def test_precommit_passes_at_once(project):
    done = python(project, "pytest", "-m", "precommit")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_suite_has_no_gap(project):
    done = python(project, "valfw", "audit")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_suite_points_at_the_schema(project):
    [suite] = (project / "suites").iterdir()
    prefix, _, path = suite.read_text().splitlines()[0].partition("=")
    assert prefix == "# yaml-language-server: $schema"
    written = json.loads((suite.parent / path).read_text())
    assert written == json.loads(python(project, "valfw", "schema").stdout)


def test_a_second_run_changes_nothing_and_says_so(tmp_path):
    init(tmp_path)
    with (tmp_path / "kernels.py").open("a") as file:
        file.write("# mine\n")
    before = contents(tmp_path)
    assert "nothing was changed" in init(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\naddopts = -q\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-q"\n'),
        ("tox.ini", "[pytest]\naddopts = -q\n"),
        ("setup.cfg", "[tool:pytest]\naddopts = -q\n"),
    ],
)
def test_existing_settings_are_neither_changed_nor_hidden(name, text, tmp_path):
    settings = tmp_path / name
    settings.write_text(text)
    lines = [line for line in init(tmp_path).splitlines() if line.startswith("valfw_")]
    assert settings.read_text() == text
    assert {p.name for p in tmp_path.iterdir()} == {
        name,
        "kernels.py",
        "suites",
        "valfw.schema.json",
    }
    settings.write_text(text + "\n".join(lines))
    assert count(tmp_path) > 100
    assert "nothing was changed" in init(tmp_path)


def test_files_without_pytest_settings_and_a_kernel_file_are_left_alone(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "mine"\n')
    (tmp_path / "tox.ini").write_text("[tox]\n")
    (tmp_path / "kernels.py").write_text("raise SystemExit\n")
    before = contents(tmp_path)
    init(tmp_path)
    assert before.items() <= contents(tmp_path).items()
    assert count(tmp_path) > 100


def test_a_file_in_the_way_is_a_usage_error(tmp_path):
    (tmp_path / "suites").write_text("")
    done = python(tmp_path, "valfw", "init")
    assert (done.returncode, done.stderr) == (4, "suites: File exists\n")
