"""Builds runners, and runs single cases on them."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import valfw
from valfw.engine.executor import InProcess
from valfw.engine.recorder import Recorder
from valfw.model.case import Case
from valfw.operators.registry import all_operators
from valfw.settings import Settings

SOURCE = Path(__file__).with_name("runner.c")
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wcast-qual", "-pedantic", "-Werror"]


def require(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing and not os.environ.get("CI"):
        pytest.skip(f"there is no {missing[0]}")
    assert not missing


def build(folder, compiler, *flags):
    require(compiler)
    include = f"-I{valfw.RemoteBackend.include_dir}"
    subprocess.run([compiler, include, *flags, SOURCE, "-o", folder / "runner", "-lm"], check=True)
    return folder / "runner"


class Target:
    """A backend in this process. The command runs in `folder`."""

    def __init__(self, folder, backend):
        self.backend, backend._folder = backend, folder
        settings = Settings(folder, folder, backends=(backend.name,), make_backend=lambda: backend)
        self._executor = InProcess(settings)
        self._executor._worker.operators = all_operators()
        self.catalog = self._executor.catalog()

    def run(self, row, operator="relu", fixture="run", timeout=None):
        """The record of one case."""
        case = Case("id", operator, self.backend.name, fixture, row, timeout=timeout)
        return Recorder(self._executor, self.catalog).record(case, self._executor.run(case))

    def turn(self, row, cache="usual"):
        """The outcome of one timed turn of relu."""
        return self._executor.run(Case("id", "relu", self.backend.name, "run", row, timed=cache))


def soon(condition, seconds=30):
    """Its first true value, or else its last."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return value


def running_in(folder):
    """The live processes whose working folder it is."""
    processes = psutil.process_iter(["cwd", "status"])
    return [p for p in processes if p.info["cwd"] == str(folder) and p.info["status"] != "zombie"]
