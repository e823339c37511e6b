import os
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(project):
    """An empty folder that can import `benchmarks`, and whose Triton kernels run on the CPU."""
    project.env |= {"PYTHONPATH": str(ROOT), "TRITON_INTERPRET": "1", "VALFW_TORCH_DEVICE": "cpu"}
    project.env["OMP_NUM_THREADS"] = "1"  # on a busy machine, more threads only wait for each other
    return project


@pytest.fixture
def sample(checkout):
    """Runs `python -m benchmarks.COMMAND`, and gives what it printed."""

    def run(command, exit_codes=(0,)):
        done = checkout.shell(f"python -m benchmarks.{command}")
        assert done.returncode in exit_codes, done.text
        assert "Traceback" not in done.text, done.text
        return done.text

    return run


@pytest.fixture
def table():
    """Reads the Markdown tables in a text: the cells of each row, by its first one."""

    def read(text):
        lines = [line.strip("|") for line in text.splitlines() if line.startswith("| ")]
        rows = [[cell.strip() for cell in line.split("|")] for line in lines]
        return {row[0]: row[1:] for row in rows}

    return read


@pytest.fixture
def needs():
    """Skips the test if a package is missing, except in CI, where the test goes on and fails."""

    def require(*packages):
        missing = [package for package in packages if not find_spec(package)]
        if missing and not os.environ.get("CI"):
            pytest.skip(f"{missing[0]} is not installed")

    return require
