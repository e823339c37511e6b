"""A report never says more than happened."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

RUN = "valfw run s.yaml --backend kernels.py"
RIGHT = 'backend.function("exp")(np.exp)'
HANGS = """
import os, subprocess, time

@backend.function("exp")
def exp(x):
    if x.size == 3:
        if os.path.exists("with-helper"):
            subprocess.Popen(["sleep", "600"])
        try:
            os.mkdir("lock")
            time.sleep(600)
        finally:
            os.rmdir("lock")
    return np.exp(x)
"""
# Kernels run ahead of the process that reports on them.
COUNTS = """
import os

def pytest_runtest_logfinish(nodeid):
    if "shape:2" in nodeid and "PYTEST_XDIST_WORKER" not in os.environ:
        os.mkdir("two-reported")
"""


@pytest.fixture
def green(project, run):
    """A project that holds the reports of a run that passed."""
    project.suite(sizes=[1, 2, 3, 4])
    project.kernels(RIGHT)
    assert run(f"{RUN} --junitxml junit.xml").code == 0
    return project


@contextmanager
def hanging(project, *options):
    """A run that has come to the case that hangs. None of its processes may outlive the block."""
    project.kernels(HANGS)
    project.write("conftest.py", COUNTS)
    command = [*RUN.split(), "--report-json", "report.json", "--junitxml", "junit.xml", *options]
    process = subprocess.Popen(
        command,
        cwd=project.path,
        env=project.env,
        # As in a background job, which is the harder case.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )
    children = []
    try:
        while not all((project.path / name).exists() for name in ("lock", "two-reported")):
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        yield process
        deadline = time.monotonic() + 30
        while any(map(is_running, children)):
            assert time.monotonic() < deadline, "a process is left"
            time.sleep(0.05)
    finally:
        for left in [process, *children]:
            with suppress(psutil.NoSuchProcess):
                left.kill()
        process.wait()


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("workers", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_sigterm_writes_the_partial_report_and_leaves_nothing_behind(green, run, workers):
    green.write("with-helper", "")
    with hanging(green, *workers) as process:
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 2
    done = run("valfw report report.json")
    assert (done.code, done.endings, done.report["complete"]) == (2, ["passed"] * 2, False)
    assert not (green.path / "lock").exists()


@pytest.mark.skipif(not psutil.LINUX, reason="elsewhere a worker is not told that its parent died")
def test_a_killed_run_leaves_no_earlier_report_standing(green, run):
    with hanging(green) as process:
        process.kill()
    done = run("valfw report report.json")
    assert (done.code, done.cases) == (2, [])
    assert "<testcase" not in (green.path / "junit.xml").read_text()


@pytest.mark.parametrize(
    "options", ["--mode nighly", "--backend gone.py", "gone.yaml", "--save s.yaml/inside"]
)
def test_a_run_that_cannot_start_leaves_no_earlier_report_standing(green, run, options):
    assert run(f"{RUN} --junitxml junit.xml {options}").code == 4
    assert run("valfw report report.json").code == 2
    assert "shape:1" not in (green.path / "junit.xml").read_text()


def test_an_interrupted_run_saves_its_report_before_it_waits_for_anything(green, run):
    green.write(
        "conftest.py",
        """
        import shutil, pytest

        def pytest_runtest_setup(item):
            if "shape:3" in item.name:
                raise KeyboardInterrupt

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionfinish():  # where xdist waits for its workers, and CI loses patience
            shutil.copy("report.json", "early.json")
        """,
    )
    assert run(RUN).code == 2
    early = json.loads((green.path / "early.json").read_text())
    assert (len(early["cases"]), early["complete"]) == (2, False)


def test_collecting_leaves_the_last_report_alone(green, run):
    done = run(f"{RUN} --collect-only")
    assert (done.code, done.endings) == (0, ["passed"] * 4)


def test_a_run_that_a_plugin_ends_early_is_not_green(green, run):
    green.write(
        "conftest.py",
        """
        import pytest

        def pytest_runtest_setup(item):
            if "shape:3" in item.name:
                pytest.exit("time is up", returncode=0)
        """,
    )
    done = run(RUN)
    assert (done.code, done.endings, done.report["complete"]) == (2, ["passed"] * 2, False)
    for options in ("", "--partial"):
        again = run(f"valfw report report.json {options} --html r.html --markdown r.md")
        assert (again.code, "incomplete" in again.text) == (2, True)
        assert "valfw: passed" not in (green.path / "r.html").read_text()
        assert "incomplete" in (green.path / "r.md").read_text()


@pytest.mark.parametrize("workers", ["", "-p xdist -n 1"], ids=["alone", "xdist"])
def test_stopping_at_the_first_failure_is_a_failure_and_incomplete(green, run, workers):
    green.suite(sizes=range(1, 20))
    green.kernels('backend.function("exp")(np.abs)')
    done = run(f"{RUN} -x --no-shrink {workers}")
    assert (done.code, done.report["complete"]) == (1, False)
    assert run("valfw report report.json").code == 1


@pytest.mark.parametrize("workers", ["", "-p xdist -n 1"], ids=["alone", "xdist"])
def test_stopping_at_the_last_case_leaves_nothing_out(green, run, workers):
    green.kernels('backend.function("exp")(lambda x: x if x.size == 4 else np.exp(x))')
    done = run(f"{RUN} -x --no-shrink {workers}")
    assert (done.code, len(done.cases), done.report["complete"]) == (1, 4, True)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("", 0),
        ("-k 'not shape:2'", 2),
        ("-m 'not slow'", 2),
        ("--deselect s.yaml::T[mine-shape:2]", 2),
        ("--backend numpy", 2),
        ("other.yaml", 2),
    ],
)
def test_shards_merge_only_if_they_were_asked_the_same(green, run, options, code):
    green.suite(sizes=range(1, 9))
    green.suite(name="other.yaml")
    for index, more in ((1, ""), (2, options)):
        done = run(f"{RUN} --shard {index}/2 {more}")
        assert done.code == 0
        green.write(f"{index}.json", json.dumps(done.report))
    for partial in ("", "--partial"):
        merged = run(f"valfw report 1.json 2.json {partial}")
        assert (merged.code, "selections" in merged.text) == (code, code != 0)


def test_a_wrong_result_is_shown_before_a_lesser_failure_that_came_first(project, run):
    rows = "[{shape: [1], fill: {values: [1.0e-40]}}, {shape: [9]}]"
    project.write("s.yaml", "operator: sqrt\ntests: {T: {dataset: {table: " + rows + "}}}")
    project.kernels('backend.function("sqrt")(lambda x: np.zeros_like(x))')
    done = run(f"{RUN} --no-shrink")
    assert [case["severity"] for case in done.cases] == ["special", "wrong"]
    assert done.text.index("shape:9") < done.text.index("declares flush_to_zero=True")


def test_one_shard_is_not_the_run(green, run):
    assert run(f"{RUN} --shard 1/2").code == 0
    assert run("valfw report report.json --partial --json merged.json").code == 2
    assert run("valfw report merged.json").code == 2
