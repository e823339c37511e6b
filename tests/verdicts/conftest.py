"""Commands that run in this process, since starting Python and NumPy is most of a small run."""

import gc
import io
import json
import os
import re
import shlex
import sys
import xml.etree.ElementTree as ET
from collections import Counter
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from functools import cached_property
from unittest import mock

import pytest

from valfw import cli
from valfw.datasets import api
from valfw.engine.executor import Executor, InProcess
from valfw.fixtures.registry import FIXTURES
from valfw.operators import registry
from valfw.plugin import collection, results
from valfw.worker.worker import Worker


@pytest.fixture(autouse=True)
def _operators_and_fixtures_last_one_test():
    with mock.patch.dict(registry._project, clear=True), mock.patch.dict(FIXTURES):
        yield


class Finished:
    """A command's exit code and text, and the files that it left."""

    def __init__(self, code, text, folder):
        self.code, self.text, self._folder = code, text, folder
        path = folder / "report.json"
        self.report = json.loads(path.read_text()) if path.exists() else {"cases": []}
        self.cases = self.report["cases"]
        self.failed = [case for case in self.cases if case["status"] == "failed"]

    @property
    def endings(self):
        """For each case, the check that it failed, or else its status."""
        return [c["check"] if c["status"] == "failed" else c["status"] for c in self.cases]

    @property
    def counts(self):
        """Those of pytest's last line."""
        last = self.text.strip().splitlines()[-1]
        return Counter({word: int(n) for n, word in re.findall(r"(\d+) ([a-z]+)", last)})

    @property
    def junit(self):
        """The name and status of each case in junit.xml."""
        found = []
        for case in ET.parse(self._folder / "junit.xml").iter("testcase"):
            status = "passed"
            if case.find("failure") is not None or case.find("error") is not None:
                status = "failed"
            elif (skipped := case.find("skipped")) is not None:
                status = "xfailed" if skipped.get("type") == "pytest.xfail" else "skipped"
            found.append((case.get("name"), status))
        return found


class _Unsupervised(InProcess):
    """Like a supervisor, it loads nothing until it is asked."""

    def __init__(self, settings, _waiting=None):
        Executor.__init__(self)
        self._settings, self._reraise = settings, False

    @cached_property
    def _worker(self):
        return Worker(self._settings)


def _isolate(stack, folder, worker):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    environment.pop("PYTHONUNBUFFERED", None)
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    environment["COLUMNS"] = "1000"  # so that no sentence is wrapped
    contexts = [
        chdir(folder),
        mock.patch.dict(os.environ, environment, clear=True),
        mock.patch.dict(registry._project, clear=True),
        mock.patch.dict(FIXTURES),
        mock.patch.object(sys, "path", [*sys.path]),
        mock.patch.object(sys, "dont_write_bytecode", True),
        # pytest collects garbage as it ends, which is slow in a process that has run many tests.
        mock.patch.object(gc, "collect", return_value=0),
    ]
    if not worker:
        contexts += [
            mock.patch.object(collection, "Supervisor", _Unsupervised),
            mock.patch.object(results, "Supervisor", _Unsupervised),
            mock.patch("valfw.cli.project.Supervisor", _Unsupervised),
        ]
    for context in contexts:
        stack.enter_context(context)
    stack.callback(api.configure, api._folders, api._seed)
    stack.callback(gc.unfreeze)


def _forget_modules(folder, before):
    for name in sys.modules.keys() - before.keys():
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(folder)):
            del sys.modules[name]
    if "conftest" in before:
        sys.modules["conftest"] = before["conftest"]


def _main(program, *arguments):
    if program == "pytest":
        return pytest.main(["-p", "valfw.plugin", *arguments])
    with mock.patch.object(sys, "argv", [program, *arguments]):
        return cli.main()


@pytest.fixture
def run(project):
    """Runs `valfw ...` or `pytest ...` in the project, with no other plugin unless `-p` names it.

    Kernels run in this process too, unless there is a `worker`. A run writes report.json.
    """

    def run(command, *, worker=False):
        words, modules = shlex.split(command), dict(sys.modules)
        if words[0] == "pytest" or words[1] == "run":
            flag = "--valfw-report-json" if words[0] == "pytest" else "--report-json"
            words.append(f"{flag}=report.json")
        screen = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with ExitStack() as stack, redirect_stdout(screen), redirect_stderr(screen):
            _isolate(stack, project.path, worker)
            stack.callback(_forget_modules, project.path, modules)
            code = _main(*words)
        return Finished(int(code), screen.buffer.getvalue().decode(), project.path)

    return run


@pytest.fixture
def project(project):
    """One that `suite` writes small suites in."""

    def suite(operator="exp", sizes=(1, 2, 3), name="s.yaml"):
        dataset = {"shape": [[size] for size in sizes]}
        return project.write(name, f"operator: {operator}\ntests: {{T: {{dataset: {dataset}}}}}")

    project.suite = suite
    project.write("pytest.ini", "[pytest]")
    return project
