import json
import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import valfw
from valfw.engine.executor import InProcess
from valfw.engine.recorder import Recorder
from valfw.model.case import Case
from valfw.settings import Settings

CASE_OPTIONS = ("mode", "repeat_for", "every_config")


class Project:
    """A folder in which commands are run as a user would run them."""

    def __init__(self, path):
        self.path = path
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        self.env["COLUMNS"] = "1000"  # so that no sentence is wrapped
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def kernels(self, text, name="kernels.py"):
        head = "import numpy as np\nimport valfw\n\nbackend = valfw.Backend('mine')\n"
        return self.write(name, head + textwrap.dedent(text))

    def shell(self, command):
        """The finished process, with all that it printed as `text`."""
        done = subprocess.run(
            command, shell=True, cwd=self.path, env=self.env, capture_output=True, text=True
        )
        done.text = done.stdout + done.stderr
        return done

    def valfw(self, *arguments):
        return self.shell(shlex.join(["valfw", *arguments]))

    def report(self, command):
        """Run `valfw run ...` or `pytest ...`, and read its JSON report as `report` and `cases`."""
        flag = "--report-json" if command.startswith("valfw") else "--valfw-report-json"
        done = self.shell(f"{command} {flag}=report.json")
        assert (self.path / "report.json").exists(), done.text
        done.report = json.loads((self.path / "report.json").read_text())
        done.cases = done.report["cases"]
        done.failed = [case for case in done.cases if case["status"] == "failed"]
        (self.path / "report.json").unlink()
        return done


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def attempt(tmp_path):
    """Runs one row on one kernel in this process, and gives the record."""

    def run(operator, code, row, *, fixture="run", allowed="auto", backend=None, **options):
        backend = backend or valfw.Backend("mine")
        register = backend.function if options.pop("returns", False) else backend.kernel
        of_case = {key: options.pop(key) for key in CASE_OPTIONS if key in options}
        register(operator, **options)(code)
        executor = InProcess(
            Settings(tmp_path, tmp_path, backends=(backend.name,), make_backend=lambda: backend)
        )
        case = Case("id", operator, backend.name, fixture, row, allowed, **of_case)
        return Recorder(executor, executor.catalog()).record(case, executor.run(case))

    return run
