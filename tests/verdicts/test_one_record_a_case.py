"""Every case ends in exactly one record, whatever happens to it."""

import json
import os
from pathlib import Path

import pytest

from valfw.engine import process
from valfw.engine.recorder import Recorder
from valfw.engine.shrink import Shrinker
from valfw.engine.supervisor import Supervisor
from valfw.errors import Unsupported
from valfw.harness.comparator import Comparator
from valfw.model.case import Case, Outcome
from valfw.settings import Settings

RUN = "valfw run s.yaml --backend kernels.py --junitxml junit.xml"
KERNEL = """
import os, time

@backend.function("exp")
def exp(x):
    if x.size == 2:
        {}
    return np.exp(x)
"""
WRONG = KERNEL.format("return -x")


def junit(done):
    return [status for _, status in done.junit]


@pytest.fixture(autouse=True)
def _three_cases(project):
    project.suite()


@pytest.mark.parametrize(
    ("owner", "method"), [(Comparator, "failure"), (Recorder, "result")], ids=["worker", "parent"]
)
def test_an_error_inside_valfw_is_not_charged_to_the_kernel(
    project, run, monkeypatch, owner, method
):
    sound = getattr(owner, method)

    def faulty(self, first, *rest, **keywords):
        if not isinstance(first, Case) or first.row["shape"] == [2]:
            raise ZeroDivisionError("a slip")
        return sound(self, first, *rest, **keywords)

    monkeypatch.setattr(owner, method, faulty)
    project.kernels(WRONG)
    project.write("known.yaml", "- {reason: it excuses the kernel alone}")
    done = run(f"{RUN} --known known.yaml")
    assert (done.code, done.endings) == (2, ["passed", "error", "passed"])
    assert "ZeroDivisionError: a slip" in done.failed[0]["message"]
    assert junit(done) == ["passed", "failed", "passed"]
    assert run("valfw report report.json").code == 2


def test_a_row_that_cannot_be_filled_has_a_record(project, run):
    project.kernels(WRONG)
    project.write(
        "s.yaml",
        "{operator: exp, tests: {T: {dataset: {shape: [[3]], fill: [ones, {values: [1, 2]}]}}}}",
    )
    done = run(RUN)
    assert (done.code, done.endings) == (2, ["passed", "error"])
    assert run("valfw report report.json").code == 2


def test_another_plugins_timeout_costs_one_case(project, run):
    project.kernels(KERNEL.format("time.sleep(600)"))
    # Only the case that hangs has a limit, so a slow machine changes nothing.
    project.write(
        "conftest.py",
        """
        import pytest

        def pytest_collection_modifyitems(items):
            items[1].add_marker(pytest.mark.timeout(0.3))
        """,
    )
    done = run("pytest s.yaml --valfw-backend=kernels.py -p timeout", worker=True)
    assert (done.code, done.endings) == (1, ["passed", "timeout", "passed"])
    assert done.report["complete"]


@pytest.mark.parametrize(
    ("hook", "action", "ending", "code"),
    [
        ("setup", "raise OSError('no licence')", "error", 2),
        ("teardown", "raise OSError('no licence')", "error", 2),
        ("setup", "pytest.skip('not today')", "skipped", 0),
    ],
)
def test_a_case_that_a_hook_takes_over_has_one_record(project, run, hook, action, ending, code):
    project.kernels(KERNEL.format("pass"))
    project.write(
        "conftest.py",
        f"""
        import pytest

        @pytest.hookimpl(trylast=True)
        def pytest_runtest_{hook}(item):
            if "shape:2" in item.name:
                {action}
        """,
    )
    done = run(RUN)
    assert (done.code, done.endings) == (code, ["passed", ending, "passed"])


def test_reruns_do_not_turn_a_kernel_that_always_aborts_green(project, run):
    project.suite(sizes=[2])
    project.kernels(KERNEL.format("os.abort()"))
    # More often than it takes for a kernel to be given up, and its cases to be skipped.
    done = run(f"{RUN} --no-shrink -p rerunfailures --reruns 7", worker=True)
    assert (done.code, done.endings, done.counts["failed"]) == (1, ["crash"], 1)
    assert "failed" in junit(done)


def test_reruns_do_not_forgive_a_kernel_that_fails_once(project, run):
    project.kernels(KERNEL.format("os.path.exists('once') or os.mkdir('once') or 1 / 0"))
    done = run(f"{RUN} -p rerunfailures --reruns 2")
    assert (done.code, done.endings) == (1, ["passed", "exception", "passed"])
    assert (done.counts["failed"], done.counts["passed"]) == (1, 2)


