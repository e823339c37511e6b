"""Whatever a solution does to its process costs only its own verdict."""

import json

import pytest

from valfw.engine.forks import ForkServer
from valfw.engine.process import environment_for
from valfw.settings import Settings


@pytest.fixture(scope="module")
def double(problem):
    return problem("x * 2")


@pytest.mark.parametrize(
    ("text", "check", "said"),
    [
        ("def f(:", "load", ".py:1: SyntaxError"),
        ("\nimport no_such_module", "load", ".py:2: ModuleNotFoundError"),
        ("import sys; sys.exit(0)", "load", "SystemExit"),
        ("", "load", "defines no ModelNew"),
        ("class ModelNew: pass", "load", "is no nn.Module"),
        ("class ModelNew(Model):\n  def __init__(self, n): pass", "load", "TypeError"),
        ("import os; os._exit(0)", "crash", "while it was being imported: it exited with status 0"),
        ("class ModelNew(Model):\n  def forward(self, x): 1 / 0", "exception", "ZeroDivisionError"),
        (
            "import os\nclass ModelNew(Model):\n  def forward(self, x): os.abort()",
            "crash",
            "SIGABRT",
        ),
    ],
)
def test_a_broken_solution_fails_with_its_cause(double, text, check, said):
    verdict = double.file(text)
    assert (verdict.status, verdict.check) == ("failed", check)
    assert said in verdict.message


def test_a_hang_is_ended_in_a_call_and_in_an_import(problem):
    bench = problem("x * 2", timeout=0.25)
    assert bench.forward("time.sleep(60)", before="import time").check == "timeout"
    assert (
        "limit of 1 s while it was being imported"
        in bench.file("import time; time.sleep(60)").message
    )


def test_junk_goes_into_the_solutions_own_line(double, capfd):
    verdict = double.file(
        "import os; os.write(1, b'\\xff\\x1b[2J{\\n' * 50_000); raise OSError('\\ud800')"
    )
    assert len(verdict.output) < 9000
    assert json.loads(verdict.as_json())["check"] == "load"
    assert "\n" not in verdict.as_json()
    assert "\x1b" not in verdict.as_text()
    assert capfd.readouterr().out == ""


def test_what_one_solution_changes_does_not_reach_the_next(double):
    assert double.forward("return x", before="torch.Tensor.__mul__ = None").check == "values"
    assert double.forward("return x * 2").status == "passed"


def test_a_reference_that_dies_while_timed_blames_no_solution(problem):
    bench = problem("x * 2 if __import__('gc').isenabled() else 1 / 0")
    verdict = bench.forward("return x + x")
    assert (verdict.status, verdict.speedup) == ("passed", None)
    assert "could not be timed: ZeroDivisionError" in verdict.notes[0]


def test_a_server_that_died_is_started_again(project):
    environment = environment_for(Settings(project.path, project.path))
    with ForkServer([], environment) as server, open(project.path / "log", "w+b") as log:
        server._server.kill()
        # A log is no socket, so the worker ends at once.
        assert server.fork([log.fileno()] * 3).wait() == 1


def test_workers_start_anew_if_the_server_cannot(problem, project):
    environment = environment_for(Settings(project.path, project.path))
    with ForkServer(["no_such_module"], environment) as server:
        assert problem("x * 2", server=server).file("").message.endswith("defines no ModelNew")
        assert not server.is_open