def test_text_that_is_not_utf_8_reaches_every_report(project, run):
    project.suite(sizes=[1, 2, 3, 4, 5])
    project.kernels("""
        import os

        class Mute(Exception):
            def __str__(self):
                raise TypeError

        @backend.function("exp")
        def exp(x):
            text = os.fsdecode(b"caf\\xe9 \\0 \\x1b[31m")
            os.write(1, b"\\xff\\xfe")
            if x.size == 1:
                raise RuntimeError(text)
            if x.size == 2:
                raise valfw.Unsupported(text)
            if x.size == 3:
                raise Mute
            return np.exp(x) if x.size == 4 else os.abort()
    """)
    done = run(f"{RUN} --no-shrink", worker=True)
    assert (done.code, done.endings) == (
        1,
        ["exception", "skipped", "exception", "passed", "crash"],
    )
    assert junit(done) == ["failed", "skipped", "failed", "passed", "failed"]
    assert [r"caf\udce9" in case["message"] for case in done.cases[:2]] == [True, True]
    assert r"\xff\xfe" in done.cases[4]["message"]
    assert run("valfw report report.json --html r.html --markdown r.md").code == 1


def test_a_references_error_that_is_not_utf_8_crosses_xdist(project, run):
    project.suite("mine", sizes=[1])
    project.kernels("""
        @valfw.operator("mine")
        def reference(x):
            raise OSError("no table in caf\\udce9")

        backend.function("mine")(np.exp)
    """)
    done = run(f"{RUN} -p xdist -n 1", worker=True)
    assert (done.code, done.endings) == (2, ["error"]), done.text
    assert r"caf\udce9" in done.report["errors"][0]


def test_a_lost_xdist_worker_leaves_a_record(project, run):
    project.suite(sizes=[1], name="s.yml")
    project.kernels(WRONG)
    project.write("conftest.py", "import os\ndef pytest_runtest_call(): os._exit(1)")
    done = run("valfw run s.yml --backend kernels.py -p xdist -n 1 --max-worker-restart 0")
    assert (done.code, done.endings) == (2, ["error"]), done.text


def test_an_ordinary_test_gets_no_record_whatever_its_name(project, run):
    project.kernels(KERNEL.format("pass"))
    project.write(
        "test_other.py",
        """
        import pytest

        @pytest.mark.parametrize("name", ["s.yaml::T"])
        def test_other(name):
            assert not name
        """,
    )
    done = run("pytest s.yaml test_other.py --valfw-backend=kernels.py")
    assert (done.code, done.endings) == (1, ["passed"] * 3)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")
def test_a_full_disk_under_save_costs_only_the_file(project, run):
    project.kernels(WRONG)
    run(f"{RUN} --save saved")
    [file] = (project.path / "saved").iterdir()
    file.unlink()
    file.symlink_to("/dev/full")
    done = run(f"{RUN} --save saved")
    assert (done.code, done.endings) == (1, ["passed", "values", "passed"])
    assert f"could not save {file}: No space left on device" in done.text
    assert list(file.parent.iterdir()) == []


def test_results_are_saved_before_shrinking_and_outlive_its_error(project, run, monkeypatch):
    on_disk = []

    def shrink(_):
        on_disk.append(json.loads(Path("report.json").read_text()))
        raise IndexError("a slip")

    monkeypatch.setattr(Shrinker, "shrink", shrink)
    project.kernels(WRONG)
    done = run(RUN)
    assert (done.code, done.endings) == (1, ["passed", "values", "passed"])
    assert on_disk == [done.report]
    assert "could not be confirmed and shrunk" in done.text


def test_ctrl_c_while_shrinking_keeps_the_verdict(project, run, monkeypatch):
    def shrink(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Shrinker, "shrink", shrink)
    project.kernels(WRONG)
    done = run(RUN)
    assert (done.code, done.report["complete"], len(done.cases)) == (1, True, 3)


def test_a_refusal_while_a_failure_is_looked_into_does_not_erase_it(attempt):
    calls = []

    def kernel(x, out):
        calls.append(x)
        if calls[1:]:
            raise Unsupported("the device is busy")
        out[...] = -x

    record = attempt("exp", kernel, {"shape": [5]})
    assert (record.status, record.check, len(calls) > 1) == ("failed", "values", True)


def test_a_stray_fork_does_not_shift_results_to_other_cases(project, run):
    project.suite("twice", sizes=[1, 2, 3, 4])
    project.kernels("""
        import functools, os

        @functools.cache
        def helper(who):
            if child := os.fork():  # the child forgets to exit
                os.waitpid(child, 0)

        @valfw.operator("twice")
        def reference(x):
            helper("reference")
            return 2 * x

        @backend.function("twice")
        def twice(x):
            helper(x.size == 2)
            return x if x.size == 3 else 2 * x
    """)
    done = run(f"{RUN} --no-shrink", worker=True)
    assert done.endings == ["passed", "passed", "values", "passed"]


def test_an_answer_for_another_case_is_not_taken(tmp_path, monkeypatch):
    stray = process.Answer("another", Outcome("passed"), "")
    monkeypatch.setattr(process.Process, "receive", lambda *_: stray)
    with (
        Supervisor(Settings(tmp_path, tmp_path)) as supervisor,
        pytest.raises(RuntimeError, match="answered another, not this"),
    ):
        supervisor.run(Case("this", "exp", "numpy", "run", {"shape": [1]}))
